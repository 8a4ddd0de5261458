// Fills a row's gaps with their conditional mean given its other cells, under a Gaussian law for
// v = asinh((x - centre) / spread), which heavy tails cannot dominate. With P the precision and M the gaps,
//
//     v_M = mean_M - P_MM^-1 P_MO (v_O - mean_O)
#pragma once

#include "core/diagnostics.hpp"
#include "core/sample.hpp"

namespace gramian::detail {

struct Imputer {
  Vector centre;
  Vector spread;  // 0 for a column of codes, which is left as it is
  Vector low;     // a filled value lies within those that were seen
  Vector high;
  Vector mean;
  Matrix precision;  // empty for very wide rows, whose gaps get the mean

  [[nodiscard]] RowMatrix filled(RowMatrix x) const;
};

// Throws DataError for a column without any value.
[[nodiscard]] Imputer fit_imputer(const Rows& x, const Sample& sample, const RowList& categorical);

}  // namespace gramian::detail
