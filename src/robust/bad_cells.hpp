// The cell stage of a covariance. Its tails are part of the answer, so only a cell that is far larger than
// the fifth largest of its column is in doubt, as an unadjusted stock split is. The cell model then judges it
// by the rest of its row. Setting that row aside would lose the sound cells beside it, and in a wide table
// few rows would be left. It follows the row policies, so that a faulty group does not set the limits.
#pragma once

#include "features/coordinates.hpp"

namespace gramian::detail {

struct RepairedCells {
  Coordinates z;
  Index count = 0;
};

// A cell at e from its column's median, beyond the limit L, keeps (L / |e|)^4 of what the model would take
// from it: much if it is barely in doubt.
[[nodiscard]] RepairedCells repair_cells(const Coordinates& z, const Vector& weights, bool centred);

}  // namespace gramian::detail
