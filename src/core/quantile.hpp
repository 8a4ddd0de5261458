#pragma once

#include <vector>

#include "gramian/types.hpp"

namespace gramian::detail {

// The value below which lies `share` of the weight; the midpoint if that falls between two values, so
// that a weight of 2 acts as two copies. Linear time. 0 if there is no weight.
[[nodiscard]] double quantile(const Values& values, const Values& weights, double share);

[[nodiscard]] inline double median(const Values& values, const Values& weights) {
  return quantile(values, weights, 0.5);
}

// The median of the values above 0, which is a usable scale however many are tied at 0.
[[nodiscard]] double positive_median(const Values& values, const Values& weights);

// The standard normal law's distribution function, and its inverse.
[[nodiscard]] double normal_chance(double z);
[[nodiscard]] double normal_quantile(double chance);

// The positions of the values from least to greatest; equal ones keep their order.
[[nodiscard]] std::vector<Index> ascending_order(const Values& values);

// The same for rows, by their first column that differs; NaN comes last.
[[nodiscard]] std::vector<Index> lexicographic_order(const Rows& x);

}  // namespace gramian::detail
