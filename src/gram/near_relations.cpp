#include "gram/near_relations.hpp"

#include <cmath>

#include "gram/moments.hpp"
#include "linalg/leading.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

constexpr double kLeastOwnShare = 1e-6;
constexpr double kTiedVariance = 0.02;  // t

}  // namespace

Vector own_variances(const Matrix& scatter) {
  Matrix correlations = with_variances(scatter, Vector::Ones(scatter.rows()));
  Vector shared = Vector::Zero(scatter.rows());
  if (const double live = correlations.trace(); live > 1.5) {
    const Spectrum factor = linalg::leading_eigenpairs(correlations, 1, 1e-10);
    shared = (factor.values(0) - 1) * live / (live - 1) * factor.vectors.cwiseAbs2();
  }
  correlations.diagonal().setZero();
  shared = shared.cwiseMax(correlations.cwiseAbs().rowwise().maxCoeff());
  return scatter.diagonal().array() * (1 - shared.array()).max(kLeastOwnShare);
}

Matrix with_variances(const Matrix& shape, const Vector& variances) {
  const Vector factors =
      variances.cwiseSqrt().cwiseProduct(inverse_where_positive(shape.diagonal()).cwiseSqrt());
  Matrix matrix = factors.asDiagonal() * shape * factors.asDiagonal();
  linalg::mirror_lower(matrix);
  return matrix;
}

Matrix towards_variances(const Matrix& shape, const Vector& variances) {
  const Eigen::ArrayXd live = (shape.diagonal().array() > 0 && variances.array() > 0).cast<double>();
  const Eigen::ArrayXd factors =
      (live > 0).select((variances.array() / shape.diagonal().array()).sqrt(), 1.0);
  if (live.sum() < 2) return with_variances(shape, variances);
  const double common = std::exp(factors.log().sum() / live.sum());
  const Vector changes = live * (factors / common - 1);

  const Matrix correlations = with_variances(shape, live.matrix());
  Matrix inverse = correlations;
  inverse.diagonal().array() += kTiedVariance;
  if (!linalg::invert_in_place(inverse)) return with_variances(shape, variances);
  Matrix map = -kTiedVariance * inverse * changes.asDiagonal();
  map.diagonal().array() += 1 + changes.array();
  const Vector units = common * live * shape.diagonal().array().max(0).sqrt();
  Matrix moved = units.asDiagonal() * linalg::times_transpose(linalg::times(map, correlations), map) *
                 units.asDiagonal();
  linalg::mirror_lower(moved);
  return moved;
}

}  // namespace gramian::detail
