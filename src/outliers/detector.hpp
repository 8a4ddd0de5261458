// Three views of a row, each of which sees outliers that the other two miss:
//
// - its Mahalanobis distance from the core of the rows, for a broken correlation or a far group;
// - its mean distance from many neighbours, for an empty region whatever the shape of the law;
// - its distance from a few neighbours over theirs from their own, for a row just off a dense cluster.
//
// The score is their root mean square, each in units of its median. Neighbours are found after an asinh of
// each column, so that one heavy tail does not decide them.
#pragma once

#include "core/sample.hpp"
#include "outliers/neighbours.hpp"

namespace gramian::detail {

// All rows here have scaled columns.
struct Detector {
  Vector middle;    // about which the asinh is taken
  KnownRows known;  // training rows, after it
  Vector radii;     // each one's mean distance from its few neighbours
  Vector core_shares;
  double redundancy = 1;  // see SerialDependence

  // The core's scatter, with a ridge: D^2 = |y|^2 - sum_j gains_j (axis_j . y)^2, for y = (x - centre) /
  // ridge.
  Vector centre;
  Vector ridge;
  Matrix axes;
  Vector gains;

  Vector units;  // of the three views
  double limit = 0;

  // A row that equals a known one is scored without it.
  [[nodiscard]] Vector scores(const Matrix& x) const;
  // Not yet shares.
  [[nodiscard]] Matrix contributions(const Matrix& x) const;
};

// `in_core` is 1 or 0 for each row. The limit is left at 0.
[[nodiscard]] Detector fit_detector(const Matrix& x, const Vector& counts, const Vector& in_core);

// Each row over its sum, after clearing the cells that are gaps in x. A row of zeros stays so.
[[nodiscard]] Matrix as_shares(const Matrix& contributions, const Rows& x);

}  // namespace gramian::detail
