// Plain PCA on a large Nystrom projection, at a fraction of the cost of its Gram matrix, by the method of
// Rayleigh and Ritz.
//
// When all rows have equal energy, pivoted Cholesky puts nearly all of each leading direction into the first
// coordinates. The trial span is those, and the few combinations of the others that correlate with their
// leading directions. PCA is exact within it.
#pragma once

#include <optional>

#include "features/coordinates.hpp"

namespace gramian::detail {

struct RitzSpan {
  FeatureMap map;  // to orthonormal coordinates on the `count` leading directions and the mean
  Matrix coordinates;
  Index trial_rank;
};

// Nothing unless that saves time, and moves an eigenvalue by about `tol` / 100 of itself at most.
[[nodiscard]] std::optional<RitzSpan> ritz_span(const Coordinates& z, Index count, bool centred, double tol);

}  // namespace gramian::detail
