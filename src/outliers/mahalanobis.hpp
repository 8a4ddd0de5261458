// The squared distance y' (Q + I)^-1 y, where y is a row less the centre, over a ridge for each feature, and
// Q is the Gram operator of such rows. With Tikhonov's filter mu / (mu + 1) on its eigenvalues as the gains,
//
//     D^2 = |y|^2 - sum_j gains_j (axis_j . y)^2
//
// so there may be fewer rows than features.
#pragma once

#include "core/sample.hpp"

namespace gramian::detail {

struct Mahalanobis {
  Vector centre;
  Vector ridge;  // a standard deviation
  Matrix axes;
  Vector gains;
  Vector shares;  // of the rows behind Q; they sum to 1

  [[nodiscard]] Vector squares(const Columns& z) const;
  // What D^2 would be if the features were uncorrelated, over their number.
  [[nodiscard]] Vector mean_squares(const Columns& z) const;
  // For each of a table's columns, how far D^2 would fall if its features alone were mended. `columns` has
  // the column of each feature.
  [[nodiscard]] Matrix parts(const Columns& z, const RowList& columns, Index width) const;
};

[[nodiscard]] Mahalanobis fit_mahalanobis(const Columns& z, const Vector& weights, Vector ridge);

}  // namespace gramian::detail
