// Quantiles under the learned kernel. A tail holds few rows, so least squares on all of them first finds the
// location m(x) and, as for intervals, the scale s(x) of the errors. If the errors had one shape, each
// quantile would be m + c s. The pinball loss fits what that leaves, on held-out values of m and s:
//
//     b + b_m m(x) + b_s s(x) + f(x)
//
// f is in the span of the kernel that was learned under the pinball loss, and takes the fit's filter.
#include "core/quantile.hpp"
#include "linalg/linalg.hpp"
#include "models/regression/held_out_rows.hpp"
#include "models/regression/intervals.hpp"
#include "models/regression/solvers.hpp"

namespace gramian::detail {
namespace {

constexpr Index kCorrectionRank = 100;  // a change of shape is seldom seen in finer detail
constexpr int kCorrectionFolds = 3;     // they choose one penalty, to which the fit is not sensitive
// Of b_m and b_s, in units of the median scale. Leaving a row out moves m and s a little against its own
// target, so with large coefficients they would give it away, and folds would not notice.
constexpr double kGuidePenalty = 0.02;

// With the options of the kernel and of the rows, but not those of the last stage.
FittedRegression fit_mean_with_errors(const Problem& problem, const Columns& targets,
                                      Diagnostics& diagnostics) {
  RegressionOptions options = problem.options;
  options.loss = Loss::squared;
  options.method = Method::automatic;
  // A tail is what the quantiles are to measure.
  if (options.row_policy.index() == 0) options.contamination = options.contamination.value_or(0);
  options.intervals = true;
  options.filter = Tikhonov{};
  options.regularization = {};
  options.alpha.reset();
  options.steps.reset();
  options.n_components.reset();
  options.folds.reset();
  FittedRegression fitted = run_regression(problem.inputs.x, targets, options);
  pass_on_convergence(fitted.diagnostics, "the location and the scale", diagnostics);
  diagnostics.held_out_rows = fitted.diagnostics.held_out_rows;
  diagnostics.stretch_ratio = fitted.diagnostics.stretch_ratio;
  warn_of_dependence(diagnostics);
  if (problem.options.intervals) diagnostics.intervals = fitted.diagnostics.intervals;
  return fitted;
}

// On the rows that the scale was learned from.
RegressionFit fit_corrections(const Problem& problem, const Regressor& guide, const ErrorRows& rows,
                              Diagnostics& diagnostics) {
  const RegressionOptions& options = problem.options;
  const Index targets = rows.residuals.cols();
  const Index levels = std::ssize(options.quantile);
  Matrix guides(problem.y.rows(), 2 * targets);
  guides << problem.y(Eigen::indexing::all, Eigen::seqN(0, targets, levels)) - rows.residuals, rows.scales;
  const Vector units =
      Vector::NullaryExpr(targets, [&](Index t) { return median(rows.scales.col(t), rows.counts); });
  const Vector per_unit = units.replicate(2, 1).cwiseInverse();

  const Projected projected =
      project(problem.inputs, plan_projection(options.projection, {}, facts_of(problem.inputs)), diagnostics);
  const PrincipalCoordinates own = principal_coordinates(within_span(projected.z), options.fit_intercept);
  const PrincipalCoordinates guided = principal_coordinates(
      Coordinates(guides * per_unit.asDiagonal(), problem.inputs.sample), options.fit_intercept);
  const Index rank = own.z.rank();
  PrincipalCoordinates both{own.z.beside(guided.z), own.eigenvalues, Vector(rank + guided.z.rank())};
  both.origin << own.origin, guided.origin;
  both.z.keep();
  const Matrix to_guides =
      per_unit.asDiagonal() * guided.z.map().to_raw(Matrix::Identity(guided.z.rank(), guided.z.rank()));

  std::vector<OutputFit> outputs;
  Matrix of_guides = Matrix::Zero(2 * targets, problem.y.cols());
  for (Index j = 0; j < problem.y.cols(); ++j) {
    const Index t = j / levels;
    of_guides(t, j) = 1;
    of_guides(targets + t, j) = quantile(rows.residuals.col(t).cwiseQuotient(rows.scales.col(t)), rows.counts,
                                         options.quantile[j % levels]);
    const auto predictors = [=, map = own.z.shared_map(), baseline = Vector(of_guides.col(j))](
                                const AnyRows& x, const Matrix& coefficients) -> Matrix {
      const Matrix inner =
          linalg::times(to_guides, coefficients.bottomRows(to_guides.cols())).colwise() + baseline;
      return map->then(coefficients.topRows(rank)).apply(x) + inner_predictors({guide, inner}, x);
    };
    OutputFit& fit = outputs.emplace_back(
        solve_correction(problem, both, j, problem.y.col(j) - linalg::times(guides, of_guides.col(j)),
                         units(t), kGuidePenalty, predictors, diagnostics));
    of_guides.col(j) += linalg::times(to_guides, fit.solution.coefficients.tail(to_guides.cols()));
    fit.solution.coefficients.conservativeResize(rank);
  }
  RegressionFit fit = RegressionFit::of(own.z.map(), std::move(outputs));
  fit.inner = {guide, std::move(of_guides), options.intervals};
  return fit;
}

}  // namespace

RegressionFit fit_guided_quantiles(const Problem& problem, const Columns& targets, Diagnostics& diagnostics) {
  const FittedRegression guide = fit_mean_with_errors(problem, targets, diagnostics);
  const ErrorRows& rows = guide.held_out.of_errors.value();
  const Inputs& inputs = problem.inputs;
  RowMatrix x = gather_dense(inputs.sample, inputs.x, rows.drawn);
  if (inputs.effects.group) {
    x.col(*inputs.effects.group).setConstant(kNewGroup);  // as the residuals are a new group's
  }
  const Matrix y = inputs.sample.gather(problem.y, rows.drawn);
  const Inputs drawn{x, inputs.sample.gathered(rows.drawn).reweighted(rows.counts), inputs.base,
                     inputs.traits};

  RegressionOptions options = problem.options;
  options.projection.rank = options.projection.rank.value_or(kCorrectionRank);
  options.folds = options.folds.value_or(kCorrectionFolds);
  if (const auto alpha = std::exchange(options.alpha, std::nullopt)) {
    options.regularization = *alpha / inputs.sample.total_weight();
  }
  RegressionFit fit =
      fit_corrections({drawn, y, options}, without_row_weights(guide.model), rows, diagnostics);
  for (Index j = 0; j < y.cols(); ++j) {
    fit.outputs[j].influence =
        (guide.model.weights().col(j / std::ssize(options.quantile)).array() > 0).cast<double>();
  }
  return fit;
}

// A quantile's own residuals may nearly all be 0, which would give their size no scale.
void borrow_intervals(RegressionFit& fit, const Problem& problem, const Columns& targets,
                      Diagnostics& diagnostics) {
  if (fit.inner) return;
  fit.inner = {without_row_weights(fit_mean_with_errors(problem, targets, diagnostics).model),
               Matrix::Zero(2 * targets.cols(), problem.y.cols()), true};
}

}  // namespace gramian::detail
