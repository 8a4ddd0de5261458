#include "kernels/nearest.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/nearest.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gramian::simd {
namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using HalfPanel = hn::CappedTag<float, kPanelRows<float> / 2>;

Extremes extremes_here(const float* values, std::size_t count) {
  const HalfPanel tag;
  const std::size_t lanes = hn::Lanes(tag);
  auto least = hn::LoadU(tag, values), greatest = least;
  for (std::size_t i = 0; i < count; i += 2 * lanes) {
    const auto a = hn::LoadU(tag, values + i), b = hn::LoadU(tag, values + i + lanes);
    least = hn::Min(least, hn::Min(a, b));
    greatest = hn::Max(greatest, hn::Max(a, b));
  }
  return {hn::GetLane(hn::MinOfLanes(tag, least)), hn::GetLane(hn::MaxOfLanes(tag, greatest))};
}

// Over the values up to `edge`: the sum of their weights, or of those times the values.
template <bool kTimesValue>
float sum_up_to(const float* values, const float* weights, std::size_t count, float edge) {
  const hn::CappedTag<float, kPanelRows<float> / 4> tag;
  const std::size_t lanes = hn::Lanes(tag);
  const auto limit = hn::Set(tag, edge);
  const auto term = [&](std::size_t i) HWY_ATTR {
    const auto value = hn::LoadU(tag, values + i);
    const auto weight = hn::IfThenElseZero(hn::Le(value, limit), hn::LoadU(tag, weights + i));
    return kTimesValue ? hn::Mul(weight, value) : weight;
  };
  auto first = hn::Zero(tag), second = first;
  for (std::size_t i = 0; i < count; i += 4 * lanes) {
    first = hn::Add(first, hn::Add(term(i), term(i + lanes)));
    second = hn::Add(second, hn::Add(term(i + 2 * lanes), term(i + 3 * lanes)));
  }
  return hn::GetLane(hn::SumOfLanes(tag, hn::Add(first, second)));
}

// A bisection brackets the edge, and the values inside the bracket count at their mean. The error is at most
// its width times its weight.
LowerPart lower_part_here(const float* values, const float* weights, std::size_t count, Extremes range,
                          float share) {
  float low = range.least, high = range.greatest;
  float below = sum_up_to<false>(values, weights, count, low), within = 2;
  if (below >= share) return {share * low, low};
  for (int step = 0; step < 60 && (high - low) * std::min(within - below, share) > 5e-4F * high * share;
       ++step) {
    const float middle = std::sqrt(std::max(low, high / 64)) * std::sqrt(high);
    const float weight = sum_up_to<false>(values, weights, count, middle);
    (weight < share ? low : high) = middle;
    (weight < share ? below : within) = weight;
  }
  if (within > 1.5F) within = sum_up_to<false>(values, weights, count, high);
  const float inner = sum_up_to<true>(values, weights, count, low);
  const float bracket = sum_up_to<true>(values, weights, count, high) - inner;
  const float mean = within > below ? std::clamp(bracket / (within - below), low, high) : high;
  return {inner + (share - below) * mean, high};
}

}  // namespace HWY_NAMESPACE
}  // namespace gramian::simd
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gramian::simd {

HWY_EXPORT(extremes_here);
HWY_EXPORT(lower_part_here);

Extremes extremes(const float* values, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(extremes_here)(values, count);
}

LowerPart lower_part(const float* values, const float* weights, std::size_t count, Extremes range,
                     float share) {
  return HWY_DYNAMIC_DISPATCH(lower_part_here)(values, weights, count, range, share);
}

}  // namespace gramian::simd
#endif
