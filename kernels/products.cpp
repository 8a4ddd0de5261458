#include "kernels/products.hpp"

#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/products.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gramian::simd {
namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Number>
void multiply_tile(const Number* HWY_RESTRICT tile, std::size_t side, const double* HWY_RESTRICT x,
                   const double* HWY_RESTRICT y, double* HWY_RESTRICT left, double* HWY_RESTRICT right) {
  const hn::CappedTag<double, 8> tag;
  const hn::Rebind<Number, decltype(tag)> stored;
  for (std::size_t j = 0; j < side; j += 4, tile += 4 * side) {
    const auto x0 = hn::Set(tag, x[j]), x1 = hn::Set(tag, x[j + 1]);
    const auto x2 = hn::Set(tag, x[j + 2]), x3 = hn::Set(tag, x[j + 3]);
    auto sum0 = hn::Zero(tag), sum1 = sum0, sum2 = sum0, sum3 = sum0;
    for (std::size_t i = 0; i < side; i += hn::Lanes(tag)) {
      const auto entries = [&](std::size_t column) HWY_ATTR {
        const auto loaded = hn::LoadU(stored, tile + column * side + i);
        if constexpr (std::is_same_v<Number, float>) {
          return hn::PromoteTo(tag, loaded);
        } else {
          return loaded;
        }
      };
      const auto t0 = entries(0), t1 = entries(1), t2 = entries(2), t3 = entries(3);
      const auto other = hn::LoadU(tag, y + i);
      sum0 = hn::MulAdd(t0, other, sum0), sum1 = hn::MulAdd(t1, other, sum1);
      sum2 = hn::MulAdd(t2, other, sum2), sum3 = hn::MulAdd(t3, other, sum3);
      const auto two = hn::MulAdd(t1, x1, hn::MulAdd(t0, x0, hn::LoadU(tag, left + i)));
      hn::StoreU(hn::MulAdd(t3, x3, hn::MulAdd(t2, x2, two)), tag, left + i);
    }
    right[j] = hn::GetLane(hn::SumOfLanes(tag, sum0));
    right[j + 1] = hn::GetLane(hn::SumOfLanes(tag, sum1));
    right[j + 2] = hn::GetLane(hn::SumOfLanes(tag, sum2));
    right[j + 3] = hn::GetLane(hn::SumOfLanes(tag, sum3));
  }
}

constexpr auto& multiply_single_here = multiply_tile<float>;
constexpr auto& multiply_double_here = multiply_tile<double>;

// Four rows of `out` at a time, by two vectors; or where one is a whole block wide, eight rows by one.
void add_tile_product_here(const float* HWY_RESTRICT tile, std::size_t side, bool is_transposed,
                           const float* HWY_RESTRICT v, std::size_t width, float* HWY_RESTRICT out) {
  using Tag = hn::CappedTag<float, kBlockWidth>;
  using Vec = hn::Vec<Tag>;
  const Tag tag;
  constexpr std::size_t kLanes = hn::MaxLanes(Tag());
  constexpr bool kIsWide = kLanes == kBlockWidth;
  const std::size_t down = is_transposed ? side : 1;
  const std::size_t along = is_transposed ? 1 : side;
  const std::size_t lanes = hn::Lanes(tag);
  for (std::size_t c = 0; c < width; c += (kIsWide ? 1 : 2) * lanes) {
    for (std::size_t i = 0; i < side; i += kIsWide ? 8 : 4) {
      Vec low0 = hn::Zero(tag), low1 = low0, low2 = low0, low3 = low0;
      Vec high0 = low0, high1 = low0, high2 = low0, high3 = low0;
      const float* entries = tile + i * down;
      for (const float *row = v + c, *end = row + side * width; row < end; row += width, entries += along) {
        const Vec low = hn::LoadU(tag, row);
        const Vec high = kIsWide ? low : hn::LoadU(tag, row + lanes);
        const auto add = [&](std::size_t r, Vec& low_sum, Vec& high_sum) HWY_ATTR {
          const Vec entry = hn::Set(tag, entries[r * down]);
          low_sum = hn::MulAdd(entry, low, low_sum);
          high_sum = hn::MulAdd(kIsWide ? hn::Set(tag, entries[(r + 4) * down]) : entry, high, high_sum);
        };
        add(0, low0, high0), add(1, low1, high1), add(2, low2, high2), add(3, low3, high3);
      }
      const auto store = [&](std::size_t r, Vec low_sum, Vec high_sum) HWY_ATTR {
        float* low = out + (i + r) * width + c;
        float* high = low + (kIsWide ? 4 * width : lanes);
        hn::StoreU(hn::Add(hn::LoadU(tag, low), low_sum), tag, low);
        hn::StoreU(hn::Add(hn::LoadU(tag, high), high_sum), tag, high);
      };
      store(0, low0, high0), store(1, low1, high1), store(2, low2, high2), store(3, low3, high3);
    }
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace gramian::simd
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gramian::simd {

HWY_EXPORT(multiply_double_here);
HWY_EXPORT(multiply_single_here);
HWY_EXPORT(add_tile_product_here);

void multiply_both_ways(const float* tile, std::size_t side, const double* x, const double* y, double* left,
                        double* right) {
  HWY_DYNAMIC_DISPATCH(multiply_single_here)(tile, side, x, y, left, right);
}

void multiply_both_ways(const double* tile, std::size_t side, const double* x, const double* y, double* left,
                        double* right) {
  HWY_DYNAMIC_DISPATCH(multiply_double_here)(tile, side, x, y, left, right);
}

void add_tile_product(const float* tile, std::size_t side, bool is_transposed, const float* v,
                      std::size_t width, float* out) {
  HWY_DYNAMIC_DISPATCH(add_tile_product_here)(tile, side, is_transposed, v, width, out);
}

}  // namespace gramian::simd
#endif
