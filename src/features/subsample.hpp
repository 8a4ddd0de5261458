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

// Up to `count` of the rows, at random. But if a column would be constant on them and is not on all, one is a
// row in which it differs: a rare flag may matter most.
[[nodiscard]] RowMatrix varied_rows(const Rows& x, Index count);

// +1 or -1 for each coordinate, to make its value of largest magnitude positive; the first such value, if
// rounding alone parts them.
[[nodiscard]] Vector signs_of(const Coordinates& scores, const Vector& weights);

}  // namespace gramian::detail
