#include "kernel/pooled_scales.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantile.hpp"
#include "kernel/bandwidth.hpp"

namespace gramian::detail {
namespace {

// A quiet column keeps a little more than its proportion, since it may still carry what the others lack.
constexpr double kFirmestBelief = 0.9;

// 0 at `from`, and 1 at `to` and beyond.
double rising(double value, double from, double to) {
  return std::clamp((value - from) / (to - from), 0.0, 1.0);
}

}  // namespace

Vector pooled_scales(const Vector& own, const Rows& rows, const Vector& weights) {
  const Index d = rows.cols();
  Vector varies(d);
  Vector lows(d);
  Vector highs(d);
  Vector ranges(d);
  for (Index j = 0; j < d; ++j) {
    const Vector values = rows.col(j);
    varies(j) = is_constant(values) ? 0 : 1;
    lows(j) = quantile(values, weights, 0.005);
    highs(j) = quantile(values, weights, 0.995);
    ranges(j) = values.maxCoeff() - values.minCoeff();
  }
  const double low = median(lows, varies);
  const double high = median(highs, varies);
  if (!(high > low)) return own;
  // What a column's span and the usual one have in common, over their union. Its mean is 0.6 to 1 for images,
  // spectra and shape coefficients, and 0.1 to 0.4 for tables of measurements.
  const Vector overlaps = (highs.cwiseMin(high) - lows.cwiseMax(low))
                              .cwiseMax(0)
                              .cwiseQuotient(highs.cwiseMax(high) - lows.cwiseMin(low));
  const double belief =
      kFirmestBelief * rising(overlaps.dot(varies) / varies.sum(), 0.45, 0.6) * rising(varies.sum(), 8, 16);
  const double loud = quantile(own, varies, 0.9);
  Vector scales = own;
  for (Index j = 0; j < d; ++j) {
    // A column whose whole range is a small fraction of the usual one is in a unit of its own.
    const double is_shared =
        varies(j) > 0 ? rising(std::log(ranges(j) / (high - low)), -std::log(200), -std::log(20)) : 1;
    scales(j) *= std::pow(std::max(loud / own(j), 1.0), belief * is_shared);
  }
  return scales;
}

}  // namespace gramian::detail
