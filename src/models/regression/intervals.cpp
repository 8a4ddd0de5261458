#include "models/regression/intervals.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "core/quantile.hpp"
#include "core/random.hpp"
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

Matrix residuals_of_folds(const RegressionFit& fit, const Problem& problem, Diagnostics& diagnostics) {
  const auto& [inputs, y, options, plan] = problem;
  const Sample& sample = inputs.sample;
  const Vector folds = plan.folds(kIntervalFolds);
  Matrix residuals = Matrix::Constant(y.rows(), y.cols(), std::nan(""));
  // The last fold comes first: of a series, it is the one most like the future.
  for (Index done = 0; done < kIntervalFolds && done * sample.live_rows() < kIntervalFolds * kCalibrationRows;
       ++done) {
    const Vector is_held = (folds.array() == static_cast<double>(kIntervalFolds - 1 - done)).cast<double>();
    const double held_share = sample.mean(is_held);
    if (held_share == 0 || held_share > 1 - 1e-12) continue;
    Inputs rest = inputs;
    rest.sample = sample.reweighted((is_held.array() > 0).select(0.0, sample.weights()));
    Diagnostics of_fold;
    Regressor::State state =
        state_of(fit_at_kernel({rest, y, options}, fit.strengths(), of_fold), response_of(options));
    state.bounds = fit.bounds;
    for (Remark& remark : of_fold.warnings) {
      if (remark.warning.kind == Warning::Kind::convergence) diagnostics.warn(std::move(remark));
    }
    const RowList held = rows_with_weight(is_held);
    residuals(held, Eigen::indexing::all) =
        take(y, held) - model_from<Regressor>(std::move(state)).predict(take_stored(inputs.x, held));
  }
  return residuals;
}

RowMatrix scale_inputs(const AnyRows& x, bool has_columns, const Matrix& predictions) {
  RowMatrix both(predictions.rows(), (has_columns ? x.cols() : 0) + predictions.cols());
  if (has_columns) both.leftCols(x.cols()) = to_dense(x);
  both.rightCols(predictions.cols()) = predictions;
  return both;
}

Vector size_offsets(const Matrix& residuals, const Vector& weights) {
  return Vector::NullaryExpr(residuals.cols(), [&](Index t) {
    return std::max(kSizeOffset * positive_median(residuals.col(t).cwiseAbs(), weights), 1e-300);
  });
}

// Leaving a row out moves its prediction a little against its residual. Where predictions hardly vary
// otherwise, the scale could be read off that, so a little noise hides it. Copies get the same, and so stay
// copies.
Matrix dithered(const Matrix& predictions, const Vector& offsets, const HeldOutPlan& plan,
                std::uint64_t seed) {
  const Matrix noise = Matrix::NullaryExpr(predictions.rows(), predictions.cols(), [&](Index i, Index t) {
    return 2 * Random(seed + t, plan.observation_of(i)).uniform() - 1;
  });
  return predictions + noise * offsets.asDiagonal();
}

Matrix scales_from(const Matrix& fitted_logs, const Vector& offsets) {
  const Eigen::ArrayXXd offset = offsets.transpose().replicate(fitted_logs.rows(), 1);
  return (fitted_logs.array().exp() - offset).max(kLeastScale * offset);
}

// Under Tweedie's law, the mean number of claims is in proportion to this.
Vector claim_intensities(const Vector& rates, const Vector& exposure, double power) {
  return exposure.array() * rates.array().max(0).pow(2 - power);
}

// The c for which exp(-c intensity) adds up to the number of zeros, by bisection of its logarithm.
double zero_decay(const Vector& intensities, const Vector& totals, const Vector& counts) {
  const double zeros = counts.dot((totals.array() == 0).cast<double>().matrix());
  double logarithm = 0;
  for (int halvings = 0; halvings < 30; ++halvings) {
    const bool has_more = counts.dot((-std::exp(logarithm) * intensities).array().exp().matrix()) >= zeros;
    logarithm += (has_more ? 256 : -256) * std::exp2(-halvings);
  }
  return std::exp(logarithm);
}

// The value of this rank, counted from 1, among observations in increasing order.
double at_rank(const ErrorModel& errors, Index target, double rank) {
  const auto counts = errors.counts.col(target);
  return errors.scores(std::lower_bound(counts.begin(), counts.end() - 1, rank - 1e-9) - counts.begin(),
                       target);
}

