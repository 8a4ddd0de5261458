// The default covariances of a kernel's coordinates: clip the largest rows, and shrink what is mostly noise.
// Under an unbounded kernel, Giulini's estimator takes the place of clipping in the leading directions, where
// the heavy tails are. Correlations go towards 0 by Ledoit and Wolf's linear rule, noise / (signal + noise).
#include <algorithm>

#include "estimators/variances.hpp"
#include "gram/polarization.hpp"
#include "linalg/leading.hpp"
#include "linalg/linalg.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {
namespace {

// `squared_shares` are each row's share of the weight times the square of its clipping weight.
double correlation_shrinkage(const Coordinates& z, const Vector& centre, const Vector& squared_shares,
                             const Vector& per_variance, double signal, double n) {
  const double products = z.sum_blocks(1, 1, [&](Range r, const Columns& block, Matrix& total) {
    const auto shares = squared_shares.segment(r.begin, r.size);
    const Matrix squares = relative_squares(block, centre, per_variance, shares);
    total(0) += (squares.rowwise().sum().cwiseAbs2() - squares.rowwise().squaredNorm()).dot(shares);
  })(0);
  return signal > 1e-12 ? std::clamp((products - signal) / n / signal, 0.0, 1.0) : 0;
}

// Giulini's estimate within the clipped matrix's leading eigenvectors, and `rest` beyond them. No direction
// loses more than a share of its clipped energy.
Matrix polarized_within(const Spectrum& axes, Matrix rest, const Coordinates& z, const Vector& centre,
                        const Confidence& confidence, int updates) {
  Coordinates within = z.rebased(centre, axes.vectors);
  within.keep();
  const Matrix plain = moments_of(within, confidence.weights, Matrix(), false).second;
  Spectrum robust = catoni_spectrum(within, Vector::Zero(within.rank()), plain, updates, confidence);
  robust.values = robust.values.cwiseMax(
      shrinking::kLeastEnergy * Vector(linalg::transpose_times(robust.vectors.cwiseAbs2(), axes.values)));
  rest -= linalg::times(axes.vectors, linalg::transpose_times(axes.vectors, rest));
  rest -= linalg::times_transpose(linalg::times(rest, axes.vectors), axes.vectors);
  rest += linalg::compose({robust.values, linalg::times(axes.vectors, robust.vectors)});
  linalg::mirror_lower(rest);
  return rest;
}

template <bool kPolarizes>
Estimate clipped(const Coordinates& z, const Vector& weights, const EstimatorSettings& settings,
                 Diagnostics& diagnostics) {
  const Sample& sample = z.sample();
  Estimate estimate{moments_of(z, weights, Matrix(), settings.centred)};
  const Vector& centre = estimate.moments.mean;
  Matrix& matrix = estimate.moments.second;
  const Vector& plain = estimate.plain_energies.emplace(matrix.diagonal());
  const double n = sample.count() * sample.sum(weights.sum()) / sample.total_weight();
  const Vector shares = weights / sample.sum(weights.sum());

  const RowClipping clipping = clip_rows(z, centre, plain, shares, n);
  diagnostics.estimate.shrinkage = 0;
  if (clipping.noise.size() == 0) return estimate;
  const Vector& row_weights = estimate.row_weights.emplace(clipping.weights);
  matrix = z.gram(shares.cwiseProduct(row_weights), Matrix(), centre);
  // Giulini's energies read low, and the inverse would suffer if they took the small directions too.
  const Index count =
      std::min({static_cast<Index>(n / kFewestRobustRows) + 1, kSpareDirections, (z.rank() + 1) / 2});
  const Spectrum axes = kPolarizes ? linalg::leading_eigenpairs(matrix, count, 1e-10) : Spectrum();
  if (settings.may_shrink) {
    const Vector variances = (inverse_where_positive(plain).array() > 0).select(matrix.diagonal(), 0.0);
    const Vector per_variance = inverse_where_positive(variances);
    Matrix correlations =
        per_variance.cwiseSqrt().asDiagonal() * matrix * per_variance.cwiseSqrt().asDiagonal();
    correlations.diagonal().setZero();
    const double shrinkage = correlation_shrinkage(z, centre, shares.cwiseProduct(row_weights.cwiseAbs2()),
                                                   per_variance, correlations.squaredNorm(), n);
    diagnostics.estimate.shrinkage = shrinkage;
    correlations *= 1 - shrinkage;
    correlations.diagonal().setOnes();
    matrix = with_variances(correlations, shrunk_variances(variances, clipping.noise));
  }
  if (kPolarizes) {
    matrix =
        polarized_within(axes, std::move(matrix), z, centre, {weights, settings.epsilon}, settings.updates);
  }
  if (settings.values_are_real) matrix = with_variances(matrix, plain.cwiseMax(0));
  return estimate;
}

const bool has_clipped = estimator_registry().add(
    {.name = "clipped", .estimate = clipped<false>, .review_columns = warn_of_still_columns});
const bool has_polarized = estimator_registry().add({.name = "polarized",
                                                     .estimate = clipped<true>,
                                                     .review_columns = warn_of_still_columns,
                                                     .options = {"epsilon", "updates"}});

}  // namespace
}  // namespace gramian::detail
