// The units of the inputs: a divisor for each column, and the kernel's gamma.
#pragma once

#include <functional>

#include "data/rows.hpp"
#include "gramian/projection.hpp"

namespace gramian::detail {

// Rows enough for the median of their distances to be within about 2%.
inline constexpr Index kBandwidthRows = 1000;

// Whether the values are all one number, but for the rounding of a subtraction: the steps of a clock, say.
[[nodiscard]] bool is_constant(const Vector& values);

// The standard deviation of the values within ten robust sigmas of the median, so that a light-tailed column
// is standardised as usual. That sigma comes from the non-zero deviations, and so survives ties.
[[nodiscard]] double robust_scale(const Vector& values, const Vector& weights);

// Positive and finite; 1 for a constant column. A pooled scale is measured on the rows after `repair`.
[[nodiscard]] Vector column_scales(Scale scale, const AnyRows& x, const Sample& sample,
                                   const std::function<RowMatrix(const RowMatrix&)>& repair = {});

// Sets each unset gamma so that the kernel's argument is 1 at the median of the non-zero distances
// between these rows.
[[nodiscard]] Kernel with_median_gamma(const Kernel& kernel, const AnyRows& rows, const Vector& weights,
                                       double contamination = 0);

}  // namespace gramian::detail
