// The detector of a file from release 1.1, which is scored as it was then. Nothing fits one.
//
// Its score is the root mean square of three distances, each over its unit: Mahalanobis's from the core, the
// mean one from many neighbours, and that from a few over theirs from their own.
#pragma once

#include "outliers/mahalanobis.hpp"

namespace gramian::detail {

struct Detector11 {
  Mahalanobis core;
  Vector middle;  // neighbours are found after an asinh about it
  Matrix rows;    // the known ones, after that
  Vector counts;
  Vector places;  // in the order in which they came
  Vector radii;   // each one's mean distance from its few neighbours
  // A known row is scored without those within so many places, which hold so many times its share of the
  // core.
  double window = 0;
  double redundancy = 1;
  Vector units;

  // As Detector's.
  [[nodiscard]] Vector scores(const Rows& x) const;
  [[nodiscard]] Matrix contributions(const Rows& x) const;
};

}  // namespace gramian::detail
