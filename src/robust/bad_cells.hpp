// A cell is bad, as an unadjusted stock split is, if it is far larger than the fifth largest of its column,
// and its row is not as wild as a whole. Setting its row aside would lose the sound cells beside it, and in a
// wide table few rows would be left.
#pragma once

#include "features/coordinates.hpp"

namespace gramian::detail {

struct RepairedCells {
  Coordinates z;
  Index count = 0;
};

// A cell at e from its column's median, beyond the limit L, moves to e (L / |e|)^4: little if it is in doubt,
// and to the median if it is not.
[[nodiscard]] RepairedCells repair_cells(const Coordinates& z, const Vector& weights, bool centred);

}  // namespace gramian::detail
