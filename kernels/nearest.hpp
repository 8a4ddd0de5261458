// The sum of the least of some distances, on the best instruction set available.
#pragma once

#include <cstddef>

namespace gramian::simd {

// Counts are multiples of kPanelRows<float>.

struct Extremes {
  float least;
  float greatest;
};
[[nodiscard]] Extremes extremes(const float* values, std::size_t count);

struct LowerPart {
  float sum;   // of weight times value, to about four digits
  float edge;  // no value in the sum is greater
};
// Of the least values, which are not negative, up to a total weight of `share`.
[[nodiscard]] LowerPart lower_part(const float* values, const float* weights, std::size_t count,
                                   Extremes range, float share);

}  // namespace gramian::simd
