// The leading eigenpairs of a graph's operator, whose eigenvalues lie in [-1, 1] and crowd below 1.
//
// Lanczos iteration finds nearly equal eigenvalues one at a time, and needs thousands of steps where gaps are
// 1e-5, as along a curve. A block finds them together. Each round multiplies it by the Chebyshev polynomial
// that stays within 1 below the block's least Ritz value, and grows fastest above it (Zhou and Saad).
#pragma once

#include <functional>

#include "gramian/spectrum.hpp"

namespace gramian::linalg {

// Multiplies the vectors in the rows of a block, so that the values of each node lie together.
using BlockProduct = std::function<Matrix(const Matrix&)>;

struct FilteredSpectrum {
  Spectrum pairs;
  bool has_converged;
};

// Residuals are at most `tolerance` times the distance from 1 to the eigenvalues that follow.
[[nodiscard]] FilteredSpectrum chebyshev_eigenpairs(const BlockProduct& product, Index size, Index count,
                                                    double tolerance);

}  // namespace gramian::linalg
