// A kernel's tiles in single precision.
//
// Rows are centred and scaled by the bandwidth in double precision, and then rounded. Within kSingleRadius of
// the centre, that moves an entry by about 2e-7. So it does if only one row of a pair is that near, since the
// entry is negligible unless both nearly are. A tile with far rows on both sides is computed in double
// precision.
#pragma once

#include <optional>

#include "kernel/definition.hpp"
#include "kernel/learned.hpp"

namespace gramian::detail {

class SingleTiles {
 public:
  // Some rows as the tiles read them. The rows must outlive it.
  struct Packed {
    Eigen::Map<const RowMatrix, 0, Eigen::OuterStride<>> exact;
    Panels<float> panels;
    std::vector<bool> is_far;
  };

  // Whether it is a learned kernel, or a radial one with a formula.
  [[nodiscard]] static bool serve(const Kernel& kernel);
  // The centre is the median of `typical`.
  SingleTiles(Kernel kernel, const Rows& typical);

  [[nodiscard]] Packed pack(const Rows& x) const;
  // A square column-major tile, between the rows of each from `first`, which must start a panel. Past the
  // last rows it holds finite numbers.
  void tile(const Packed& a, Index first_a, const Packed& b, Index first_b, Index side, float* out) const;

 private:
  Kernel kernel_;
  std::optional<simd::TileFormula> formula_;  // unless it is learned
  Vector centre_;
};

}  // namespace gramian::detail
