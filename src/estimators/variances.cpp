#include "estimators/variances.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "gram/nonlinear_shrinkage.hpp"
#include "linalg/linalg.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {

RowClipping clip_rows(const Coordinates& z, const Vector& centre, const Vector& plain_energies,
                      const Vector& shares, double n) {
  const Vector per_energy = inverse_where_positive(plain_energies);
  Vector norms(z.sample().rows());
  const Vector kurtosis = z.sum_blocks(z.rank(), 1, [&](Range r, const Columns& block, Matrix& total) {
    const Matrix squares = relative_squares(block, centre, per_energy, shares.segment(r.begin, r.size));
    norms.segment(r.begin, r.size) = squares.rowwise().sum();
    total += linalg::transpose_times(squares.cwiseAbs2(), shares.segment(r.begin, r.size));
  });
  const double level = std::sqrt(z.sample().sum(shares.dot(norms.cwiseAbs2())) * n / kClippedRows);
  if (!(level > 0) || n < kFewestRobustRows) return {};
  return {norms, level / norms.array().max(level), (kurtosis.array() - 1).max(0) / n};
}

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

Matrix with_variances(const Matrix& shape, const Vector& variances) {
  const Vector factors =
      variances.cwiseSqrt().cwiseProduct(inverse_where_positive(shape.diagonal()).cwiseSqrt());
  Matrix matrix = factors.asDiagonal() * shape * factors.asDiagonal();
  linalg::mirror_lower(matrix);
  return matrix;
}

void warn_of_constant_columns(const Coordinates& /*z*/, const Vector& /*weights*/,
                              const EstimatorSettings& /*settings*/, const Estimate& estimate,
                              Diagnostics& diagnostics) {
  constexpr std::size_t kMostNamed = 10;
  RowList constant = rows_with_weight((estimate.moments.second.diagonal().array() == 0).cast<double>());
  const bool has_more = constant.size() > kMostNamed;
  if (has_more) constant.resize(kMostNamed);
  for (Index& column : constant) ++column;
  if (constant.empty()) return;
  diagnostics.warn(Warning::Kind::data,
                   "the variance is 0 in column {}{}, so the matrix is singular, and a minimum-variance "
                   "portfolio would hold nothing else; leave out a constant column, or mark the rows of a "
                   "trading halt as missing",
                   fmt::format("{}", fmt::join(constant, ", ")), has_more ? " and more" : "");
}

void shrink_correlations(Matrix& covariance, const SampleSize& size, Diagnostics& diagnostics) {
  const RowList varying = rows_with_weight(inverse_where_positive(covariance.diagonal()));
  if (varying.size() < 2 || size.effective() < 2) return;
  const Matrix part = covariance(varying, varying);
  Matrix correlations = with_variances(part, Vector::Ones(part.rows()));
  diagnostics.estimate.shrinkage = shrink_nonlinearly(correlations, size);
  covariance(varying, varying) = with_variances(correlations, part.diagonal());
}

}  // namespace gramian::detail
