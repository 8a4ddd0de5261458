// Random Fourier features: cosines and sines at frequencies drawn from the kernel's spectral measure.
#pragma once

#include "features/project.hpp"

namespace gramian::detail {

// Its "kernel_error" is the mean of |k(x, x') - <z, z'>| over sampled pairs, relative to k(x, x).
[[nodiscard]] Projected fit_fourier(const Inputs& inputs, const ProjectionPlan& plan,
                                    Diagnostics& diagnostics);

}  // namespace gramian::detail
