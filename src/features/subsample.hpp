// What does not add over rows is read off a subsample of the coordinates.
#pragma once

#include "features/coordinates.hpp"

namespace gramian::detail {

// Rows of the coordinates in memory, the same on every process: all the live ones, if they are few.
struct Subsample {
  Subsample(const Coordinates& coordinates, const Vector& row_weights, Index size);

  RowList rows;
  Matrix z;
  Vector weights;
  bool is_whole;
};

// +1 or -1 for each coordinate, to make its value of largest magnitude positive; the first such value, if
// rounding alone parts them.
[[nodiscard]] Vector signs_of(const Coordinates& scores, const Vector& weights);

}  // namespace gramian::detail
