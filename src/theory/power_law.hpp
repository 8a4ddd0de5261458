#pragma once

#include <cmath>

#include "gramian/types.hpp"

namespace gramian::detail {

// y = scale x^exponent
struct PowerLaw {
  double exponent;
  double scale;
};

// Weighted least squares on the logarithms of positive x and y, where x is not constant.
[[nodiscard]] inline PowerLaw fit_power_law(const Values& x, const Values& y, const Values& weights) {
  const Vector share = weights / weights.sum();
  Vector u = x.array().log();
  const Vector v = y.array().log();
  const double centre = share.dot(u);
  u.array() -= centre;
  const double exponent = share.dot(u.cwiseProduct(v)) / share.dot(u.cwiseAbs2());
  return {exponent, std::exp(share.dot(v) - exponent * centre)};
}

}  // namespace gramian::detail
