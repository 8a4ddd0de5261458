// One regression model for all the rows: on a projection, on the exact route, or on one and then the other.
#include <fmt/core.h>

#include <limits>

#include "core/allocate.hpp"
#include "projection/project.hpp"
#include "regression/exact.hpp"
#include "regression/fit.hpp"
#include "regression/methods.hpp"

namespace gramian::detail {
namespace {

// Solves again in the whole span, with the targets, weights and lambdas of `fits`, and replaces its
// solutions. Nothing, and no change, if a lambda is too small for that.
std::optional<FeatureMap> finish_exactly(Problem& problem, const Matrix& y, const RegressionOptions& options,
                                         const Coordinates* rough, TargetFits& fits) {
  ExactRidge ridge(problem, options.fit_intercept, options.solver_tol, rough);
  const bool shares_weights = fits.solver_weights.cols() == 0;
  std::vector<Solution> exact = fits.solutions;
  for (Index first = 0, end = 1; first < y.cols(); first = end++) {
    const double regularization = exact[first].strength.regularization;
    while (shares_weights && end < y.cols() && exact[end].strength.regularization == regularization) ++end;
    const auto fit =
        ridge.solve(shares_weights ? problem.sample.weights() : Vector(fits.solver_weights.col(first)),
                    y.middleCols(first, end - first), regularization);
    if (!fit) return std::nullopt;
    for (Index t = first; t < end; ++t) {
      exact[t].coefficients = fit->dual.col(t - first);
      exact[t].intercept = fit->intercept(t - first);
    }
  }
  fits.solutions = std::move(exact);
  report_exact_route(problem);
  return ridge.map();
}

// Back in the user's units, with the coefficients folded into the map.
RegressionFit assemble(const FeatureMap& map, const TargetUnits& targets, TargetFits fits) {
  const Index count = std::ssize(fits.solutions);
  RegressionFit fit;
  Matrix coefficients(map.rank(), count);
  fit.state.intercept.resize(count);
  fit.state.regularization.resize(count);
  for (Index t = 0; t < count; ++t) {
    Solution& solution = fits.solutions[t];
    const double unit = targets.unit(t);
    coefficients.col(t) = unit * solution.coefficients;
    fit.state.intercept(t) = unit * solution.intercept + targets.origin(t);
    fit.state.regularization(t) = solution.strength.regularization;
    solution.path.error = (solution.path.error * unit * unit).cwiseMin(std::numeric_limits<double>::max());
    fit.state.paths.push_back(std::move(solution.path));
    fit.strengths.push_back(solution.strength);
  }
  fit.state.map = map.then(coefficients);
  fit.state.weights = std::move(fits.shown_weights);
  return fit;
}

}  // namespace

RegressionFit fit_whole(Problem& problem, const Columns& y, const RegressionOptions& options,
                        const std::vector<Strength>& fixed) {
  const bool plain = options.method == Method::empirical;
  require_memory(
      matrix_bytes(y.rows(), 3 * y.cols() + (plain ? 2 : 16)),
      fmt::format("keeping the weights and residuals of {} rows", y.rows()),
      plain ? "spread the rows over several processes" : "use method = empirical or several processes");
  TargetUnits targets(problem.sample, y, options.fit_intercept);
  const bool has_exact_route =
      suits_exact_route(problem) && std::holds_alternative<Tikhonov>(options.filter) &&
      options.method != Method::catoni && (fixed.empty() || fixed.front().regularization > 0);

  // Classical ridge at a given lambda needs no coordinates at all.
  if (has_exact_route && options.projection.kind == ProjectionKind::exact && plain && !fixed.empty()) {
    TargetFits fits{{}, Matrix::Ones(y.rows(), y.cols())};
    for (const Strength& strength : fixed) fits.solutions.push_back({Vector(), 0, strength});
    if (const auto map = finish_exactly(problem, targets.normalised, options, nullptr, fits)) {
      return assemble(*map, targets, std::move(fits));
    }
  }

  const Fallback exact = fixed.empty() ? Fallback::exact_finish : Fallback::exact;
  Projected projected = project(problem, has_exact_route ? exact : Fallback::none, Fineness::finer_if_cheap);
  Coordinates z = within_span(std::move(projected.z));
  require_square_memory(z.rank());
  TargetFits fits = fit_targets(problem, z, targets, options, fixed);
  if (projected.needs_exact) {
    if (const auto map = finish_exactly(problem, targets.normalised, options, &z, fits)) {
      return assemble(*map, targets, std::move(fits));
    }
    warn_of_lost_energy(problem);
  }
  // Least squares with an intercept keeps the mean of what it was given.
  const bool keeps_means =
      options.fit_intercept && options.method != Method::catoni && fits.solver_weights.cols() == 0;
  RegressionFit fit = assemble(z.map(), targets, std::move(fits));
  if (keeps_means) fit.fitted_means = targets.means(problem.sample);
  return fit;
}

}  // namespace gramian::detail