// Among the rows whose chance of a 0 is within the tail. Nothing if they are too few to rank it.
std::optional<double> lower_score_of_nonzero_rows(const ErrorModel& errors, Index target, double tail) {
  const auto upto = errors.counts.col(target);
  const Vector counts = Vector::NullaryExpr(upto.size(), [&](Index i) {
    return errors.zero_chances(i, target) > tail ? 0 : upto(i) - (i > 0 ? upto(i - 1) : 0);
  });
  const double outside = std::floor((counts.sum() + 1) * tail + 1e-9);
  if (outside < 1) return std::nullopt;
  return quantile(errors.scores.col(target), counts, (outside - 0.5) / counts.sum());
}

// `held_out` is of rates, and the errors are those of totals. In `sample`, a row's weight is not multiplied
// by its exposure.
ErrorRows add_error_model(RegressionFit& fit, const Problem& problem, const Sample& sample,
                          const Matrix& held_out, Diagnostics& diagnostics) {
  const Inputs& inputs = problem.inputs;
  const Columns& y = problem.y;
  const RegressionOptions& options = problem.options;
  const Vector usable = held_out.array().isNaN().rowwise().any().select(0.0, sample.weights());
  if (sample.sum(usable.sum()) == 0) throw DataError("intervals need rows that differ from each other");
  const RowList drawn = sample.reweighted(usable).draw(kCalibrationRows, Stream::validation);
  const Vector exposure = sample.gather(options.exposure.value_or(Vector::Ones(y.rows())), drawn);
  const Matrix residuals = exposure.asDiagonal() * sample.gather(held_out, drawn);
  const Matrix totals = exposure.asDiagonal() * sample.gather(y, drawn);
  const Vector counts = observation_counts(sample.gather(usable, drawn));

  const bool has_columns = inputs.x.cols() <= kMostScaleColumns && inputs.has_table();
  const Vector offsets = size_offsets(residuals, counts);
  const RowMatrix columns =
      has_columns ? gather_dense(sample, inputs.x, drawn) : RowMatrix(totals - residuals);
  const Sample even(totals.rows(), {}, sample.seed());
  const RowMatrix x = scale_inputs(
      columns, has_columns, dithered(totals - residuals, offsets, {columns, totals, even}, sample.seed()));
  const Matrix logs = (residuals.cwiseAbs().rowwise() + offsets.transpose()).array().log();
  FittedRegression scale =
      run_regression(x, logs,
                     {.categorical = !has_columns         ? RowList()
                                     : inputs.base.coding ? inputs.base.coding->categorical
                                                          : options.categorical,
                      .missing = options.missing,
                      .sample_weight = counts,
                      .random_state = options.random_state},
                     true);
  pass_on_convergence(scale.diagnostics, "the size of the errors", diagnostics);

  // The kernel was learned from the very rows that were left out, so new rows are off by this much more.
  const double optimism =
      inputs.learned && options.loss == Loss::squared ? std::sqrt(inputs.learned->optimism) : 1;
  const Matrix log_scales =
      scale.held_out.residuals.array().isNaN().select(logs, logs - scale.held_out.residuals);
  ErrorModel errors{without_row_weights(scale.model), offsets, logs, logs, Vector(y.cols())};
  ErrorRows rows{drawn, counts, optimism * residuals, scales_from(log_scales, offsets)};
  for (Index t = 0; t < y.cols(); ++t) {
    const Vector scores = rows.residuals.col(t).cwiseQuotient(rows.scales.col(t));
    const RowList order = ascending_order(scores);
    double before = 0;
    for (Index rank = 0; const Index row : order) {
      errors.scores(rank, t) = scores(row);
      errors.counts(rank++, t) = before += counts(row);
    }
    errors.least(t) = is_never_negative(sample, y.col(t)) ? 0 : -std::numeric_limits<double>::infinity();
    if (!has_log_link(options.loss)) continue;
    const Vector intensities = claim_intensities(sample.gather(y.col(t) - held_out.col(t), drawn), exposure,
                                                 response_of(options).power);
    errors.zero_decay.conservativeResize(y.cols());
    errors.zero_chances.conservativeResize(errors.scores.rows(), y.cols());
    errors.zero_decay(t) = zero_decay(intensities, totals.col(t), counts);
    errors.zero_chances.col(t) = (-errors.zero_decay(t) * intensities(order)).array().exp();
  }
  check_result(errors.scores, "a held-out residual");
  fit.errors = std::move(errors);
  return rows;
}

}  // namespace

