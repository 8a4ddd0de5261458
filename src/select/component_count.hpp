// How many principal components to keep. The variances are decreasing, and at least one is kept.
#pragma once

#include "gramian/types.hpp"

namespace gramian::detail {

// The fewest that add up to this much; all the positive ones, if none do.
[[nodiscard]] Index components_for_variance(const Vector& variances, double wanted);

// Of n rows in this many columns. If the later variances are as level as noise would leave them, those before
// stand out. If they never are, it is Gavish and Donoho's threshold, a multiple of the median.
[[nodiscard]] Index components_above_noise(const Vector& variances, double n, Index columns);

// A kernel's spectrum has no level part, so all the variance is taken for noise spread over n directions.
[[nodiscard]] Index kernel_components_above_noise(const Vector& variances, double n);

}  // namespace gramian::detail
