// A division of space into boxes, by thresholds on one column at a time. The leaves are numbered from left to
// right.
#pragma once

#include <functional>
#include <vector>

#include "core/sample.hpp"

namespace gramian::detail {

struct KdTree {
  // A row for each split, before those of its left subtree and then its right: the column, the largest value
  // that goes left, and the leaves on the left.
  RowMatrix splits = RowMatrix(0, 3);

  [[nodiscard]] Index leaves() const { return splits.rows() + 1; }
  [[nodiscard]] Index leaf_of(const double* point) const;
  // The same for a point that may lack some values. It goes both ways at the first few splits on those, and
  // then on as `guess` does. Calls visit(leaf, share), with shares that sum to 1.
  void for_leaves_of(const double* point, const double* guess,
                     const std::function<void(Index, double)>& visit) const;
  // Calls visit(leaf, distance) for each box within `reach` of the point, in the maximum norm.
  void for_leaves_near(const double* point, double reach,
                       const std::function<void(Index, double)>& visit) const;
  // With a tree in the place of each leaf.
  [[nodiscard]] KdTree grafted(const std::vector<KdTree>& subtrees) const;
  // Whether `splits` describes a tree on so many columns.
  [[nodiscard]] bool is_sound(Index columns) const;
};

struct KdPartition {
  KdTree tree;
  std::vector<RowList> leaves;  // the points in each
};

// Each split takes the column of the widest spread, and cuts as near to an even share as equal values allow.
// So that those cause no further split, a leaf may have an eighth more than `leaf_points`. Points that are
// equal in every column are parted all the same, and the whole of their box goes to the first of their
// leaves.
[[nodiscard]] KdPartition partition_points(const Columns& points, Index leaf_points);

}  // namespace gramian::detail
