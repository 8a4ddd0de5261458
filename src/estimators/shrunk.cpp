// The default covariance of columns, at any ratio of rows to columns. Variances
// are Giulini's energies, and correlations are a robust form of nonlinear shrinkage: each row is divided by
// its Mahalanobis distance, so that wild rows do not count for more than calm ones.
//
// Those weights are unbiased under an elliptical law only. So they count as far as chance explains what they
// change. The rest goes to row clipping, whose bias vanishes under any law.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "estimators/variances.hpp"
#include "gram/nonlinear_shrinkage.hpp"
#include "gram/polarization.hpp"
#include "linalg/linalg.hpp"
#include "robust/centre.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {
namespace {

// (z - centre) / sqrt(energies), and 0 in rows without weight, however large.
Coordinates standardised(const Coordinates& z, const Vector& centre, const Vector& energies,
                         const Vector& weights) {
  const Vector per_scale = inverse_where_positive(energies).cwiseSqrt();
  return z.edited([centre, per_scale, &weights](Range r, Eigen::Ref<Matrix> block) {
    const auto is_live = weights.segment(r.begin, r.size).array() > 0;
    for (Index j = 0; j < block.cols(); ++j) {
      block.col(j) = is_live.select((block.col(j).array() - centre(j)) * per_scale(j), 0.0);
    }
  });
}

// As shares of the plain ones. Each energy reads low under skewed tails, and the clipped rows' total much
// less so. The difference goes to the columns in proportion to their standard errors.
Vector robust_variances(const Coordinates& unit, const Vector& live, const Confidence& confidence,
                        const RowClipping& clipping, const Vector& shares) {
  const Vector energies =
      (clipping.is_flag.array() > 0)
          .select(
              1.0,
              column_energies(unit, live, confidence).cwiseMax(shrinking::kLeastEnergy).cwiseProduct(live));
  const Vector errors = energies.cwiseProduct(clipping.noise.cwiseSqrt());
  const double total = unit.sample().sum(shares.cwiseProduct(clipping.weights).dot(clipping.norms));
  if (!(errors.sum() > 0)) return live;
  return (energies + (total - energies.sum()) / errors.sum() * errors)
      .cwiseMax(shrinking::kLeastEnergy * live);
}

// axes diag(values) axes', and `rest` in every other direction.
struct Shape {
  Spectrum axes;
  double rest;
  double shrinkage;

  [[nodiscard]] Matrix matrix() const {
    Matrix whole = linalg::compose({axes.values.array() - rest, axes.vectors});
    whole.diagonal().array() += rest;
    return whole;
  }

