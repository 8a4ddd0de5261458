// Exact kernel PCA without the exact span: only the leading eigenvectors of the kernel matrix are found.
#pragma once

#include "features/coordinates.hpp"
#include "features/inputs.hpp"

namespace gramian::detail {

// Orthonormal coordinates on the span of the `count` leading empirical directions and the mean. Plain
// PCA within that span is plain PCA in the whole feature space.
[[nodiscard]] Coordinates principal_span(const Inputs& inputs, Index count, bool centred, double solver_tol);

}  // namespace gramian::detail
