#include "features/patches.hpp"

#include <map>
#include <set>

#include "kernel/evaluate.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

constexpr Index kSearchedPoints = 4096;  // evenly spaced, so that a far row costs no more as the points grow

// The rows' own places, but for those that lie beyond their patch's points by over half of their widest
// spread.
RowMatrix routed_places(const Patches& patches, const Rows& inputs) {
  const Index numeric = patches.places.numeric;
  RowMatrix places = patches.places.of(inputs);
  RowList far;
  for (Index i = 0; i < places.rows() && numeric > 0; ++i) {
    const Index patch = patches.tree.leaf_of(places.row(i).data());
    const auto low = patches.lowest.row(patch);
    const auto high = patches.highest.row(patch);
    const double beyond = (low - places.row(i)).cwiseMax(places.row(i) - high).head(numeric).maxCoeff();
    if (beyond > (high - low).maxCoeff() / 2) far.push_back(i);
  }
  if (far.empty() || patches.points.rows() == 0) return places;
  const Index step = (patches.points.rows() - 1) / kSearchedPoints + 1;
  const RowMatrix some = patches.points(Eigen::seq(0, Eigen::indexing::last, step), Eigen::indexing::all);
  Matrix values(some.rows(), std::ssize(far));
  evaluate_kernel(patches.kernel, some, RowMatrix(inputs(far, Eigen::indexing::all)), values);
  const Vector energies = kernel_diagonal(patches.kernel, some);
  for (Index k = 0, nearest = 0; k < values.cols(); ++k) {
    (energies - 2 * values.col(k)).minCoeff(&nearest);
    places.row(far[k]) = patches.places.of(some.middleRows(nearest, 1));
  }
  return places;
}

}  // namespace

Patches Patches::whole(RowMatrix points) {
  const Index count = points.rows();
  const Index width = points.cols();
  return {{Vector::Ones(width), width},
          {},
          std::move(points),
          Vector::NullaryExpr(count, [](Index i) { return static_cast<double>(i); }),
          Vector::Constant(1, static_cast<double>(count))};
}

void Patches::survey(const Kernel& of_points) {
  kernel = of_points;
  places.numeric = places_under(kernel, points.cols()).numeric;
  levels.clear();
  for (Index j = places.numeric; j < points.cols(); ++j) {
    const std::set<double> codes(points.col(j).begin(), points.col(j).end());
    levels.emplace_back(codes.begin(), codes.end());
  }
  lowest.setConstant(count(), points.cols(), HUGE_VAL);
  highest = -lowest;
  const Partition parts(points.rows(), 4096);
  for (Index p = 0; p < parts.count(); ++p) {
    const RowMatrix block = places.of(points.middleRows(parts[p].begin, parts[p].size));
    for (const auto place : block.rowwise()) {
      const Index patch = tree.leaf_of(place.data());
      lowest.row(patch) = lowest.row(patch).cwiseMin(place);
      highest.row(patch) = highest.row(patch).cwiseMax(place);
    }
    Context::poll();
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

Index Patches::patch_of(const Rows& input) const { return tree.leaf_of(routed_places(*this, input).data()); }

Matrix Patches::times(const Rows& inputs, const Matrix& coefficients) const {
  constexpr Index kMembersAtOnce = 512;
  const RowMatrix routed = routed_places(*this, inputs);
  std::map<Index, std::pair<RowList, std::vector<double>>> rows_in;
  for (Index i = 0; i < inputs.rows(); ++i) {
    Vector known = routed.row(i);
    for (Index j = places.numeric; j < inputs.cols(); ++j) {
      if (!std::ranges::binary_search(levels[j - places.numeric], inputs(i, j))) known(j) = std::nan("");
    }
    tree.for_leaves_of(known.data(), routed.row(i).data(), [&](Index patch, double share) {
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
      evaluate_kernel(kernel, points_at({all.begin + at, values.rows()}), own, values);
      linalg::multiply_into(sums, values, linalg::Op::transposed,
                            coefficients.middleRows(first + 1 + at, values.rows()), linalg::Op::plain, 1, 1);
    }
    for (Index k = 0; k < own.rows(); ++k) product.row(rows[k]) += shares[k] * sums.row(k);
  }
  return product;
}

}  // namespace gramian::detail
