#include "theory/power_law.hpp"

#include <cmath>

namespace gramian::detail {

PowerLaw fit_power_law(const Values& x, const Values& y, const Values& weights) {
  const Vector share = weights / weights.sum();
  Vector u = x.array().log();
  const Vector v = y.array().log();
  const double centre = share.dot(u);
  u.array() -= centre;
  const double exponent = share.dot(u.cwiseProduct(v)) / share.dot(u.cwiseAbs2());
  return {exponent, std::exp(share.dot(v) - exponent * centre)};
}

}  // namespace gramian::detail
