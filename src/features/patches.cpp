#include "features/patches.hpp"

#include <map>
#include <set>

#include "data/rows.hpp"
#include "kernel/learned.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {

Patches Patches::whole(RowMatrix points) {
  const Index count = points.rows();
  const Index width = points.cols();
  return {Vector::Ones(width),
          {},
          std::move(points),
          Vector::NullaryExpr(count, [](Index i) { return static_cast<double>(i); }),
          Vector::Constant(1, static_cast<double>(count))};
}

void Patches::find_levels(const Learned& kernel) {
  levels.clear();
  for (Index j = kernel.numeric; j < points.cols(); ++j) {
    const std::set<double> codes(points.col(j).begin(), points.col(j).end());
    levels.emplace_back(codes.begin(), codes.end());
  }
}

Range Patches::members_of(Index patch) const {
  const Index begin = patch > 0 ? static_cast<Index>(ends(patch - 1)) : 0;
  return {begin, static_cast<Index>(ends(patch)) - begin};
}

RowMatrix Patches::points_at(Range of_members) const {
  RowMatrix taken(of_members.size, points.cols());
  for (Index k = 0; k < of_members.size; ++k) {
    taken.row(k) = points.row(static_cast<Index>(members(of_members.begin + k)));
  }
  return taken;
}

RowList Patches::patch_of_each(const Learned& kernel, const Rows& inputs) const {
  const RowMatrix places = places_of(kernel, scales, inputs);
  RowList found(places.rows());
  for (Index i = 0; i < places.rows(); ++i) found[i] = tree.leaf_of(places.row(i).data());
  return found;
}

Matrix Patches::times(const Learned& kernel, const Rows& inputs, const Matrix& coefficients) const {
  constexpr Index kMembersAtOnce = 512;
  const RowMatrix places = places_of(kernel, scales, inputs);
  std::map<Index, std::pair<RowList, std::vector<double>>> rows_in;
  for (Index i = 0; i < inputs.rows(); ++i) {
    Vector known = places.row(i);
    for (Index j = kernel.numeric; j < inputs.cols(); ++j) {
      if (!std::ranges::binary_search(levels[j - kernel.numeric], inputs(i, j))) known(j) = std::nan("");
    }
    tree.for_leaves_of(known.data(), places.row(i).data(), [&](Index patch, double share) {
      rows_in[patch].first.push_back(i);
      rows_in[patch].second.push_back(share);
    });
  }
  Matrix product = Matrix::Zero(inputs.rows(), coefficients.cols());
  for (const auto& [patch, entries] : rows_in) {
    const auto& [rows, shares] = entries;
    const RowMatrix own = inputs(rows, Eigen::indexing::all);
    const Range all = members_of(patch);
    const Index first = constant_feature(patch);
    Matrix sums = coefficients.row(first).replicate(own.rows(), 1);
    for (Index at = 0; at < all.size; at += kMembersAtOnce) {
      Matrix values(std::min(kMembersAtOnce, all.size - at), own.rows());
      evaluate_learned(kernel, points_at({all.begin + at, values.rows()}), own, values);
      linalg::multiply_into(sums, values, linalg::Op::transposed,
                            coefficients.middleRows(first + 1 + at, values.rows()), linalg::Op::plain, 1, 1);
    }
    for (Index k = 0; k < own.rows(); ++k) product.row(rows[k]) += shares[k] * sums.row(k);
  }
  return product;
}

}  // namespace gramian::detail
