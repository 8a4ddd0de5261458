// The choice of gamma by marginal likelihood.
#pragma once

#include "features/project.hpp"

namespace gramian::detail {

// Fewer rows would favour kernels too wide for a large sample.
inline constexpr Index kSearchRows = 6000;

// The inputs' kernel, with its median gamma multiplied by the power of 3 that best explains a subsample's
// targets. `trial` projects that subsample.
[[nodiscard]] Kernel search_bandwidth(const Inputs& inputs, const Columns& y, const ProjectionPlan& trial,
                                      bool intercept, Diagnostics& diagnostics);

}  // namespace gramian::detail