void check_rows_for_intervals(const Sample& sample) {
  check_option(
      sample.live_rows() >= kFewestIntervalRows, "intervals", true,
      fmt::format("they need at least {} rows, but n_samples = {}", kFewestIntervalRows, sample.live_rows()));
}

Matrix held_out_residuals(const RegressionFit& fit, const Problem& problem, Diagnostics& diagnostics) {
  Context::begin_stage("held-out residuals");
  const bool are_known = fit.outputs.front().residuals.has_value();
  if (problem.options.intervals) diagnostics.intervals = are_known ? "leave-one-out" : "folds";
  Matrix found =
      are_known ? Matrix(problem.y.rows(), problem.y.cols()) : residuals_of_folds(fit, problem, diagnostics);
  for (Index t = 0; const OutputFit& output : fit.outputs) {
    if (output.residuals) found.col(t) = *output.residuals;
    found.col(t) = (output.influence.array() > 0).select(found.col(t), std::nan(""));
    ++t;
  }
  return found;
}

HeldOutRows assess_errors(RegressionFit& fit, const Problem& problem, const Rates& rates,
                          Diagnostics& diagnostics) {
  if (!problem.inputs.needs_held_out) return {};
  if (problem.options.loss == Loss::quantile) {
    borrow_intervals(fit, problem, rates.totals(), diagnostics);
    return {};
  }
  HeldOutRows rows{held_out_residuals(fit, problem, diagnostics)};
  if (problem.options.intervals) {
    rows.of_errors = add_error_model(fit, problem, rates.observed(), rows.residuals, diagnostics);
  }
  return rows;
}

Matrix error_scales(const ErrorModel& errors, const AnyRows& x, const Matrix& predictions) {
  const bool has_columns = errors.scale.n_columns() > predictions.cols();
  return scales_from(errors.scale.predict(scale_inputs(x, has_columns, predictions)), errors.offsets);
}

Matrix inner_predictors(const InnerModel& inner, const AnyRows& x) {
  Matrix results = inner.model.predict(x);
  if (const auto& errors = inner.model.state().errors) {
    const Matrix scales = error_scales(*errors, x, results);
    results.conservativeResize(Eigen::NoChange, 2 * scales.cols());
    results.rightCols(scales.cols()) = scales;
  }
  return results.lazyProduct(inner.coefficients);
}

Matrix interval_ends(const Regressor::State& state, const AnyRows& x, const Matrix& rates,
                     const Values& exposure, double coverage, Index target) {
  const ErrorModel& errors = state.errors.value();
  const double n = errors.counts(errors.counts.rows() - 1, target);
  const double outside = std::floor((n + 1) * (1 - coverage) / 2 + 1e-9);
  check_option(
      outside >= 1, "coverage", coverage,
      fmt::format("the fit's {:.0f} held-out rows support a coverage of {:.4g} at most", n, 1 - 2 / (n + 1)));
  const Matrix predictions = exposure.asDiagonal() * rates;
  const Vector scales = (exposure.array() > 0).select(error_scales(errors, x, predictions).col(target), 0.0);
  Matrix ends(x.rows(), 2);
  ends << predictions.col(target) + at_rank(errors, target, outside) * scales,
      predictions.col(target) + at_rank(errors, target, n + 1 - outside) * scales;
  check_result(ends, "an interval");
  if (errors.zero_decay.size() > 0) {
    // Where 0 is likelier than the lower tail, an end just above it would miss all those rows. The other
    // rows' errors have another shape, so they are ranked among themselves.
    const double tail = (1 - coverage) / 2;
    const Vector intensities = claim_intensities(rates.col(target), exposure, state.response.power);
    ends.col(0).setZero();
    if (const auto score = lower_score_of_nonzero_rows(errors, target, tail)) {
      ends.col(0) = ((-errors.zero_decay(target) * intensities).array().exp() > tail)
                        .select(0.0, predictions.col(target) + *score * scales);
    }
  }
  return ends.cwiseMax(errors.least(target));
}

}  // namespace gramian::detail
