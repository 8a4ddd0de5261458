// Four distances of a row, each held out: a training row is judged without itself and its copies.
//
// - core: Mahalanobis's from the core of the rows;
// - near: the mean one from its neighbours, for an empty region whatever the shape of the law;
// - whole: Mahalanobis's from all the rows, on normal scores. A real group, a rare flag or one heavy tail
// fills
//   the upper ranks of the first two, and would hide a fault in another column;
// - broken: the first, less what the row's size explains. So it is large for a broken correlation alone, and
//   a gap in it can be believed.
//
// Each becomes a surprisal, minus the logarithm of the chance that an ordinary row goes so far. The score is
// the mean of the first two, which ranks best, unless any one is greater by a margin.
#pragma once

#include "outliers/mahalanobis.hpp"
#include "outliers/neighbours.hpp"
#include "outliers/table_features.hpp"

namespace gramian::detail {

struct Detector {
  enum Distance : Index { kCore, kNear, kWhole, kBroken, kDistances };

  TableFeatures features;
  Mahalanobis core;   // on all features but the rarities
  KnownRows known;    // on a mean of the standard and the normal ones, the levels and the rarities
  Mahalanobis whole;  // on all but the standard ones
  Curves surprisals;  // of log(1 + each distance)

  // These take a block of rows whose numbers are all there, on the calling thread.
  [[nodiscard]] Vector scores(const Rows& x) const;
  // Not yet shares.
  [[nodiscard]] Matrix contributions(const Rows& x) const;
};

// The features come from all these rows, and the distances are measured from the `reference` ones. `counts`
// are observations.
[[nodiscard]] Detector fit_detector(const Rows& x, const Vector& counts, const RowList& categorical,
                                    const RowList& reference);

// Each row over its sum, after clearing the cells that are gaps in x. A row of zeros stays so.
[[nodiscard]] Matrix as_shares(const Matrix& contributions, const Rows& x);

}  // namespace gramian::detail
