// The choice of gamma by marginal likelihood.
#pragma once

#include "features/project.hpp"

namespace gramian::detail {

// Fewer rows would favour kernels too wide for a large sample.
inline constexpr Index kSearchRows = 6000;

// The inputs' kernel, with its median gamma multiplied by the power of 3 that best explains a subsample's
// targets. `trial` projects that subsample. The search walks downhill from the median, and also from `hint`
// times its inverse squared length, since a plateau may lie between them.
[[nodiscard]] Kernel search_bandwidth(const Inputs& inputs, const Columns& y, const ProjectionPlan& trial,
                                      bool intercept, double hint, Diagnostics& diagnostics);

// A column that idles in most rows gets the noise of those for its robust scale. Gives such columns their
// standard deviation instead, and a new median gamma, if that explains the targets better.
void review_scales(Inputs& inputs, const Columns& y, const ProjectionPlan& trial, bool intercept,
                   Diagnostics& diagnostics);

}  // namespace gramian::detail
