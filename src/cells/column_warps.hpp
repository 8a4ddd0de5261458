// Puts each column on a scale on which a Gaussian law suits it, and heavy tails cannot dominate:
//
//     v = b asinh(u / b),    u = (x - centre) / spread
//
// It is linear within about b spreads of the centre, and logarithmic beyond. The long side of a skewed column
// has a smaller b, so that the large values of amounts, counts and sparse columns are ordinary. Far beyond
// its decile, v grows as it does for b = 1 again, so that no size of error can hide there.
#pragma once

#include "core/sample.hpp"

namespace gramian::detail {

struct ColumnWarps {
  static constexpr double kDeviation = 1.0 / 8;  // a robust standard deviation, in spreads

  Vector centre;
  Vector spread;       // 0 for a column of codes, whose v is 0
  Vector low;          // the least value that a repair may bring
  Vector high;         // and the greatest
  Matrix linear_part;  // b, in a row for each column: below the centre, and above it

  // NaN stays NaN.
  [[nodiscard]] RowMatrix forward(const Rows& x) const;
  [[nodiscard]] double backward(Index column, double v) const;
};

// Throws DataError for a column without any value. Unless it `evens_skew`, every b is 1.
[[nodiscard]] ColumnWarps fit_column_warps(const Rows& x, const Vector& weights, const RowList& categorical,
                                           bool evens_skew);

}  // namespace gramian::detail
