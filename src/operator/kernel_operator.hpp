// Products with the kernel matrix of a pool, which need not fit in memory. This is the one seam for a device
// that could compute them.
//
// The lower triangle is cut into tiles, and a product uses each tile both ways while it is in the cache. As
// many are stored as the budget allows; the others are computed again for each product, with the same bits.
// Processes share out the strips of tiles.
#pragma once

#include <optional>
#include <tuple>

#include "features/pool.hpp"
#include "kernel/single_tiles.hpp"

namespace gramian::detail {

struct OperatorPlan {
  double store_bytes = 0;
  bool prefers_single = true;  // precision, if the kernel has such tiles
};

class KernelOperator {
 public:
  // In single precision, a product with more than a few vectors costs the same up to a multiple of this.
  static constexpr Index kWidth = 16;
  // Of all the tiles in double precision.
  [[nodiscard]] static double bytes_for(Index rows);

  // The sample only adds up the processes' parts, and must outlive the operator.
  KernelOperator(const Pool& pool, const Sample& sample, const OperatorPlan& plan);
  KernelOperator(const KernelOperator&) = delete;
  KernelOperator& operator=(const KernelOperator&) = delete;
  ~KernelOperator() = default;

  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }
  // K v in the planned precision, and the typical error of an entry of K in that product.
  [[nodiscard]] Matrix times(const Columns& v) const;
  [[nodiscard]] double rounding(Index vectors) const;
  // The same two in double precision.
  [[nodiscard]] Matrix exact_times(const Columns& v) const;
  [[nodiscard]] double exact_rounding() const { return 2e-15 * diagonal_.maxCoeff(); }
  // K(x, pool) v, for a user's rows on this process.
  [[nodiscard]] Matrix at_rows(const AnyRows& x, const Columns& v) const;

 private:
  template <class Number>
  using Tiles =
      Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic, Eigen::DontAlign>;  // one in each column
  // Some rows of the lower triangle: a task.
  struct Strip {
    Range rows;
    std::optional<Index> first_slot{};  // in the store
  };

  template <class Number>
  void fill_store(double bytes);
  // The tile between the members from `column` on, down it, and those from `row` on, across it.
  void compute(Index row, Index column, float* tile) const;
  void compute(Index row, Index column, double* tile) const;
  // Of vectors in the operator's own order, with zeros past the last member.
  template <class Number, class Block>
  [[nodiscard]] Matrix sweep(const Block& v) const;
  [[nodiscard]] Matrix padded(const Columns& v) const;

  const Sample& sample_;
  Vector diagonal_;
  std::optional<SingleTiles> single_;
  RowList order_;  // members that are too far out for single precision come last, so few tiles hold any
  Pool members_;   // in that order
  std::optional<SingleTiles::Packed> packed_;
  std::vector<Strip> strips_;                       // this process's, the longest first
  std::tuple<Tiles<float>, Tiles<double>> stores_;  // that of the other precision is empty
};

}  // namespace gramian::detail
