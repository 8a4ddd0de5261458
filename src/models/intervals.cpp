#include "models/intervals.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "core/quantile.hpp"
#include "outliers/alarm_limit.hpp"

namespace gramian::detail {
namespace {

constexpr Index kFewestIntervalRows = 20;   // they can rank the ends of a 90% interval
constexpr Index kCalibrationRows = 10'000;  // they set its coverage within a third of a point
constexpr Index kIntervalFolds = 5;
// Wider rows are curves or the like, and their errors' size is learned from the prediction alone.
constexpr Index kMostScaleColumns = 500;
// Of the median size, added to each before its logarithm, so that near misses do not decide the fit.
constexpr double kSizeOffset = 0.25;
// Of that offset. It is taken off the fitted size again, and so much must be left.
constexpr double kLeastScale = 0.25;

Matrix residuals_of_folds(const RegressionFit& fit, const Inputs& inputs, const Columns& y,
                          const RegressionOptions& options, Diagnostics& diagnostics) {
  const Sample& sample = inputs.sample;
  const Vector folds =
      fold_numbers(sample, kIntervalFolds, options.fold_order, observation_numbers(inputs.x, y, sample));
  Matrix residuals = Matrix::Constant(y.rows(), y.cols(), std::nan(""));
  // The last fold comes first: of a series, it is the one most like the future.
  for (Index done = 0; done < kIntervalFolds && done * sample.live_rows() < kIntervalFolds * kCalibrationRows;
       ++done) {
    const Vector is_held = (folds.array() == static_cast<double>(kIntervalFolds - 1 - done)).cast<double>();
    const double held_share = sample.mean(is_held);
    if (held_share == 0 || held_share > 1 - 1e-12) continue;
    Inputs rest = {inputs.x,
                   Sample(sample.rows(), Vector((is_held.array() > 0).select(0.0, sample.weights())),
                          sample.seed(), options.resources.cluster),
                   inputs.base,
                   inputs.traits,
                   inputs.basis,
                   inputs.learned,
                   inputs.hides_columns};
    Diagnostics of_fold;
    Regressor::State state = fit_at_metric(rest, y, options, fit.strengths, of_fold).state;
    state.bounds = fit.state.bounds;
    for (Remark& remark : of_fold.warnings) {
      if (remark.warning.kind == Warning::Kind::convergence) diagnostics.warn(std::move(remark));
    }
    const RowList held = rows_with_weight(is_held);
    residuals(held, Eigen::all) =
        take(y, held) - model_from<Regressor>(std::move(state)).predict(take_rows(inputs.x, held));
  }
  return residuals;
}

RowMatrix scale_inputs(const Rows& x, bool has_columns, const Matrix& predictions) {
  RowMatrix both(predictions.rows(), (has_columns ? x.cols() : 0) + predictions.cols());
  if (has_columns) both.leftCols(x.cols()) = x;
  both.rightCols(predictions.cols()) = predictions;
  return both;
}

Vector size_offsets(const Matrix& residuals, const Vector& weights) {
  return Vector::NullaryExpr(residuals.cols(), [&](Index t) {
    return std::max(kSizeOffset * positive_median(residuals.col(t).cwiseAbs(), weights), 1e-300);
  });
}

Vector scales_from(const Vector& fitted_logs, double offset) {
  return (fitted_logs.array().exp() - offset).max(kLeastScale * offset);
}

// The value of this rank, counted from 1, among observations in increasing order.
double at_rank(const ErrorModel& errors, Index target, double rank) {
  const auto counts = errors.counts.col(target);
  return errors.scores(std::lower_bound(counts.begin(), counts.end() - 1, rank - 1e-9) - counts.begin(),
                       target);
}

}  // namespace

void check_rows_for_intervals(const Sample& sample) {
  check_option(
      sample.live_rows() >= kFewestIntervalRows, "intervals", true,
      fmt::format("they need at least {} rows, but n_samples = {}", kFewestIntervalRows, sample.live_rows()));
}

Matrix held_out_residuals(const RegressionFit& fit, const Inputs& inputs, const Columns& y,
                          const RegressionOptions& options, Diagnostics& diagnostics) {
  Context::begin_stage("held-out residuals");
  diagnostics.intervals = fit.left_out ? "leave-one-out" : "folds";
  const Matrix found =
      fit.left_out ? *fit.left_out : residuals_of_folds(fit, inputs, y, options, diagnostics);
  return (fit.state.weights.array() > 0).select(found, std::nan(""));
}

ErrorModel fit_error_model(const Inputs& inputs, const Columns& y, const Matrix& held_out,
                           const RegressionOptions& options, Diagnostics& diagnostics) {
  const Sample& sample = inputs.sample;
  const Vector usable = held_out.array().isNaN().rowwise().any().select(0.0, sample.weights());
  if (sample.sum(usable.sum()) == 0) throw DataError("intervals need rows that differ from each other");
  const RowList drawn = Sample(sample.rows(), usable, sample.seed(), options.resources.cluster)
                            .draw(kCalibrationRows, Stream::validation);
  const Matrix residuals = sample.gather(held_out, drawn);
  const Vector counts = observation_counts(sample.gather(usable, drawn));

  const bool has_columns = inputs.x.cols() <= kMostScaleColumns && !inputs.base.kernel.is<Precomputed>();
  const RowMatrix x = scale_inputs(has_columns ? sample.gather_rows(inputs.x, drawn) : RowMatrix(),
                                   has_columns, sample.gather(y, drawn) - residuals);
  const Vector offsets = size_offsets(residuals, counts);
  const Matrix logs = (residuals.cwiseAbs().rowwise() + offsets.transpose()).array().log();
  FittedRegression scale = run_regression(x, logs,
                                          {.sample_weight = counts,
                                           .random_state = options.random_state,
                                           .learn_kernel = true,
                                           .categorical = has_columns ? options.categorical : RowList(),
                                           .missing = options.missing},
                                          true);
  for (const Warning& warning : scale.model.report().warnings()) {
    if (warning.kind != Warning::Kind::convergence) continue;
    diagnostics.warn(warning.kind, "in learning the size of the errors, {}", warning.message);
  }

  // The metric was learned from the very rows that were left out, so new rows are off by this much more.
  const double optimism = inputs.learned ? std::sqrt(inputs.learned->optimism) : 1;
  const Matrix log_scales = scale.held_out.array().isNaN().select(logs, logs - scale.held_out);
  ErrorModel errors{without_row_weights(scale.model), offsets, logs, logs, Vector(y.cols())};
  for (Index t = 0; t < y.cols(); ++t) {
    const Vector scores =
        optimism * residuals.col(t).cwiseQuotient(scales_from(log_scales.col(t), offsets(t)));
    double before = 0;
    for (Index rank = 0; const Index row : ascending_order(scores)) {
      errors.scores(rank, t) = scores(row);
      errors.counts(rank++, t) = before += counts(row);
    }
    const bool is_never_negative =
        sample.everywhere((y.col(t).array() >= 0 || sample.weights().array() == 0).all());
    errors.least(t) = is_never_negative ? 0 : -std::numeric_limits<double>::infinity();
  }
  check_result(errors.scores, "a held-out residual");
  return errors;
}

Matrix interval_ends(const ErrorModel& errors, const Rows& x, const Matrix& predictions, double coverage,
                     Index target) {
  const double n = errors.counts(errors.counts.rows() - 1, target);
  const double outside = std::floor((n + 1) * (1 - coverage) / 2 + 1e-9);
  check_option(
      outside >= 1, "coverage", coverage,
      fmt::format("the fit's {:.0f} held-out rows can vouch for {:.4g} at most", n, 1 - 2 / (n + 1)));
  const bool has_columns = errors.scale.n_columns() > predictions.cols();
  const Vector scales = scales_from(
      errors.scale.predict(scale_inputs(x, has_columns, predictions)).col(target), errors.offsets(target));
  Matrix ends(x.rows(), 2);
  ends << predictions.col(target) + at_rank(errors, target, outside) * scales,
      predictions.col(target) + at_rank(errors, target, n + 1 - outside) * scales;
  check_result(ends, "an interval");
  return ends.cwiseMax(errors.least(target));
}

}  // namespace gramian::detail
