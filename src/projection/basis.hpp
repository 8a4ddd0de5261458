// Fourier and Legendre bases of L^2[0, 1], for rows that are sampled curves.
#pragma once

#include "projection/problem.hpp"

namespace gramian::detail {

// Sets the analysis and synthesis matrices of the problem's base map, and reports the energy lost.
void fit_basis(Problem& problem);

// The weight of each sampling point in an integral over [0, 1].
[[nodiscard]] Vector quadrature_weights(const FeatureMap& map);

}  // namespace gramian::detail
