#include "models/regression/intervals.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/quantile.hpp"
#include "models/regression/uncertainty.hpp"

namespace gramian::detail {
namespace {

// Of the offset that a size has before its logarithm. That is taken off again, and so much must be left.
constexpr double kLeastScale = 0.25;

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

}  // namespace

RowMatrix scale_inputs(const AnyRows& x, Index columns, const Matrix& predictions) {
  RowMatrix both(predictions.rows(), columns + predictions.cols());
  if (columns > 0) both.leftCols(columns) = to_dense(x).leftCols(columns);
  both.rightCols(predictions.cols()) = predictions;
  return both;
}

Matrix scales_from(const Matrix& fitted_logs, const Vector& offsets) {
  const Eigen::ArrayXXd offset = offsets.transpose().replicate(fitted_logs.rows(), 1);
  return (fitted_logs.array().exp() - offset).max(kLeastScale * offset);
}

Vector claim_intensities(const Vector& rates, const Vector& exposure, double power) {
  return exposure.array() * rates.array().max(0).pow(2 - power);
}

Vector ErrorModel::root_mean_squares() const {
  const Index n = scores.rows();
  Matrix each = counts;
  each.bottomRows(n - 1) -= counts.topRows(n - 1);
  return each.cwiseSqrt().cwiseProduct(scores).colwise().stableNorm().cwiseQuotient(
      counts.row(n - 1).cwiseSqrt());
}

Matrix error_scales(const Regressor::State& state, const AnyRows& x, const Matrix& predictions) {
  const ErrorModel& errors = state.errors.value();
  const Matrix logs =
      errors.scale.predict(scale_inputs(x, errors.scale.n_columns() - predictions.cols(), predictions));
  return scales_from(logs, errors.offsets).cwiseProduct(widenings(state, posterior_variances(state, x)));
}

Matrix inner_predictors(const InnerModel& inner, const AnyRows& x) {
  Matrix results = inner.model.predict(x);
  if (inner.model.state().errors) {
    const Matrix scales = error_scales(inner.model.state(), x, results);
    results.conservativeResize(Eigen::NoChange, 2 * scales.cols());
    results.rightCols(scales.cols()) = scales;
  }
  return results.lazyProduct(inner.coefficients);
}

Matrix interval_ends(const Regressor::State& state, const NewRows& rows, const Matrix& rates,
                     const Values& exposure, double coverage, Index target) {
  const ErrorModel& errors = state.errors.value();
  const double n = errors.counts(errors.counts.rows() - 1, target);
  const double outside = std::floor((n + 1) * (1 - coverage) / 2 + 1e-9);
  check_option(
      outside >= 1, "coverage", coverage,
      fmt::format("the fit's {:.0f} held-out rows support a coverage of {:.4g} at most", n, 1 - 2 / (n + 1)));
  const Matrix predictions = exposure.asDiagonal() * rates;
  const Vector scales =
      (exposure.array() > 0).select(error_scales(state, rows.x, predictions).col(target), 0.0);
  const Vector trends = normal_quantile((1 + coverage) / 2) *
                        exposure.cwiseProduct(unfollowed_trends(state, rows, rates).col(target));
  Matrix ends =
      scales * Eigen::RowVector2d(at_rank(errors, target, outside), at_rank(errors, target, n + 1 - outside));
  const Vector halves = (ends.col(1) - ends.col(0)) / 2;
  const Vector growth = halves.binaryExpr(
      trends, [](double half, double trend) { return std::hypot(half, trend) - std::abs(half); });
  ends.col(0) += predictions.col(target) - growth;
  ends.col(1) += predictions.col(target) + growth;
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
