// How many independent rows stand behind a weighted covariance.
#pragma once

#include "features/coordinates.hpp"

namespace gramian::detail {

// counts(b) rows have the share shares(b) of the weight each.
struct SampleSize {
  Vector counts;
  Vector shares;

  // The number of equally weighted rows that would be as precise.
  [[nodiscard]] double effective() const { return 1 / counts.dot(shares.cwiseAbs2()); }
  // What is left once their mean is subtracted.
  [[nodiscard]] SampleSize centred() const;
};

// A row of weight 2 is as two equal rows. Among a few possible values, those are two draws. But continuous
// rows never repeat by chance, so their copies are one draw with a larger share.
[[nodiscard]] SampleSize sample_size(const Coordinates& z, const Vector& weights);

}  // namespace gramian::detail
