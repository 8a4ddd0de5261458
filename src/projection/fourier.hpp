// Random Fourier features: cosines and sines at frequencies drawn from the kernel's spectral measure.
#pragma once

#include "projection/problem.hpp"

namespace gramian::detail {

// Reports "kernel_error", the mean of |k(x, x') - <z, z'>| over sampled pairs, relative to k(x, x).
[[nodiscard]] FeatureMap fit_fourier(Problem& problem, Index largest_rank);

}  // namespace gramian::detail
