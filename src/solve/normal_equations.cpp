#include "solve/normal_equations.hpp"

#include <cmath>

#include "linalg/linalg.hpp"

namespace gramian::detail {

namespace {

// Past this ratio between the sizes of columns, the usual decomposition starts to lose the small ones.
constexpr double kGradedRatio = 1e6;
constexpr Index kMostGradedColumns = 1000;  // Jacobi's rotations take seconds there

// Rounding errs in each column by a share of that column's own size, its mean included. So a direction is
// noise only if it is small beside the columns that it is made of. Nothing if the columns are alike in size.
std::optional<NormalEquations> decompose_graded(const Moments& moments, Index rank) {
  if (moments.root.size() == 0 || rank > std::min(moments.root.rows(), kMostGradedColumns) || rank < 2) {
    return std::nullopt;
  }
  const Index targets = moments.mean.size() - rank;
  const Vector spreads = moments.root.leftCols(rank).colwise().norm();
  const Vector sizes = spreads + moments.mean.head(rank).cwiseAbs();
  const double rounding = 1e-15 * std::sqrt(static_cast<double>(rank));
  const double least =
      (spreads.array() > rounding * sizes.array()).select(spreads, sizes.maxCoeff()).minCoeff();
  if (sizes.maxCoeff() <= kGradedRatio * least) return std::nullopt;

  const linalg::Svd svd = linalg::graded_svd(moments.root.topLeftCorner(rank, rank));
  const Vector noises = rounding * (sizes.asDiagonal() * svd.right).colwise().norm();
  const RowList kept = rows_with_weight(svd.values - noises);
  const Vector roots = svd.values(kept);
  const Matrix left = svd.left(Eigen::indexing::all, kept);
  return NormalEquations{
      roots.cwiseAbs2(),
      svd.right(Eigen::indexing::all, kept),
      moments.mean.head(rank),
      roots.asDiagonal() * linalg::transpose_times(left, moments.root.topRightCorner(rank, targets)),
      moments.mean.tail(targets),
      moments.second.bottomRightCorner(targets, targets).diagonal()};
}

}  // namespace

NormalEquations decompose(const Moments& moments, Index rank) {
  if (auto graded = decompose_graded(moments, rank)) return std::move(*graded);
  Context::begin_stage("eigendecomposition");
  const Index targets = moments.mean.size() - rank;
  Spectrum pairs;
  Matrix cross;
  if (moments.root.size() > 0 && rank > 0) {
    const Index rows = std::min(rank, moments.root.rows());
    const linalg::Svd svd = linalg::thin_svd(moments.root.topLeftCorner(rows, rank));
    pairs = {svd.values.cwiseAbs2(), svd.right};
    cross = svd.values.asDiagonal() *
            linalg::transpose_times(svd.left, moments.root.topRightCorner(rows, targets));
  } else {
    pairs = linalg::symmetric_eigen(moments.second.topLeftCorner(rank, rank));
    cross = linalg::transpose_times(pairs.vectors, moments.second.topRightCorner(rank, targets));
  }
  const Index positive = (pairs.values.array() > moments.noise).count();
  return {pairs.values.head(positive), pairs.vectors.leftCols(positive),
          moments.mean.head(rank),     cross.topRows(positive),
          moments.mean.tail(targets),  moments.second.bottomRightCorner(targets, targets).diagonal()};
}

Vector deviances(const NormalEquations& equations, Index target, const Vector& regularization, double count,
                 bool intercept) {
  const double energy = equations.y_energy(target);
  const Vector explained = equations.explained(target);
  const double unexplained = equations.unexplained(target);
  return regularization.unaryExpr([&](double strength) {
    const Eigen::ArrayXd ratios = equations.values / std::max(strength, 1e-100 * equations.largest());
    const double left =
        std::max(unexplained + (explained.array() / (1 + ratios)).sum(), 1e-14 * energy + 1e-300);
    return (count - (intercept ? 1 : 0)) * std::log(left) + (1 + ratios).log().sum();
  });
}

Vector regularization_grid(const NormalEquations& equations) {
  const double smallest = equations.values.size() > 0 ? equations.values.minCoeff() : 1;
  const double decades = std::clamp(std::log10(equations.largest() / smallest) + 3, 8.0, 80.0) + 2;
  Vector grid(static_cast<Index>(4 * decades + 1e-6) + 1);
  for (Index j = 0; j < grid.size(); ++j) {
    grid(j) = equations.largest() * std::pow(10, 2 - static_cast<double>(j) / 4);
  }
  return grid;
}

}  // namespace gramian::detail
