// The default covariance: clip the largest rows at a level that grows like sqrt(n), so that the bias
// vanishes, and shrink what is mostly noise.
//
// With q the sum of a row's squares, each over its column's variance, the row has weight min(1, L / q) for
// L = sqrt(n E q^2 / 5). Correlations then go towards 0 by Ledoit and Wolf's rule, noise / (signal + noise).
#include <cmath>

#include "estimators/estimator.hpp"
#include "linalg/linalg.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {
namespace {

// Each variance moves towards their mean by its own noise, and by a few standard errors at most.
Vector shrunk_variances(const Vector& variances, const Vector& relative_noise) {
  const Vector live = (variances.array() > 0).cast<double>();
  const double mean = variances.sum() / live.sum();
  const Eigen::ArrayXd v = variances / mean;
  const Eigen::ArrayXd noise = relative_noise.array().max(1e-300);
  const double spread =
      std::max((((v - 1).square() - noise * v.square()) * live.array()).sum() / live.sum(), 0.0);
  const Eigen::ArrayXd pull = noise * v / (noise * v + spread + 1e-300);
  const Eigen::ArrayXd limit = (shrinking::kVarianceErrors * noise.sqrt()).exp();
  return mean * (v + pull * (1 - v)).max(v / limit).min(v * limit);
}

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

Estimate clipped(const Coordinates& z, const Vector& weights, const EstimatorSettings& settings,
                 Diagnostics& diagnostics) {
  const Sample& sample = z.sample();
  Estimate estimate{moments_of(z, weights, Matrix(), settings.centred)};
  const Vector& centre = estimate.moments.mean;
  Matrix& matrix = estimate.moments.second;
  const Vector per_energy = inverse_where_positive(estimate.plain_energies.emplace(matrix.diagonal()));
  const double n = sample.count() * sample.sum(weights.sum()) / sample.total_weight();
  const Vector shares = weights / sample.sum(weights.sum());

  Vector norms(sample.rows());
  const Vector kurtosis = z.sum_blocks(z.rank(), 1, [&](Range r, const Columns& block, Matrix& total) {
    const Matrix squares = relative_squares(block, centre, per_energy, shares.segment(r.begin, r.size));
    norms.segment(r.begin, r.size) = squares.rowwise().sum();
    total += linalg::transpose_times(squares.cwiseAbs2(), shares.segment(r.begin, r.size));
  });
  const double level = std::sqrt(sample.sum(shares.dot(norms.cwiseAbs2())) * n / kClippedRows);
  diagnostics.estimate.shrinkage = 0;
  if (!(level > 0) || n < kFewestRobustRows) return estimate;
  const Vector& row_weights = estimate.row_weights.emplace(level / norms.array().max(level));
  matrix = z.gram(shares.cwiseProduct(row_weights), Matrix(), centre);
  if (!settings.may_shrink) return estimate;

  const Vector variances = (per_energy.array() > 0).select(matrix.diagonal(), 0.0);
  const Vector per_variance = inverse_where_positive(variances);
  Matrix correlations =
      per_variance.cwiseSqrt().asDiagonal() * matrix * per_variance.cwiseSqrt().asDiagonal();
  correlations.diagonal().setZero();
  const double shrinkage = correlation_shrinkage(z, centre, shares.cwiseProduct(row_weights.cwiseAbs2()),
                                                 per_variance, correlations.squaredNorm(), n);
  diagnostics.estimate.shrinkage = shrinkage;
  correlations *= 1 - shrinkage;
  correlations.diagonal().setOnes();
  const Vector deviations = shrunk_variances(variances, (kurtosis.array() - 1).max(0) / n).cwiseSqrt();
  matrix = deviations.asDiagonal() * correlations * deviations.asDiagonal();
  linalg::mirror_lower(matrix);
  return estimate;
}

const bool has_clipped = estimator_registry().add({.name = "clipped", .estimate = clipped});

}  // namespace
}  // namespace gramian::detail
