// Exact kernel PCA without the exact span: only the leading eigenvectors of the kernel matrix are found.
#pragma once

#include "projection/coordinates.hpp"
#include "projection/problem.hpp"

namespace gramian::detail {

// Orthonormal coordinates on the span of the `count` leading empirical directions and the mean. Plain
// PCA within that span is plain PCA in the whole feature space.
[[nodiscard]] Coordinates principal_coordinates(Problem& problem, Index count, bool centred,
                                                double solver_tol);

}  // namespace gramian::detail
