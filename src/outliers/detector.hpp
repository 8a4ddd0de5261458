// Five distances of a row, each held out: a training row is judged without itself and its copies. Two rank
// the rows:
//
// - core: Mahalanobis's from the most ordinary rows;
// - near: the mean one from its neighbours, for an empty region whatever the shape of the law.
//
// A real group, a rare flag or one heavy tail fills their upper ranks, and would hide a fault elsewhere. Not
// so for:
//
// - extreme: the largest normal score, for one wrong cell;
// - broken: Mahalanobis's over the row's size, for a broken relation. It is taken in the core, which faults
//   among the training rows do not blur, and in all the rows, which hold every real group and level.
//
// Each becomes a surprisal, minus the logarithm of the chance that an ordinary row goes so far. The score is
// a mean of the first two or, if that is more, the greatest less a margin.
#pragma once

#include "operator/nearest_share.hpp"
#include "outliers/mahalanobis.hpp"
#include "outliers/table_features.hpp"

namespace gramian::detail {

struct Detector {
  enum Distance : Index { kCore, kNear, kExtreme, kBrokenInCore, kBrokenInAll, kDistances };

  TableFeatures features;
  Mahalanobis core;
  KnownRows known;
  Mahalanobis whole;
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
