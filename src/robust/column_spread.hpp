// Each column's centre and spread, by medians, which nothing short of half the rows can move far.
#pragma once

#include "gramian/types.hpp"

namespace gramian::detail {

struct ColumnSpread {
  Vector middle;  // zeros if not centred
  Vector spread;  // the median distance from it, of the values that differ from it; 0 if none does
};

[[nodiscard]] ColumnSpread column_spread(const Matrix& rows, const Vector& weights, bool centred);

}  // namespace gramian::detail
