// A local kernel with each row's own bandwidth, as a sparse operator.
//
// Row i gives its neighbour j the share p_ij, in proportion to r_i^2 - |x_i - x_j|^2, where r_i reaches its
// last neighbour. With w the rows' weights,
//
//     K_ij = sqrt(w_i w_j) (sqrt(p_ij p_ji) + (p_ij + p_ji) / 20)
//
// So a link counts most if both rows claim it, which a stray row between two clusters cannot bring about.
#pragma once

#include "operator/neighbour_index.hpp"

namespace gramian::detail {

// The p of one row's matches. They sum to 1.
[[nodiscard]] Vector neighbour_shares(const NeighbourIndex::Matches& matches);

// Each point's `count` nearest among the others.
[[nodiscard]] std::vector<NeighbourIndex::Matches> nearest_others(const NeighbourIndex& index,
                                                                  const Matrix& points, Index count);

class NeighbourGraph {
 public:
  NeighbourGraph(const std::vector<NeighbourIndex::Matches>& neighbours, const Vector& weights);

  [[nodiscard]] Index size() const { return degrees_.size(); }
  // The row sums of K, which sum to 1.
  [[nodiscard]] const Vector& degrees() const { return degrees_; }
  // The connected component of each node, counted from 0.
  [[nodiscard]] RowList components() const;
  // D^-1/2 K D^-1/2 times the vectors in the rows of a block.
  [[nodiscard]] Matrix times(const Matrix& block) const;

 private:
  struct Link {
    Index node;
    double weight;
  };

  std::vector<std::vector<Link>> links_;
  Vector degrees_;
};

}  // namespace gramian::detail
