#include "robust/centre.hpp"

#include <cmath>

#include "core/quantile.hpp"
#include "gram/moments.hpp"
#include "linalg/linalg.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {
namespace {

// In the units of the weights.
double clipped_weight(const Sample& sample) {
  return std::min(centring::kClipped, sample.count() / 4) * sample.total_weight() / sample.count();
}

}  // namespace

// Approached from above: each step clips the squares that the last level left outside.
double clipping_level(const Sample& sample, const Vector& squares, const Vector& weights, double clipped) {
  double level = sample.sum((weights.array() > 0).select(weights.cwiseProduct(squares), 0.0).sum()) / clipped;
  for (double last = std::numeric_limits<double>::infinity(); level < last;) {
    const auto inside = squares.array() <= level;
    const double energy = sample.sum(inside.select(weights.cwiseProduct(squares), 0.0).sum());
    const double left = clipped - sample.sum(inside.select(0.0, weights).sum());
    last = level;
    if (left > 0) level = energy / left;
  }
  return level;
}

Vector over_median(const Sample& sample, const Vector& values, const Vector& weights) {
  const double usual = positive_median(sample.on_pilot(values), sample.on_pilot(weights));
  return (weights.array() > 0).select(values / (usual > 0 ? usual : 1), 0.0);
}

// Measured from the heaviest row, so that equal rows give exactly that row.
Vector weighted_mean(const Matrix& z, const Vector& weights) {
  Index heaviest = 0;
  weights.maxCoeff(&heaviest);
  Vector mean = z.row(heaviest);
  for (Index j = 0; j < z.cols(); ++j) {
    mean(j) += ((z.col(j).array() - mean(j)) * weights.array()).sum() / weights.sum();
  }
  return mean;
}

Vector median_centre(const Matrix& z, const Vector& weights, double share_inside) {
  Vector centre(z.cols());
  for (Index j = 0; j < z.cols(); ++j) centre(j) = z.col(j).dot(weights) / weights.sum();
  // Huge rows have dragged it so far that every distance would overflow.
  if (!(centre.squaredNorm() < 1e280)) {
    for (Index j = 0; j < z.cols(); ++j) centre(j) = median(z.col(j), weights);
  }
  for (int step = 0; step < centring::kMostSteps; ++step) {
    Vector distances = Vector::Zero(z.rows());
    for (Index j = 0; j < z.cols(); ++j) distances.array() += (z.col(j).array() - centre(j)).square();
    distances = distances.cwiseSqrt();
    const double middle = median(distances, weights);
    const double radius = quantile(distances, weights, share_inside);
    Index nearest = 0;
    (weights.array() > 0).select(distances, distances.maxCoeff()).minCoeff(&nearest);
    if (middle <= distances(nearest) * (1 + 1e-9)) {  // most rows may be equal: if so, land on them exactly
      double equal = 0;
      for (Index i = 0; i < z.rows(); ++i) equal += z.row(i) == z.row(nearest) ? weights(i) : 0;
      if (equal > weights.sum() / 2) return z.row(nearest);
    }
    if (!(radius > 0)) break;
    const Vector last = centre;
    centre = weighted_mean(z, weights.array() * radius / distances.array().max(radius));
    if ((centre - last).stableNorm() <= 1e-5 * middle) break;
    Context::poll();
  }
  return centre;
}

Vector robust_mean(const Coordinates& z, const Vector& weights, Vector plain_mean) {
  const Sample& sample = z.sample();
  const double total = sample.sum(weights.sum());
  const double clipped = clipped_weight(sample);
  Vector centre = std::move(plain_mean);
  for (int step = 0; step < centring::kMostSteps; ++step) {
    const Vector squares = squared_distances(z, centre);
    const double level = clipping_level(sample, squares, weights, clipped);
    if (!(level > 0)) break;
    const Vector pulled = weights.array() * (level / squares.array().max(level)).sqrt();
    const Vector move = z.sum_blocks(z.rank(), 1, [&](Range r, const Columns& block, Matrix& sum) {
      sum += linalg::transpose_times(block.rowwise() - centre.transpose(), pulled.segment(r.begin, r.size));
    }) / sample.sum(pulled.sum());
    centre += move;
    // level * clipped / total is the clipped variance, so this is a ten-thousandth of the spread.
    if (move.squaredNorm() <= 1e-8 * level * clipped / total + 1e-30 * centre.squaredNorm()) break;
  }
  return centre;
}

// The clipped variance is level * clipped / total.
bool means_agree(const Coordinates& z, const Vector& weights, const Vector& mean,
                 const Vector& clipped_mean) {
  const Sample& sample = z.sample();
  const double total = sample.sum(weights.sum());
  const double clipped = clipped_weight(sample);
  const double level = clipping_level(sample, squared_distances(z, clipped_mean), weights, clipped);
  const double count = sample.count() * total / sample.total_weight();
  return (mean - clipped_mean).squaredNorm() <= level * clipped / total / count;
}

Vector clipped_energies(const Coordinates& w, const Vector& weights, const Vector& plain) {
  const Sample& sample = w.sample();
  if (sample.count() < kFewestRobustRows) return plain;
  const Vector shares = weights / sample.sum(weights.sum());
  const Vector per_energy = inverse_where_positive(plain);
  const auto mean_of = [&](const auto& transform) -> Vector {
    return w.sum_blocks(w.rank(), 1, [&](Range r, const Columns& block, Matrix& total) {
      const auto own = shares.segment(r.begin, r.size);
      total += linalg::transpose_times(
          transform(relative_squares(block, Vector::Zero(w.rank()), per_energy, own)), own);
    });
  };
  const Vector levels =
      (mean_of([](const Matrix& q) -> Matrix { return q.cwiseAbs2(); }) * sample.count() / kClippedRows)
          .cwiseSqrt();
  return plain.cwiseProduct(mean_of(
      [&](const Matrix& q) -> Matrix { return q.cwiseMin(levels.transpose().replicate(q.rows(), 1)); }));
}

}  // namespace gramian::detail
