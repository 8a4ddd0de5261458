// What the two automatic covariance estimators share: how far to clip each row, and the columns' variances.
#pragma once

#include "estimators/estimator.hpp"
#include "gram/near_relations.hpp"

namespace gramian::detail {

// With q the sum of a row's squares, each over its column's plain energy, the row has weight min(1, L / q)
// for L = sqrt(n E q^2 / 5). The level grows with n, so the bias vanishes. A flag has no tail, so its square
// counts as 1 in every row, and its energy as exact.
struct RowClipping {
  Vector norms;    // q
  Vector weights;  // empty if there are too few rows, or nothing varies
  Vector noise;    // the squared relative error of each column's plain energy
  Vector is_flag;  // 1 for a column of two values
};
// `shares` are the rows' weights, summing to 1, and `n` is their number.
[[nodiscard]] RowClipping clip_rows(const Coordinates& z, const Vector& centre, const Vector& plain_energies,
                                    const Vector& shares, double n);

// Each variance moves towards their mean by its own noise, and by a few standard errors at most.
[[nodiscard]] Vector shrunk_variances(const Vector& variances, const Vector& relative_noise);

// Nonlinearly, and keeping the variances as far as near relations allow.
void shrink_correlations(Matrix& covariance, const SampleSize& size, Diagnostics& diagnostics);

// Those that are constant, or stay so for a long stretch of the rows.
void warn_of_still_columns(const Coordinates& z, const Vector& weights, const EstimatorSettings& settings,
                           const Estimate& estimate, Diagnostics& diagnostics);

}  // namespace gramian::detail
