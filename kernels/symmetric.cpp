#include "kernels/symmetric.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/symmetric.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gramian::simd {
namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void multiply_both_ways_here(const double* HWY_RESTRICT tile, std::size_t rows, std::size_t columns,
                             const double* HWY_RESTRICT x, const double* HWY_RESTRICT y,
                             double* HWY_RESTRICT left, double* HWY_RESTRICT right) {
  const hn::ScalableTag<double> tag;
  const std::size_t lanes = hn::Lanes(tag);
  for (std::size_t j = 0; j < columns; ++j) {
    const double* column = tile + j * rows;
    const double* ahead = tile + std::min(j + 4, columns - 1) * rows;
    const auto weight = hn::Set(tag, x[j]);
    auto low_sum = hn::Zero(tag);
    auto high_sum = hn::Zero(tag);
    std::size_t i = 0;
    for (; i + 2 * lanes <= rows; i += 2 * lanes) {
      hwy::Prefetch(ahead + i);
      const auto low = hn::LoadU(tag, column + i);
      const auto high = hn::LoadU(tag, column + i + lanes);
      low_sum = hn::MulAdd(low, hn::LoadU(tag, y + i), low_sum);
      high_sum = hn::MulAdd(high, hn::LoadU(tag, y + i + lanes), high_sum);
      hn::StoreU(hn::MulAdd(low, weight, hn::LoadU(tag, left + i)), tag, left + i);
      hn::StoreU(hn::MulAdd(high, weight, hn::LoadU(tag, left + i + lanes)), tag, left + i + lanes);
    }
    right[j] = hn::GetLane(hn::SumOfLanes(tag, hn::Add(low_sum, high_sum)));
    for (; i < rows; ++i) {
      right[j] += column[i] * y[i];
      left[i] += column[i] * x[j];
    }
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace gramian::simd
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gramian::simd {

HWY_EXPORT(multiply_both_ways_here);

void multiply_both_ways(const double* tile, std::size_t rows, std::size_t columns, const double* x,
                        const double* y, double* left, double* right) {
  HWY_DYNAMIC_DISPATCH(multiply_both_ways_here)(tile, rows, columns, x, y, left, right);
}

}  // namespace gramian::simd
#endif
