#include "select/span_selector.hpp"

#include <cmath>
#include <map>

namespace gramian::detail {
namespace {

// A solve's residual, over the root mean square held-out error; each step adds the second. Errors add in
// squares, so an easy solve costs the fit nothing, and the hardest 2% at most.
constexpr double kEnough = 0.02;
constexpr double kAllowance = 0.006;

}  // namespace

Filtered select_and_solve(WholeSpan& span, const CountedRows& rows, Index target, Criterion criterion,
                          const std::optional<Strength>& given, Diagnostics& diagnostics) {
  const auto smoother = span.smoother(rows.weights());
  const Observations observations = rows.observations(target);
  const Vector y = rows.targets.values.col(target);
  const Vector scored = rows.scored_weights();
  const auto errors_of = [&](const Vector& held_out) {
    const Vector squares = (rows.raw.col(target) - held_out).cwiseAbs2();
    return HeldOutError{observations.mean((y - held_out).cwiseAbs2()),
                        observations.sample.sum(scored.dot(squares)) / observations.sample.sum(scored.sum())};
  };

  std::map<double, double, std::greater<>> path;
  const Scoring scoring = scoring_of(criterion, rows, target, observations.count);
  const auto loss = [&](double regularization) {
    const HeldOutError errors = errors_of(smoother->fit(observations, y, {regularization}).held_out(y));
    path[regularization] = errors.raw;
    return errors.fitted;
  };
  const auto choose = [&] {
    const double indifference = SpanSmoother::indifference(observations);
    const double best = smoother->least(
        [&](double each) { return observations.count * std::log(loss(each) + 1e-300); }, indifference);
    if (scoring.of_deviance == 0) return best;
    const double least = loss(best);
    return smoother->least(
        [&](double each) {
          return scoring(loss(each), smoother->fit(observations, y, {each}).deviance, least);
        },
        indifference);
  };
  Context::begin_stage("choosing lambda");
  const double regularization = given ? given->regularization : choose();

  const double mean = smoother->has_intercept() ? observations.mean(y) : 0;
  const HeldOutError of_mean =
      errors_of(y.array() - (y.array() - mean) / (1 - observations.held.array()).max(1e-9));
  const double spread = std::sqrt(observations.mean((y.array() - mean).square().matrix()));
  const double error =
      std::sqrt(errors_of(smoother->fit(observations, y, {regularization}).held_out(y)).fitted);
  const auto& solver_tol = span.plan().solver_tol;
  const double unit = std::clamp(error, 1e-8 * spread, spread);
  const Goal goal = solver_tol ? Goal{*solver_tol * spread / 5} : Goal{kEnough * unit, kAllowance * unit};
  SpanSmoother::Solved solved = smoother->solve(observations, y, regularization, goal);
  diagnostics.filter.solver = "conjugate gradients";
  diagnostics.filter.solver_steps = solved.steps;
  const double limit = solver_tol ? *solver_tol * spread : goal.after(solved.steps);
  if (!(solved.residual <= limit)) {
    diagnostics.warn(
        Warning::Kind::convergence,
        "conjugate gradients stopped at a residual of {:.3g}, above {:.3g}; raise regularization, "
        "solver_tol or memory",
        solved.residual / spread, limit / spread);
  }

  Filtered filtered{{std::move(solved.dual), solved.intercept, {regularization}}};
  filtered.residuals = rows.raw.col(target) - solved.fit.held_out(y);
  if (given) return filtered;
  diagnostics.filter.selection = name_of(criterion);
  filtered.held_out = {errors_of(solved.fit.held_out(y)), of_mean, observations.count};
  filtered.path = {Vector(std::ssize(path)), Vector(std::ssize(path))};
  const double calibration =
      path[regularization] > 0 ? filtered.held_out->of_fit.raw / path[regularization] : 1;
  for (Index j = 0; const auto& [candidate, raw] : path) {
    filtered.path.regularization(j) = candidate;
    filtered.path.error(j++) = calibration * raw;
  }
  return filtered;
}

}  // namespace gramian::detail