  [[nodiscard]] Vector distances(const Coordinates& z) const {
    const Vector gains = axes.values.array().inverse() - 1 / rest;
    Vector squares(z.sample().rows());
    z.for_each_block([&](Range r, const Columns& block) {
      squares.segment(r.begin, r.size) =
          linalg::times(linalg::times(block, axes.vectors).cwiseAbs2(), gains) +
          block.rowwise().squaredNorm() / rest;
    });
    return squares.cwiseMax(0);
  }
};

// With fewer rows than columns, from the smaller matrix of their inner products.
Spectrum scatter_spectrum(const Coordinates& z, const Vector& weights) {
  const Sample& sample = z.sample();
  if (sample.live_rows() >= z.rank()) return linalg::symmetric_eigen(z.gram(weights, Matrix()));
  const RowList live = sample.live();
  return linalg::scatter_eigen(Vector(sample.gather(weights, live).cwiseSqrt()).asDiagonal() *
                               z.gather(live));
}

// Only `live` columns vary, and by about 1 or more.
Shape shrunk_shape(const Coordinates& z, const Vector& weights, Index live, const SampleSize& size) {
  const Spectrum found = scatter_spectrum(z, weights);
  const Index known = std::min(found.values.size(), live);
  Vector values = Vector::Zero(live);
  values.head(known) = found.values.head(known).cwiseMax(0);
  const Vector shrunk = shrunk_eigenvalues(values, size).cwiseMax(shrinking::kLeastEigenvalue);
  return {
      {shrunk.head(known), found.vectors.leftCols(known)}, shrunk(live - 1), spread_removed(values, shrunk)};
}

// James and Stein's share of the first of two scatters: the squared change in the correlations that chance
// would bring, over the one found. `chances` are each row's share, times the square of the change in its
// weight, over n.
double share_of_first(const Coordinates& z, const Matrix& first, const Matrix& second,
                      const Vector& chances) {
  const Vector ones = Vector::Ones(z.rank());
  const double found = (with_variances(first, ones) - with_variances(second, ones)).squaredNorm();
  const double chance = z.sum_blocks(1, 1, [&](Range r, const Columns& block, Matrix& total) {
    const Matrix squares = block.cwiseAbs2();
    total(0) += (squares.rowwise().sum().cwiseAbs2() - squares.rowwise().squaredNorm())
                    .dot(chances.segment(r.begin, r.size));
  })(0);
  return found > chance ? chance / found : 1;
}

// In the units of `unit`.
Matrix robust_shape(const Coordinates& unit, const Vector& shares, const RowClipping& clipping, Index live,
                    const SampleSize& size, Diagnostics& diagnostics) {
  const Sample& sample = unit.sample();
  const Vector origin = Vector::Zero(unit.rank());
  const Vector clipped = shares.cwiseProduct(clipping.weights);
  const Coordinates tails = standardised(unit, origin, 1 - clipping.is_flag.array(), shares);
  const auto by_distance = [&](const Vector& squares, double softness) -> Vector {
    const Vector weights = shares.array() / (softness + over_median(sample, squares, shares).array());
    return weights * (sample.sum(clipped.dot(clipping.norms)) / sample.sum(weights.dot(clipping.norms)));
  };
  const double first_softness = shrinking::kSoftness + shrinking::kFirstFreedom / static_cast<double>(live);
  const Shape first =
      shrunk_shape(unit, by_distance(squared_distances(tails, origin), first_softness), live, size);
  diagnostics.estimate.shrinkage = first.shrinkage;

  const Vector squares = first.distances(tails);
  const Vector inverse = by_distance(squares, shrinking::kSoftness);
  const Matrix of_inverse = unit.gram(inverse, Matrix());
  const Matrix of_clipped = unit.gram(clipped, Matrix());
  // Beside a far group, the other rows lie along one line from the mean, and show too little spread across
  // it.
  const double spread_seen = sample.sum(inverse.dot(squares)) / (sample.sum(clipped.dot(squares)) + 1e-300);
  const Vector chances =
      (inverse - clipped).cwiseAbs2().cwiseProduct(inverse_where_positive(shares)) / size.effective();
  const double share = std::min(share_of_first(unit, of_inverse, of_clipped, chances), spread_seen);
  const Vector own = own_variances(share * of_inverse + (1 - share) * of_clipped);
  const Matrix shape = shrunk_shape(standardised(unit, origin, own, shares),
                                    share * inverse + (1 - share) * clipped, live, size)
                           .matrix();
  return own.cwiseSqrt().asDiagonal() * shape * own.cwiseSqrt().asDiagonal();
}

Estimate shrunk(const Coordinates& z, const Vector& weights, const EstimatorSettings& settings,
                Diagnostics& diagnostics) {
  Context::begin_stage("Gram matrix");
  const Sample& sample = z.sample();
  const Vector shares = weights / sample.sum(weights.sum());
  const Vector centre = settings.centred ? column_means(z, weights) : Vector::Zero(z.rank());
  const Vector plain = mean_squares(z, centre, weights);
  check_result(plain, "the Gram matrix");
  const SampleSize rows = sample_size(z, weights);
  const double n = rows.effective() + 1e-9;
  const RowClipping clipping = clip_rows(z, centre, plain, shares, n);
  diagnostics.estimate.shrinkage = 0;
  if (clipping.noise.size() == 0) {
    return {moments_of(z, weights, Matrix(), settings.centred)};
  }

  const Vector live = (inverse_where_positive(plain).array() > 0).cast<double>();
  const Vector variances = plain.cwiseProduct(robust_variances(
      standardised(z, centre, plain, weights), live, {weights, settings.epsilon}, clipping, shares));
  const Vector units = variances.cwiseSqrt();
  const Matrix shape =
      units.asDiagonal() *
      robust_shape(standardised(z, centre, variances, weights), shares, clipping,
                   static_cast<Index>(live.sum()), settings.centred ? rows.centred() : rows, diagnostics) *
      units.asDiagonal();
  Matrix matrix = towards_variances(
      shape, settings.values_are_real ? plain : shrunk_variances(variances, clipping.noise));
  matrix.diagonal() *= 1 + shrinking::kLeastEigenvalue;
  if (settings.values_are_real) matrix = with_variances(matrix, plain);
  return {.moments = {.mean = centre, .second = std::move(matrix)},
          .row_weights = clipping.weights,  // the other factors only put rows on one scale
          .plain_energies = plain,
          .row_energies = squared_distances(z, centre)};
}

const bool has_shrunk = estimator_registry().add({.name = "shrunk",
                                                  .estimate = shrunk,
                                                  .shrinks_eigenvalues = true,
                                                  .review_columns = warn_of_still_columns,
                                                  .options = {"epsilon"}});

}  // namespace
}  // namespace gramian::detail
