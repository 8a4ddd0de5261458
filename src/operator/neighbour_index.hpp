// Exact nearest neighbours in Euclidean distance, by a k-d tree with large leaves.
//
// A block of points meets a leaf in one matrix product. Leaves are taken in order of the distance between the
// two bounding boxes, until none can hold a nearer row, and each meets only the points that it may serve.
// With few columns that skips most of them; with many it is a brute-force search at the speed of the product.
// Ties go to the lower row number.
#pragma once

#include <functional>
#include <vector>

#include "data/kd_tree.hpp"

namespace gramian::detail {

class NeighbourIndex {
 public:
  struct Match {
    double squared_distance;
    Index row;

    auto operator<=>(const Match&) const = default;  // NOLINT(modernize-use-nullptr)
  };
  using Matches = std::vector<Match>;  // the nearest first

  static constexpr Index kLeafRows = 256;

  explicit NeighbourIndex(const Columns& points, Index leaf_rows = kLeafRows);

  [[nodiscard]] const KdTree& tree() const { return tree_; }
  [[nodiscard]] Index leaves() const { return std::ssize(leaves_); }
  [[nodiscard]] const RowList& rows_of(Index leaf) const { return leaves_[leaf].rows; }

  // Calls visit(its number, its `count` nearest rows) for each of any number of points, on all threads.
  void for_nearest(const Columns& points, Index count,
                   const std::function<void(Index, Matches&)>& visit) const;

  // The next two run on the calling thread. The `count` rows nearest to each of a block of points:
  [[nodiscard]] std::vector<Matches> nearest(const Columns& points, Index count) const;
  // Of the rows of the leaves that it `admits`, the `count` that come nearest to any of this leaf's.
  using LeafFilter = std::function<bool(Index leaf)>;
  [[nodiscard]] Matches nearest_to(Index leaf, Index count, const LeafFilter& admits) const;

 private:
  struct Leaf {
    RowList rows;
    Matrix points;
    Eigen::ArrayXd lowest;
    Eigen::ArrayXd highest;
  };
  // Returns the squared distance beyond which it wants no more.
  using Visit = std::function<double(const Leaf&)>;

  void search(const Columns& points, const LeafFilter& admits, const Visit& visit) const;

  KdTree tree_;
  std::vector<Leaf> leaves_;
};

}  // namespace gramian::detail
