// Products with the kernel matrix of a pool, which need not fit in memory. The lower triangle is cut into
// tiles in single precision. As many are stored as the budget allows, and the others are computed again for
// each product, with the same bits. Processes share out the rows of tiles.
#pragma once

#include <optional>

#include "features/pool.hpp"
#include "kernel/single_tiles.hpp"

namespace gramian::detail {

class KernelOperator {
 public:
  // The pool is in clustered_order(), and a row of tiles is a cluster. It and the sample must outlive this.
  // The one pass over the tiles also finds each cluster's `neighbours`.
  KernelOperator(const Pool& pool, const Sample& sample, double store_bytes, Index neighbours);

  [[nodiscard]] const Pool& pool() const { return pool_; }
  [[nodiscard]] Index clusters() const { return std::ssize(first_slots_); }
  [[nodiscard]] Range members(Index cluster) const;
  // Of the members of earlier clusters, those nearest to it in feature space, the nearest first.
  [[nodiscard]] const RowList& neighbours(Index cluster) const { return neighbours_[cluster]; }
  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }
  // The typical error of an entry in single precision.
  [[nodiscard]] double rounding() const { return 2e-7 * diagonal_.maxCoeff(); }
  [[nodiscard]] Matrix times(const Columns& v) const;
  // In double precision, storing nothing.
  [[nodiscard]] Matrix exact_times(const Columns& v) const;

 private:
  using Tiles = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::DontAlign>;
  // Adds the part of a product that one row of tiles gives, whose entries go as far as that row's.
  using RowProduct = std::function<void(Index row, const Matrix& v, Matrix& part)>;

  // The tile's entries over `unit_`, with a member of `row` in each column.
  void compute(Index row, Index column, float* tile) const;
  [[nodiscard]] Matrix sum_rows(const Columns& v, const RowProduct& add) const;
  void share_neighbours(Index count);

  const Pool& pool_;
  const Sample& sample_;
  Vector diagonal_;
  // For a kernel that has tiles of its own in single precision.
  std::optional<SingleTiles> single_;
  std::optional<SingleTiles::Packed> packed_;
  double unit_ = 1;
  RowList own_rows_;     // of tiles, the longest first
  RowList first_slots_;  // where each row of tiles starts in the store, or -1
  Tiles store_;
  std::vector<RowList> neighbours_;
};

}  // namespace gramian::detail
