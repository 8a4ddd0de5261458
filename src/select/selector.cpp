#include "select/selector.hpp"

#include <algorithm>
#include <array>

#include "robust/constants.hpp"
#include "select/lepski.hpp"

namespace gramian::detail {
namespace {

// Observations times the logarithm of a ratio of held-out losses: about two standard errors of their
// difference.
constexpr double kClearLoss = 16;

// The user's list, or else a grid that spans the spectrum; strongest first.
std::vector<Strength> candidates_of(const FilterOptions& options, const NormalEquations& equations,
                                    double least_share) {
  const FilterDefinition& filter = definition_of(options.filter);
  const auto* list = std::get_if<std::vector<double>>(&options.regularization);
  std::vector<double> values;
  if (list != nullptr) {
    values = *list;
    std::sort(values.begin(), values.end(), std::greater<>());
  } else if (filter.is_linear()) {
    const Vector grid = regularization_grid(equations);
    const double least = equations.values.size() > 0 ? least_share * equations.values.minCoeff() : 0;
    std::ranges::copy_if(grid, std::back_inserter(values), [&](double value) { return value >= least; });
  } else {
    const Index most = std::clamp<Index>(equations.values.size(), 1, 300);
    for (Index steps = 1; steps <= most; steps += 1 + steps / 12) {
      values.push_back(1 / static_cast<double>(steps));
    }
  }
  std::vector<Strength> candidates;
  for (const double value : values) {
    const Strength next = resolved({value}, options.filter, equations.values);
    if (list == nullptr && next.steps > filter.most_searched_steps) break;
    if (candidates.empty() || next.regularization != candidates.back().regularization) {
      candidates.push_back(next);
    }
  }
  return candidates;
}

// The strongest candidate among those that only rounding tells from the best.
Index best_candidate(const Evidence& data, Index target, const Vector& candidates, const Vector& losses,
                     Criterion criterion) {
  const Observations rows = data.rows.observations(target);
  const Scoring scoring =
      scoring_of(criterion, data.rows, target, rows.count * rows.sample.on_pilot(rows.shares).sum());
  const Vector deviance = scoring.of_deviance > 0 ? deviances(data.gram.system->equations(), target,
                                                              candidates, rows.count, data.intercept)
                                                  : Vector::Zero(candidates.size());
  const double least = losses.minCoeff();
  const Vector scores =
      losses.binaryExpr(deviance, [&](double loss, double each) { return scoring(loss, each, least); });
  const double good = scores.minCoeff() + 1e-10;
  return std::find_if(scores.begin(), scores.end() - 1, [&](double score) { return score <= good; }) -
         scores.begin();
}

// Nothing holds a local kernel's fit where rows were set aside, and at a tiny lambda it can swing there to
// thousands of times any target. No held-out row sees that, so lambda is raised until it stops.
void keep_within_bounds(const Evidence& data, Index target, const Filter& filter, Solution& solution,
                        Diagnostics& diagnostics) {
  const Sample& sample = data.z.sample();
  const double limit =
      bounding::kLargestFit *
      sample.largest_size(
          (data.rows.weights().array() > 0).select(data.rows.targets.values.col(target), 0.0));
  for (int step = 0; step < 20; ++step) {
    const Vector fitted = data.z.times(solution.coefficients).array() + solution.intercept;
    if (sample.largest_size(fitted) <= limit) return;
    solution = data.gram.system->solve(filter, {10 * solution.strength.regularization}, target);
    diagnostics.notes.emplace_back(
        "lambda was raised, to keep the fit within bounds where rows were set aside");
  }
}

// The mean squared residual over (1 - the mean leverage)^2: leave-one-out, were all leverages equal.
Vector generalised_errors(const NormalEquations& equations, Index target, const Filter& filter,
                          const std::vector<Strength>& candidates, const MomentSelection& selection) {
  const Vector explained = equations.explained(target);
  const double unexplained = equations.unexplained(target);
  const double energy = equations.y_energy(target);
  return Vector::NullaryExpr(std::ssize(candidates), [&](Index j) {
    const Eigen::ArrayXd kept =
        equations.values.cwiseProduct(filter_at(filter, equations.values, candidates[j]));
    const double residual =
        std::max(unexplained + (explained.array() * (1 - kept).square()).sum(), 1e-12 * energy);
    const double leverage = (kept.sum() + (selection.intercept ? 1 : 0)) / selection.count;
    return residual / std::pow(std::max(1 - leverage, 1e-9), 2);
  });
}

// Leverages are far from equal where a fit all but interpolates, and a repeated row or a wild target then
// makes it seem best. So the search ends once a candidate is as free as the likeliest ridge. In 480 fits to
// 120 real tables, the error was over ten times the best in 24 without that, and in none with it.
Index trusted_candidates(const NormalEquations& equations, Index target, const Filter& filter,
                         const std::vector<Strength>& candidates, const MomentSelection& selection) {
  const Vector& values = equations.values;
  const Vector grid = regularization_grid(equations);
  Index likeliest = 0;
  deviances(equations, target, grid, selection.count, selection.intercept).minCoeff(&likeliest);
  const double freedom = (values.array() / (values.array() + grid(likeliest))).sum();
  const auto is_as_free = [&](const Strength& each) {
    return values.dot(filter_at(filter, values, each)) >= (1 - 1e-9) * freedom;
  };
  return 1 + (std::find_if(candidates.begin(), candidates.end() - 1, is_as_free) - candidates.begin());
}

}  // namespace

std::vector<Filtered> select_from_moments(const LinearSystem& system, const FilterOptions& options,
                                          const MomentSelection& selection, Diagnostics& diagnostics) {
  const NormalEquations& equations = system.equations();
  const Filter& filter = options.filter;
  const std::vector<Strength> candidates = candidates_of(options, equations, 0);
  const Vector values =
      Vector::NullaryExpr(std::ssize(candidates), [&](Index j) { return candidates[j].regularization; });
  const bool balances = std::holds_alternative<Lepski>(options.regularization);
  const bool has_likelihood = selection.trusts_likelihood && definition_of(filter).is_ridge;
  diagnostics.filter.selection = balances         ? name_of(Criterion::lepski)
                                 : has_likelihood ? "marginal likelihood"
                                                  : "generalised cross-validation";
  std::vector<Filtered> fits(equations.moments.cols());
  for (Index t = 0; t < std::ssize(fits); ++t) {
    Index best = 0;
    if (balances) {
      best = balanced_candidate(equations, t, filter, candidates, selection.count, selection.intercept);
    } else if (has_likelihood) {
      deviances(equations, t, values, selection.count, selection.intercept).minCoeff(&best);
    } else {
      fits[t].path = {values, generalised_errors(equations, t, filter, candidates, selection)};
      fits[t]
          .path.error.head(trusted_candidates(equations, t, filter, candidates, selection))
          .minCoeff(&best);
    }
    fits[t].solution = system.solve(filter, candidates[best], t);
  }
  return fits;
}

const char* name_of(Criterion criterion) {
  constexpr std::array kNames{"leave-one-out", "marginal likelihood and leave-one-out", "folds", "lepski"};
  return kNames.at(static_cast<std::size_t>(criterion));
}

// The likelihood alone oversmooths a little if the kernel is too wide; leave-one-out alone is erratic. But
// the likelihood assumes even Gaussian noise, and can be far off without it. So it only chooses among the
// candidates that held-out rows cannot tell from the best.
Scoring scoring_of(Criterion criterion, const CountedRows& rows, Index target, double held_out) {
  const Observations observations = rows.observations(target);
  const bool trusts_likelihood =
      criterion == Criterion::marginal_likelihood &&
      observations.likelihood_count(rows.targets.values.col(target)) == observations.count;
  if (!trusts_likelihood) return {1, 0, std::numeric_limits<double>::infinity()};
  return {rows.is_corrected[target] ? 0 : held_out, 1, std::exp(kClearLoss / held_out)};
}

std::optional<Strength> given_strength(const FilterOptions& options, double total_weight) {
  if (options.steps) return Strength{.steps = *options.steps};
  if (options.n_components) return Strength{.leading = *options.n_components};
  if (options.alpha) return Strength{*options.alpha / total_weight};
  if (const auto* number = std::get_if<double>(&options.regularization)) return Strength{*number};
  return std::nullopt;
}

std::vector<Filtered> select_and_filter(const Evidence& data, const FilterOptions& options,
                                        const Selection& selection, const std::vector<Strength>& given,
                                        Diagnostics& diagnostics) {
  const LinearSystem& system = *data.gram.system;
  const Filter& filter = options.filter;
  if (definition_of(filter).counts_steps()) {
    warn_of_unequal_columns(data.z, system.equations().values, diagnostics);
  }
  std::vector<Filtered> fits;
  if (!given.empty()) {
    for (Solution& solution : system.solve(filter, given)) fits.push_back({std::move(solution)});
    return fits;
  }

  const Criterion criterion = selection.criterion;
  diagnostics.filter.selection = name_of(criterion);
  const std::vector<Strength> candidates = candidates_of(options, system.equations(), selection.least_share);
  Vector values(std::ssize(candidates));
  for (Index j = 0; j < values.size(); ++j) values(j) = candidates[j].regularization;
  const HeldOutErrors errors = criterion == Criterion::lepski  ? HeldOutErrors()
                               : criterion == Criterion::folds ? fold_errors(data, options, candidates)
                                                               : leave_one_out_errors(data, candidates);
  for (Index t = 0; t < data.rows.targets.count(); ++t) {
    Filtered& fit = fits.emplace_back();
    const double count = data.rows.observations(t).count;
    const Index best =
        criterion != Criterion::lepski
            ? best_candidate(data, t, values, errors.fitted.col(t).head(values.size()), criterion)
            : balanced_candidate(system.equations(), t, filter, candidates, count, data.intercept);
    if (criterion != Criterion::lepski) {
      fit.path = {values, errors.raw.col(t).head(values.size())};
      fit.held_out = {errors.at(best, t), errors.at(values.size(), t), count};
    }
    fit.solution = system.solve(filter, candidates[best], t);
    if (selection.bounds_fit) keep_within_bounds(data, t, filter, fit.solution, diagnostics);
    if (selection.gives_residuals && criterion != Criterion::lepski && criterion != Criterion::folds) {
      fit.residuals = leave_one_out_residuals(data, t, fit.solution.strength.regularization);
    }
  }
  return fits;
}

}  // namespace gramian::detail
