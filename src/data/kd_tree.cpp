#include "data/kd_tree.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "core/context.hpp"
#include "core/parse.hpp"

namespace gramian::detail {
namespace {

struct Subtree {
  Index split;
  Index first_leaf;
  Index leaves;
};

Subtree whole(const KdTree& tree) { return {0, 0, tree.leaves()}; }

Subtree child_of(const KdTree& tree, const Subtree& at, bool is_left) {
  const auto on_left = static_cast<Index>(tree.splits(at.split, 2));
  return is_left ? Subtree{at.split + 1, at.first_leaf, on_left}
                 : Subtree{at.split + on_left, at.first_leaf + on_left, at.leaves - on_left};
}

double beyond_threshold(const KdTree& tree, const Subtree& at, const double* point) {
  return point[static_cast<Index>(tree.splits(at.split, 0))] - tree.splits(at.split, 1);
}

void visit_near(const KdTree& tree, Subtree at, const double* point, double distance, double reach,
                const std::function<void(Index, double)>& visit) {
  while (at.leaves > 1) {
    const double beyond = beyond_threshold(tree, at, point);
    if (std::abs(beyond) <= reach) {
      visit_near(tree, child_of(tree, at, beyond > 0), point, std::max(distance, std::abs(beyond)), reach,
                 visit);
    }
    at = child_of(tree, at, beyond <= 0);
  }
  visit(at.first_leaf, distance);
}

void visit_shares(const KdTree& tree, Subtree at, const double* point, const double* guess, double share,
                  const std::function<void(Index, double)>& visit) {
  constexpr double kLeastDividedShare = 0.2;  // so a point has about eight leaves at most
  while (at.leaves > 1) {
    if (std::isnan(beyond_threshold(tree, at, point)) && share > kLeastDividedShare) {
      const Subtree left = child_of(tree, at, true);
      const double on_left = share * static_cast<double>(left.leaves) / static_cast<double>(at.leaves);
      visit_shares(tree, left, point, guess, on_left, visit);
      share -= on_left;
      at = child_of(tree, at, false);
    } else {
      at = child_of(tree, at, beyond_threshold(tree, at, guess) <= 0);
    }
  }
  visit(at.first_leaf, share);
}

// Returns the leaves that it has written the splits of.
Index graft(const KdTree& tree, const Subtree& at, const std::vector<KdTree>& subtrees,
            std::vector<double>& splits) {
  if (at.leaves == 1) {
    const RowMatrix& own = subtrees[at.first_leaf].splits;
    splits.insert(splits.end(), own.data(), own.data() + own.size());
    return own.rows() + 1;
  }
  splits.insert(splits.end(), {tree.splits(at.split, 0), tree.splits(at.split, 1), 0});
  const std::size_t count_at = splits.size() - 1;
  const Index on_left = graft(tree, child_of(tree, at, true), subtrees, splits);
  splits[count_at] = static_cast<double>(on_left);
  return on_left + graft(tree, child_of(tree, at, false), subtrees, splits);
}

KdTree tree_of(const std::vector<double>& splits) {
  return {Eigen::Map<const RowMatrix>(splits.data(), std::ssize(splits) / 3, 3)};
}

Eigen::ArrayXd values_at(const Columns& points, std::span<const Index> rows, Index column) {
  return Eigen::ArrayXd::NullaryExpr(std::ssize(rows), [&](Index i) { return points(rows[i], column); });
}

// By the mean deviation, so that a few far rows do not choose it.
Index widest_column(const Columns& points, std::span<const Index> rows) {
  Vector spreads(points.cols());
  for (Index j = 0; j < points.cols(); ++j) {
    const Eigen::ArrayXd offsets = values_at(points, rows, j) - points(rows[0], j);
    spreads(j) = (offsets - offsets.mean()).abs().mean();
  }
  const double widest = (1 - 1e-6) * spreads.maxCoeff();  // the first, if only rounding parts them
  return std::ranges::find_if(spreads, [&](double each) { return !(each < widest); }) - spreads.begin();
}

// Between two different values, with about `wanted` of them below. Above any value, if all are equal.
double threshold_among(Eigen::ArrayXd values, Index wanted) {
  constexpr double kFar = std::numeric_limits<double>::infinity();
  std::nth_element(values.begin(), values.begin() + wanted, values.end());
  const double middle = values(wanted);
  const Index below = (values < middle).count();
  const Index above = (values > middle).count();
  if (below + above == 0) return std::numeric_limits<double>::max();
  const bool cuts_below = above == 0 || (below > 0 && wanted - below <= values.size() - above - wanted);
  const double low = cuts_below ? (values < middle).select(values, -kFar).maxCoeff() : middle;
  const double high = cuts_below ? middle : (values > middle).select(values, kFar).minCoeff();
  const double halfway = std::midpoint(low, high);
  return halfway < high ? halfway : low;
}

void split(const Columns& points, std::span<Index> rows, Index leaf_points, std::vector<double>& splits,
           std::vector<RowList>& leaves) {
  const Index count = std::ssize(rows);
  const Index parts = (count - leaf_points / 8 + leaf_points - 1) / leaf_points;
  if (parts <= 1 || points.cols() == 0) {
    leaves.emplace_back(rows.begin(), rows.end());
    return;
  }
  Context::poll();
  const Index wanted = count * (parts / 2) / parts;
  const Index column = widest_column(points, rows);
  const double threshold = threshold_among(values_at(points, rows, column), wanted);
  Index on_left = std::stable_partition(rows.begin(), rows.end(),
                                        [&](Index i) { return points(i, column) <= threshold; }) -
                  rows.begin();
  if (on_left == 0 || on_left == count) on_left = wanted;

  splits.insert(splits.end(), {static_cast<double>(column), threshold, 0});
  const std::size_t count_at = splits.size() - 1;
  const std::size_t before = leaves.size();
  split(points, rows.first(on_left), leaf_points, splits, leaves);
  splits[count_at] = static_cast<double>(leaves.size() - before);
  split(points, rows.subspan(on_left), leaf_points, splits, leaves);
}

}  // namespace

Index KdTree::leaf_of(const double* point) const {
  Subtree at = whole(*this);
  while (at.leaves > 1) at = child_of(*this, at, beyond_threshold(*this, at, point) <= 0);
  return at.first_leaf;
}

void KdTree::for_leaves_of(const double* point, const double* guess,
                           const std::function<void(Index, double)>& visit) const {
  visit_shares(*this, whole(*this), point, guess, 1, visit);
}

void KdTree::for_leaves_near(const double* point, double reach,
                             const std::function<void(Index, double)>& visit) const {
  visit_near(*this, whole(*this), point, 0, reach, visit);
}

KdTree KdTree::grafted(const std::vector<KdTree>& subtrees) const {
  std::vector<double> all;
  graft(*this, whole(*this), subtrees, all);
  return tree_of(all);
}

bool KdTree::is_sound(Index columns) const {
  if (splits.cols() != 3 || !splits.allFinite()) return false;
  for (std::vector<Subtree> open{whole(*this)}; !open.empty();) {
    const Subtree at = open.back();
    open.pop_back();
    if (at.leaves == 1) continue;
    if (!is_index(splits(at.split, 0), columns) || !is_index(splits(at.split, 2) - 1, at.leaves - 1)) {
      return false;
    }
    open.insert(open.end(), {child_of(*this, at, true), child_of(*this, at, false)});
  }
  return true;
}

KdPartition partition_points(const Columns& points, Index leaf_points) {
  RowList rows(points.rows());
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<double> splits;
  KdPartition found;
  split(points, rows, leaf_points, splits, found.leaves);
  found.tree = tree_of(splits);
  return found;
}

}  // namespace gramian::detail
