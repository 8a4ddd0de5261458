// The units of the inputs: a divisor for each column, and the kernel's gamma.
#pragma once

#include "core/sample.hpp"
#include "gramian/projection.hpp"

namespace gramian::detail {

// Rows enough for the median of their distances to be within about 2%.
inline constexpr Index kBandwidthRows = 1000;

// Positive and finite; 1 for a constant column.
[[nodiscard]] Vector column_scales(Scale scale, const Rows& x, const Sample& sample);

// Sets each unset gamma so that the kernel's argument is 1 at the median of the non-zero distances
// between these rows.
[[nodiscard]] Kernel with_median_gamma(const Kernel& kernel, const Rows& rows, const Vector& weights,
                                       double contamination = 0);

}  // namespace gramian::detail
