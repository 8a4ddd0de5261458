// Plain PCA on a large Nystrom projection, at a fraction of the cost of its Gram matrix.
//
// Pivoted Cholesky puts nearly all of each leading direction into the first coordinates. The others are
// folded into the few combinations that correlate with those directions, and PCA is exact within that span.
#pragma once

#include <optional>

#include "projection/coordinates.hpp"
#include "projection/problem.hpp"

namespace gramian::detail {

// Orthonormal coordinates on the span of the `count` leading directions and the mean. Nothing unless `tol`
// chose the projection, and folding moves an eigenvalue by about a hundredth of that share at most.
// Enters "folded_rank", the size of the span that was searched, in the report.
[[nodiscard]] std::optional<Coordinates> folded_coordinates(Problem& problem, const Coordinates& z,
                                                            Index count, bool centred);

}  // namespace gramian::detail
