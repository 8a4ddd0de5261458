#include "gram/clipped.hpp"

#include <cmath>

#include "gram/screen.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

Vector inverse_where_positive(const Vector& values) {
  return (values.array() > 1e-300).select(values.cwiseInverse(), 0.0);
}

// The squares of a block's columns in units of their energies; 0 in rows without weight, however large.
Matrix relative_squares(const Columns& block, const Vector& centre, const Vector& per_energy,
                        const Values& weights) {
  Matrix squares(block.rows(), block.cols());
  for (Index j = 0; j < block.cols(); ++j) {
    squares.col(j) =
        (weights.array() > 0).select((block.col(j).array() - centre(j)).square() * per_energy(j), 0.0);
  }
  return squares;
}

// Each variance moves towards their mean by its own noise, and by three standard errors at most, which
// leaves columns in different units alone.
Vector shrunk_variances(const Vector& variances, const Vector& relative_noise) {
  const Vector live = (variances.array() > 0).cast<double>();
  const double mean = variances.sum() / live.sum();
  const Eigen::ArrayXd v = variances / mean;
  const Eigen::ArrayXd noise = relative_noise.array().max(1e-300);
  const double spread =
      std::max((((v - 1).square() - noise * v.square()) * live.array()).sum() / live.sum(), 0.0);
  const Eigen::ArrayXd pull = noise * v / (noise * v + spread + 1e-300);
  const Eigen::ArrayXd limit = (3 * noise.sqrt()).exp();
  return mean * (v + pull * (1 - v)).max(v / limit).min(v * limit);
}

}  // namespace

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

ClippedGram clipped_gram(const Coordinates& z, const Vector& weights, const Vector& centre,
                         const Vector& plain, bool shrink) {
  const Sample& sample = z.sample();
  const Index k = z.rank();
  const double n = sample.count() * sample.sum(weights.sum()) / sample.total_weight();
  const Vector shares = weights / sample.sum(weights.sum());
  const Vector per_energy = inverse_where_positive(plain);

  Vector norms(sample.rows());
  const Vector kurtosis = z.sum_blocks(k, 1, [&](Range r, const Columns& block, Matrix& total) {
    const Matrix squares = relative_squares(block, centre, per_energy, shares.segment(r.begin, r.size));
    norms.segment(r.begin, r.size) = squares.rowwise().sum();
    total += linalg::transpose_times(squares.cwiseAbs2(), shares.segment(r.begin, r.size));
  });
  const double level = std::sqrt(sample.sum(shares.dot(norms.cwiseAbs2())) * n / kClippedRows);
  const bool has_tails = level > 0 && n >= kFewestRobustRows;
  ClippedGram result;
  result.row_weights = has_tails ? Vector(level / norms.array().max(level)) : Vector::Ones(sample.rows());
  const Vector clipped_shares = shares.cwiseProduct(result.row_weights);
  result.matrix = z.gram(clipped_shares, Matrix(), centre);
  if (!shrink || !has_tails) return result;

  // Correlations go towards 0 by Ledoit and Wolf's rule, noise / (signal + noise).
  const Vector variances = (per_energy.array() > 0).select(result.matrix.diagonal(), 0.0);
  const Vector per_variance = inverse_where_positive(variances);
  Matrix correlations =
      per_variance.cwiseSqrt().asDiagonal() * result.matrix * per_variance.cwiseSqrt().asDiagonal();
  correlations.diagonal().setZero();
  const double signal = correlations.squaredNorm();
  const double products = z.sum_blocks(1, 1, [&](Range r, const Columns& block, Matrix& total) {
    const Matrix squares = relative_squares(block, centre, per_variance, shares.segment(r.begin, r.size));
    const Vector cross = squares.rowwise().sum().cwiseAbs2() - squares.rowwise().squaredNorm();
    total(0) += cross.dot(
        clipped_shares.segment(r.begin, r.size).cwiseProduct(result.row_weights.segment(r.begin, r.size)));
  })(0);
  result.shrinkage = signal > 1e-12 ? std::clamp((products - signal) / n / signal, 0.0, 1.0) : 0;
  correlations *= 1 - result.shrinkage;
  correlations.diagonal().setOnes();
  const Vector deviations = shrunk_variances(variances, (kurtosis.array() - 1).max(0) / n).cwiseSqrt();
  result.matrix = deviations.asDiagonal() * correlations * deviations.asDiagonal();
  linalg::mirror_lower(result.matrix);
  return result;
}

}  // namespace gramian::detail
