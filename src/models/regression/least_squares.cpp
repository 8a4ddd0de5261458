// The two solvers of the squared loss, and the paths that they leave for other values of lambda.
#include <limits>
#include <numeric>

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "kernel/single_tiles.hpp"
#include "models/regression/solvers.hpp"

namespace gramian::detail {
namespace {

// Up to this order, finding the eigenvalues takes under a tenth of a second.
constexpr Index kCheapSpectrum = 1000;
// For a fit that was itself solved only as far as its held-out error needed.
constexpr double kPathTol = 1e-6;

struct Units {
  double origin;
  double unit;
};

// Of solutions for one target.
Matrix predictions_of(const FeatureMap& map, const std::vector<Solution>& solutions, Units units,
                      const AnyRows& x) {
  Matrix coefficients(map.rank(), std::ssize(solutions));
  Vector intercepts(coefficients.cols());
  for (Index j = 0; j < intercepts.size(); ++j) {
    coefficients.col(j) = units.unit * solutions[j].coefficients;
    intercepts(j) = units.unit * solutions[j].intercept + units.origin;
  }
  return map.then(coefficients).apply(x).rowwise() + intercepts.transpose();
}

SolutionPath spectral_path(const std::shared_ptr<const FeatureMap>& map,
                           const std::shared_ptr<const LinearSystem>& system, const Filter& filter,
                           Index target, Units units) {
  return {.predict =
              [=](const AnyRows& x, const Values& regularizations) {
                std::vector<Solution> solutions;
                for (const double each : regularizations) {
                  solutions.push_back(system->solve(filter, {each}, target));
                }
                return predictions_of(*map, solutions, units, x);
              },
          .spectrum = [system] { return system->eigenvalues(); },
          .has_cheap_spectrum = system->is_decomposed() || map->rank() <= kCheapSpectrum,
          .bytes = matrix_bytes(map->rank(), map->raw_size() + map->rank())};
}

// The target and the shares are those of the pool's members.
SolutionPath exact_path(const std::shared_ptr<const Pool>& pool, const Vector& shares, const Vector& target,
                        bool intercept, const SpanPlan& of_fit, Units units) {
  const auto predict = [=](const AnyRows& x, const Values& regularizations) {
    const Sample sample(pool->size(), shares);
    Facts facts{pool->size(), std::numeric_limits<double>::infinity(), {}, false, Context::memory()};
    facts.has_single_tiles = SingleTiles::serve(pool->kernel());
    facts.energy = shares.dot(pool->diagonal());
    auto plan = plan_whole_span(facts, regularizations.minCoeff(), of_fit.preconditioner.tol > 0);
    check_option(plan.has_value(), "regularizations", regularizations.minCoeff(),
                 "it is too small for this fit's exact solver; fit again with it as regularization");
    plan->solver_tol = of_fit.solver_tol.value_or(kPathTol);
    RowList members(pool->size());
    std::iota(members.begin(), members.end(), 0);
    WholeSpan span({*pool, std::move(members)}, sample, *plan, intercept);
    const HeldOutPlan unused(pool->inputs(), target, sample);
    const CountedRows rows(sample, {Vector::Zero(1), Vector::Ones(1), target});
    std::vector<Solution> solutions;
    for (const double each : regularizations) {
      Diagnostics of_solve;
      solutions.push_back(select_and_solve(span, rows, unused, {}, {}, {{each}}, of_solve).front().solution);
      if (!of_solve.warnings.empty()) throw NumericalError(of_solve.warnings.front().warning.message);
    }
    return predictions_of(pool->as_landmarks(), solutions, units, x);
  };
  return {predict, [=] { return exact_eigenvalues(*pool, shares, intercept); },
          pool->size() <= kCheapSpectrum, pool->detached_bytes()};
}

Units units_of(const CountedRows& rows, Index t) { return {rows.targets.origin(t), rows.targets.unit(t)}; }

OutputFit in_users_units(Filtered found, const CountedRows& rows, Index t, const Stages& stages,
                         SolutionPath path) {
  const auto [origin, unit] = units_of(rows, t);
  found.solution.coefficients *= unit;
  found.solution.intercept = unit * found.solution.intercept + origin;
  found.path.error = (found.path.error * unit * unit).cwiseMin(std::numeric_limits<double>::max());
  if (found.residuals) *found.residuals *= unit;
  if (auto& loss = found.held_out) {
    loss->of_fit.raw = loss->of_fit.raw * unit * unit;
    loss->of_mean.raw = loss->of_mean.raw * unit * unit;
  }
  OutputFit fit{std::move(found.solution), rows.influence.col(t), std::move(path),
                std::move(found.path),     found.held_out,        std::move(found.residuals)};
  if (rows.sample().is_dependent() && !stages.any_policy(&RowPolicyDefinition::keeps_weights, false)) {
    fit.corrected = rows.targets.in_units(t);
  }
  // Least squares with an intercept keeps the mean of what it was given.
  if (stages.policy_settings.centred && stages.estimator.definition->is_empirical &&
      rows.has_sample_weights()) {
    fit.mean = origin + unit * rows.sample().mean(rows.targets.values.col(t));
  }
  return fit;
}

}  // namespace

std::vector<OutputFit> filtered_outputs(const std::shared_ptr<const FeatureMap>& map,
                                        const std::shared_ptr<const LinearSystem>& system,
                                        const Filter& filter, const CountedRows& rows, const Stages& stages,
                                        std::vector<Filtered> fits) {
  std::vector<OutputFit> outputs;
  for (Index t = 0; t < std::ssize(fits); ++t) {
    outputs.push_back(in_users_units(std::move(fits[t]), rows, t, stages,
                                     spectral_path(map, system, filter, t, units_of(rows, t))));
  }
  return outputs;
}

std::vector<OutputFit> solve_on_coordinates(const Problem& problem, const RegressionRoute& route,
                                            const Coordinates& z, TargetGroup& group,
                                            Diagnostics& diagnostics) {
  const Stages& stages = route.stages;
  const FilterOptions filter = filter_part(problem.options);
  const RegressionOperator gram =
      estimate_operator(z, group.rows, stages.estimator, !stages.policy_settings.solves_ridge, diagnostics);
  group.rows.forget_smoother();
  const Evidence evidence{z, group.rows, gram, stages.policy_settings.centred, problem.held_out};
  return filtered_outputs(z.shared_map(), gram.system, filter.filter, group.rows, stages,
                          select_and_filter(evidence, filter, route.selection, group.given, diagnostics));
}

std::vector<OutputFit> choose_in_span(const Problem& problem, const RegressionRoute& route, WholeSpan& span,
                                      const TargetGroup& group, Diagnostics& diagnostics) {
  std::vector<OutputFit> outputs;
  for (Filtered& fit : select_in_span(span, group.rows, problem.held_out, filter_part(problem.options),
                                      route.selection, diagnostics)) {
    outputs.push_back(in_users_units(std::move(fit), group.rows, std::ssize(outputs), route.stages, {}));
  }
  return outputs;
}

std::vector<OutputFit> solve_in_span(const Problem& problem, const RegressionRoute& route, WholeSpan& span,
                                     const TargetGroup& group, Diagnostics& diagnostics) {
  const CountedRows& rows = group.rows;
  std::vector<Filtered> fits = select_and_solve(span, rows, problem.held_out, filter_part(problem.options),
                                                route.selection, group.given, diagnostics);
  const double bytes = span.pool().detached_bytes();
  const auto pool =
      bytes <= largest_path_bytes() ? std::make_shared<const Pool>(span.pool().detached()) : nullptr;
  const auto smoother = span.smoother(rows.weights());
  const Matrix means = smoother->merged_means(rows.targets.values);
  std::vector<OutputFit> outputs;
  for (Index t = 0; t < means.cols(); ++t) {
    outputs.push_back(
        in_users_units(std::move(fits[t]), rows, t, route.stages,
                       pool ? exact_path(pool, smoother->shares(), means.col(t), smoother->has_intercept(),
                                         span.plan(), units_of(rows, t))
                            : path_too_large(bytes)));
  }
  return outputs;
}

}  // namespace gramian::detail
