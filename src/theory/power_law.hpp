#pragma once

#include "gramian/types.hpp"

namespace gramian::detail {

// y = scale x^exponent
struct PowerLaw {
  double exponent;
  double scale;
};

// Weighted least squares on the logarithms of positive x and y, where x is not constant.
[[nodiscard]] PowerLaw fit_power_law(const Values& x, const Values& y, const Values& weights);

}  // namespace gramian::detail
