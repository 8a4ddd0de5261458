#include "kernels/single.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/single.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/decay-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gramian::simd {
namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, kBlockWidth>;
using Vec = hn::Vec<Tag>;

constexpr std::size_t kPanel = kPanelRows<float>;

template <Pairing kPairing>
HWY_INLINE Vec add_distance(Vec total, Vec x, Vec y) {
  const Vec difference = hn::Sub(x, y);
  if constexpr (kPairing == Pairing::l1_distance) return hn::Add(total, hn::Abs(difference));
  return hn::MulAdd(difference, difference, total);
}

template <Profile kProfile>
HWY_INLINE Vec single_profile(Vec v) {
  const Tag tag;
  if constexpr (kProfile == Profile::decay) return decay(tag, v);
  const Vec r = hn::Sqrt(hn::Min(v, hn::Set(tag, 1600)));
  const Vec one = hn::Set(tag, 1);
  const Vec slope = kProfile == Profile::matern52 ? hn::MulAdd(r, hn::Set(tag, 1.0F / 3), one) : one;
  return kProfile == Profile::matern12 ? decay(tag, r) : hn::Mul(hn::MulAdd(r, slope, one), decay(tag, r));
}

// Two vectors of a's rows against four of b's. Both point into their panels.
template <Pairing kPairing>
HWY_INLINE void distances(const float* a, const float* b, std::size_t columns, float* out,
                          std::size_t stride) {
  const Tag tag;
  const std::size_t lanes = hn::Lanes(tag);
  Vec low0 = hn::Zero(tag), low1 = low0, low2 = low0, low3 = low0;
  Vec high0 = low0, high1 = low0, high2 = low0, high3 = low0;
  for (std::size_t c = 0; c < columns; ++c, a += kPanel, b += kPanel) {
    const Vec low = hn::LoadU(tag, a), high = hn::LoadU(tag, a + lanes);
    const Vec y0 = hn::Set(tag, b[0]);
    low0 = add_distance<kPairing>(low0, low, y0), high0 = add_distance<kPairing>(high0, high, y0);
    const Vec y1 = hn::Set(tag, b[1]);
    low1 = add_distance<kPairing>(low1, low, y1), high1 = add_distance<kPairing>(high1, high, y1);
    const Vec y2 = hn::Set(tag, b[2]);
    low2 = add_distance<kPairing>(low2, low, y2), high2 = add_distance<kPairing>(high2, high, y2);
    const Vec y3 = hn::Set(tag, b[3]);
    low3 = add_distance<kPairing>(low3, low, y3), high3 = add_distance<kPairing>(high3, high, y3);
  }
  hn::StoreU(low0, tag, out), hn::StoreU(high0, tag, out + lanes);
  hn::StoreU(low1, tag, out + stride), hn::StoreU(high1, tag, out + stride + lanes);
  hn::StoreU(low2, tag, out + 2 * stride), hn::StoreU(high2, tag, out + 2 * stride + lanes);
  hn::StoreU(low3, tag, out + 3 * stride), hn::StoreU(high3, tag, out + 3 * stride + lanes);
}

// The profile has a loop of its own over a panel's distances, which are still in the first cache. Its
// constants would not fit in the registers beside their sums.
template <Pairing kPairing, Profile kProfile>
void single_tile_of(PackedRows<float> a, PackedRows<float> b, std::size_t columns, float* out,
                    std::size_t stride) {
  const Tag tag;
  const std::size_t lanes = hn::Lanes(tag);
  const std::size_t height = hwy::RoundUpTo(a.rows, kPanel);
  for (std::size_t first = 0; first < b.rows; first += kPanel) {
    for (std::size_t i = 0; i < height; i += 2 * lanes) {
      const float* rows = a.data + i / kPanel * kPanel * columns + i % kPanel;
      for (std::size_t j = 0; j < kPanel; j += 4) {
        distances<kPairing>(rows, b.data + first * columns + j, columns, out + i + (first + j) * stride,
                            stride);
      }
    }
    for (std::size_t j = first; j < first + kPanel; ++j) {
      for (float *run = out + j * stride, *end = run + height; run < end; run += 2 * lanes) {
        const Vec low = single_profile<kProfile>(hn::LoadU(tag, run));
        const Vec high = single_profile<kProfile>(hn::LoadU(tag, run + lanes));
        hn::StoreU(low, tag, run), hn::StoreU(high, tag, run + lanes);
      }
    }
  }
}

template <Pairing kPairing>
auto single_tile_for(Profile profile) {
  return profile == Profile::decay      ? single_tile_of<kPairing, Profile::decay>
         : profile == Profile::matern12 ? single_tile_of<kPairing, Profile::matern12>
         : profile == Profile::matern32 ? single_tile_of<kPairing, Profile::matern32>
                                        : single_tile_of<kPairing, Profile::matern52>;
}

void single_tile_here(Pairing pairing, Profile profile, PackedRows<float> a, PackedRows<float> b,
                      std::size_t columns, float* out, std::size_t out_stride) {
  (pairing == Pairing::l1_distance
       ? single_tile_for<Pairing::l1_distance>(profile)
       : single_tile_for<Pairing::squared_distance>(profile))(a, b, columns, out, out_stride);
}

// Four rows of `out` at a time, by two vectors; or where one is a whole block wide, eight rows by one.
void add_tile_product_here(const float* HWY_RESTRICT tile, std::size_t side, bool is_transposed,
                           const float* HWY_RESTRICT v, std::size_t width, float* HWY_RESTRICT out) {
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

HWY_EXPORT(single_tile_here);
HWY_EXPORT(add_tile_product_here);

void single_tile(Pairing pairing, Profile profile, PackedRows<float> a, PackedRows<float> b,
                 std::size_t columns, float* out, std::size_t out_stride) {
  HWY_DYNAMIC_DISPATCH(single_tile_here)(pairing, profile, a, b, columns, out, out_stride);
}

void add_tile_product(const float* tile, std::size_t side, bool is_transposed, const float* v,
                      std::size_t width, float* out) {
  HWY_DYNAMIC_DISPATCH(add_tile_product_here)(tile, side, is_transposed, v, width, out);
}

}  // namespace gramian::simd
#endif
