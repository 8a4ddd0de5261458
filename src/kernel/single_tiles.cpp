#include "kernel/single_tiles.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantile.hpp"
#include "kernel/evaluate.hpp"
#include "kernel/traits.hpp"

namespace gramian::detail {
namespace {

constexpr double kSingleRadius = 12;  // in bandwidths, along any column
constexpr double kLargestSingle = 1e15;
constexpr Index kCentreRows = 500;

bool has_far_row(const SingleTiles::Packed& rows, Index first, Index count) {
  return std::any_of(rows.is_far.begin() + first, rows.is_far.begin() + first + count, std::identity());
}

}  // namespace

bool SingleTiles::serve(const Kernel& kernel) {
  if (learned_of(kernel) != nullptr) return true;
  return is_leaf(kernel) && traits_of(kernel).radial && leaf_of(kernel).definition.formula != nullptr;
}

SingleTiles::SingleTiles(Kernel kernel, const Rows& typical) : kernel_(std::move(kernel)) {
  if (learned_of(kernel_) != nullptr) return;
  const Leaf leaf = leaf_of(kernel_);
  formula_ = leaf.definition.formula(leaf.parameters);
  const Matrix some =
      typical(Eigen::seq(0, Eigen::indexing::last, typical.rows() / kCentreRows + 1), Eigen::indexing::all);
  centre_ = Vector::NullaryExpr(some.cols(),
                                [&](Index j) { return median(some.col(j), Vector::Ones(some.rows())); });
}

SingleTiles::Packed SingleTiles::pack(const Rows& x) const {
  const Eigen::Map<const RowMatrix, 0, Eigen::OuterStride<>> exact(x.data(), x.rows(), x.cols(),
                                                                   Eigen::OuterStride<>(x.outerStride()));
  std::vector<bool> is_far(x.rows());
  if (!formula_) return {exact, Panels<float>(x), std::move(is_far)};
  const double factor =
      formula_->pairing == simd::Pairing::l1_distance ? formula_->scale : std::sqrt(formula_->scale);
  const RowMatrix scaled =
      ((x.rowwise() - centre_.transpose()) * factor).cwiseMax(-kLargestSingle).cwiseMin(kLargestSingle);
  for (Index i = 0; i < x.rows(); ++i) is_far[i] = scaled.row(i).lpNorm<Eigen::Infinity>() > kSingleRadius;
  return {exact, Panels<float>(scaled), std::move(is_far)};
}

void SingleTiles::tile(const Packed& a, Index first_a, const Packed& b, Index first_b, Index side,
                       float* out) const {
  const Index rows = std::min(side, a.exact.rows() - first_a);
  const Index columns = std::min(side, b.exact.rows() - first_b);
  Eigen::Map<Eigen::MatrixXf> entries(out, side, side);
  if (rows < side || columns < side) entries.setZero();
  if (const Learned* learned = learned_of(kernel_)) {
    simd::learned_tile(formula_of(*learned), a.panels.rows(first_a, rows), b.panels.rows(first_b, columns),
                       out, side);
  } else if (has_far_row(a, first_a, rows) && has_far_row(b, first_b, columns)) {
    Matrix exact(rows, columns);
    evaluate_kernel(kernel_, a.exact.middleRows(first_a, rows), b.exact.middleRows(first_b, columns), exact);
    // What is too small to matter must not become subnormal, and slow.
    entries.topLeftCorner(rows, columns) = (exact.array() + 1e-18).cast<float>();
  } else {
    simd::single_tile(formula_.value().pairing, formula_.value().profile, a.panels.rows(first_a, rows),
                      b.panels.rows(first_b, columns), a.exact.cols(), out, side);
  }
}

}  // namespace gramian::detail
