// The automatic estimates of energies and of a whole matrix: clip the largest rows at a level that grows
// like sqrt(n), so that the bias vanishes, and shrink what is mostly noise.
#pragma once

#include "projection/coordinates.hpp"

namespace gramian::detail {

// The rows' worth that a clipping level sacrifices: about 2 log(1 / epsilon) at epsilon = 0.1.
inline constexpr double kClippedRows = 5;

// The clipped mean of squares of each column, given their plain ones.
[[nodiscard]] Vector clipped_energies(const Coordinates& w, const Vector& weights, const Vector& plain);

struct ClippedGram {
  Matrix matrix;
  Vector row_weights;
  double shrinkage = 0;  // of the correlations towards 0
};

// For z - centre, whose columns have these plain means of squares.
[[nodiscard]] ClippedGram clipped_gram(const Coordinates& z, const Vector& weights, const Vector& centre,
                                       const Vector& plain, bool shrink);

}  // namespace gramian::detail
