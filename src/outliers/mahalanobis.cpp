#include "outliers/mahalanobis.hpp"

#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

Matrix in_ridge_units(const Mahalanobis& law, const Columns& z) {
  return (z.rowwise() - law.centre.transpose()) * law.ridge.cwiseInverse().asDiagonal();
}

}  // namespace

Vector Mahalanobis::squares(const Columns& z) const {
  Matrix y = in_ridge_units(*this, z);
  Matrix along = linalg::times(y, axes);
  y = y.cwiseAbs2();
  along = along.cwiseAbs2();
  return (linalg::times(y, Vector::Ones(y.cols())) - linalg::times(along, gains)).cwiseMax(0);
}

Vector Mahalanobis::mean_squares(const Columns& z) const {
  const Vector eigenvalues = gains.array() / (1 - gains.array()).max(1e-16);
  const Vector variances =
      (1 + linalg::times(axes.cwiseAbs2(), eigenvalues).array()) * ridge.array().square();
  Vector sums = Vector::Zero(z.rows());
  for (Index j = 0; j < z.cols(); ++j) {
    sums.array() += (z.col(j).array() - centre(j)).square() * (1 / variances(j));
  }
  return sums / static_cast<double>(std::max<Index>(z.cols(), 1));
}

Matrix Mahalanobis::parts(const Columns& z, const RowList& columns, Index width) const {
  const Matrix y = in_ridge_units(*this, z);
  const Matrix pulls = y - linalg::times_transpose(linalg::times(y, axes) * gains.asDiagonal(), axes);
  std::vector<RowList> features(width);
  for (Index k = 0; k < y.cols(); ++k) features[columns[k]].push_back(k);
  Matrix falls = Matrix::Zero(y.rows(), width);
  for (Index j = 0; j < width; ++j) {
    if (features[j].empty()) continue;
    const Matrix own = take(axes, features[j]);
    Matrix stiffness = -linalg::times_transpose(own * gains.asDiagonal(), own);
    stiffness.diagonal().array() += 1;
    const Spectrum pairs = linalg::symmetric_eigen(stiffness);
    const Matrix along = linalg::times(Matrix(pulls(Eigen::indexing::all, features[j])), pairs.vectors);
    falls.col(j) = linalg::times(along.cwiseAbs2(), pairs.values.cwiseMax(1e-12).cwiseInverse());
  }
  return falls;
}

Mahalanobis fit_mahalanobis(const Columns& z, const Vector& weights, Vector ridge) {
  const Vector shares = weights / weights.sum();
  Mahalanobis law{linalg::transpose_times(z, shares), std::move(ridge), {}, {}, shares};
  if (z.cols() == 0) return law;
  Spectrum gram = linalg::scatter_eigen(shares.cwiseSqrt().asDiagonal() * in_ridge_units(law, z));
  law.axes = std::move(gram.vectors);
  law.gains = 1 - 1 / (1 + gram.values.array().max(0));
  return law;
}

}  // namespace gramian::detail
