// Fourier and Legendre bases of L^2[0, 1], for rows that are sampled curves.
#pragma once

#include "features/inputs.hpp"

namespace gramian::detail {

// Sets the analysis and synthesis matrices of the base map, and the summary of what they lose.
void fit_basis(Inputs& inputs, const Projection& projection, Diagnostics& diagnostics);

// The weight of each sampling point in an integral over [0, 1].
[[nodiscard]] Vector quadrature_weights(const FeatureMap& map);

}  // namespace gramian::detail
