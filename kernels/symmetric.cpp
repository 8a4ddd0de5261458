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

void multiply_single_here(const float* HWY_RESTRICT tile, std::size_t side, const double* HWY_RESTRICT x,
                          const double* HWY_RESTRICT y, double* HWY_RESTRICT left,
                          double* HWY_RESTRICT right) {
  const hn::CappedTag<double, 8> tag;
  const hn::Rebind<float, decltype(tag)> single;
  for (std::size_t j = 0; j < side; j += 4, tile += 4 * side) {
    const auto x0 = hn::Set(tag, x[j]), x1 = hn::Set(tag, x[j + 1]);
    const auto x2 = hn::Set(tag, x[j + 2]), x3 = hn::Set(tag, x[j + 3]);
    auto sum0 = hn::Zero(tag), sum1 = sum0, sum2 = sum0, sum3 = sum0;
    for (std::size_t i = 0; i < side; i += hn::Lanes(tag)) {
      const auto entries = [&](std::size_t column) HWY_ATTR {
        return hn::PromoteTo(tag, hn::LoadU(single, tile + column * side + i));
      };
      const auto t0 = entries(0), t1 = entries(1), t2 = entries(2), t3 = entries(3);
      const auto other = hn::LoadU(tag, y + i);
      sum0 = hn::MulAdd(t0, other, sum0), sum1 = hn::MulAdd(t1, other, sum1);
      sum2 = hn::MulAdd(t2, other, sum2), sum3 = hn::MulAdd(t3, other, sum3);
      const auto two = hn::MulAdd(t1, x1, hn::MulAdd(t0, x0, hn::LoadU(tag, left + i)));
      hn::StoreU(hn::MulAdd(t3, x3, hn::MulAdd(t2, x2, two)), tag, left + i);
    }
    right[j] = hn::GetLane(hn::SumOfLanes(tag, sum0)), right[j + 1] = hn::GetLane(hn::SumOfLanes(tag, sum1));
    right[j + 2] = hn::GetLane(hn::SumOfLanes(tag, sum2)),
              right[j + 3] = hn::GetLane(hn::SumOfLanes(tag, sum3));
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace gramian::simd
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gramian::simd {

HWY_EXPORT(multiply_both_ways_here);
HWY_EXPORT(multiply_single_here);

void multiply_both_ways(const float* tile, std::size_t side, const double* x, const double* y, double* left,
                        double* right) {
  HWY_DYNAMIC_DISPATCH(multiply_single_here)(tile, side, x, y, left, right);
}

void multiply_both_ways(const double* tile, std::size_t rows, std::size_t columns, const double* x,
                        const double* y, double* left, double* right) {
  HWY_DYNAMIC_DISPATCH(multiply_both_ways_here)(tile, rows, columns, x, y, left, right);
}

}  // namespace gramian::simd
#endif
