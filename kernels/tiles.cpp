#include "kernels/tiles.hpp"

#include <algorithm>
#include <numbers>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tiles.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "kernels/decay-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gramian::simd {
namespace HWY_NAMESPACE {

using Tag = hn::ScalableTag<double>;
using Vec = hn::Vec<Tag>;

constexpr std::size_t kGroup = 4;  // rows of b that share each load from a

template <Pairing kPairing, class AnyTag, class AnyVec = hn::Vec<AnyTag>>
HWY_INLINE AnyVec fold(AnyTag tag, AnyVec total, AnyVec x, AnyVec y) {
  if constexpr (kPairing == Pairing::dot) return hn::MulAdd(x, y, total);
  if constexpr (kPairing == Pairing::l1_distance) return hn::Add(total, hn::Abs(hn::Sub(x, y)));
  if constexpr (kPairing == Pairing::sobolev) {
    const AnyVec room = hn::Sub(hn::Set(tag, 1), hn::Max(x, y));
    return hn::Mul(total, hn::Mul(hn::Max(hn::Min(x, y), hn::Zero(tag)), hn::Max(room, hn::Zero(tag))));
  }
  const AnyVec difference = hn::Sub(x, y);
  return hn::MulAdd(difference, difference, total);
}

// Pairs two vectors of a's rows with four rows of b, and writes a run for each of the four. The steps lead
// from one column to the next.
template <Pairing kPairing, class AnyTag, class Number>
HWY_INLINE void pair_group(AnyTag tag, const Number* a, std::size_t a_step, const Number* const* b,
                           std::size_t b_step, std::size_t columns, Number* out, std::size_t stride) {
  const std::size_t lanes = hn::Lanes(tag);
  auto low0 = hn::Set(tag, kPairing == Pairing::sobolev ? 1 : 0), low1 = low0, low2 = low0, low3 = low0;
  auto high0 = low0, high1 = low0, high2 = low0, high3 = low0;
  for (std::size_t c = 0; c < columns; ++c, a += a_step) {
    const auto low = hn::LoadU(tag, a), high = hn::LoadU(tag, a + lanes);
    const auto y0 = hn::Set(tag, b[0][c * b_step]);
    low0 = fold<kPairing>(tag, low0, low, y0), high0 = fold<kPairing>(tag, high0, high, y0);
    const auto y1 = hn::Set(tag, b[1][c * b_step]);
    low1 = fold<kPairing>(tag, low1, low, y1), high1 = fold<kPairing>(tag, high1, high, y1);
    const auto y2 = hn::Set(tag, b[2][c * b_step]);
    low2 = fold<kPairing>(tag, low2, low, y2), high2 = fold<kPairing>(tag, high2, high, y2);
    const auto y3 = hn::Set(tag, b[3][c * b_step]);
    low3 = fold<kPairing>(tag, low3, low, y3), high3 = fold<kPairing>(tag, high3, high, y3);
  }
  hn::StoreU(low0, tag, out), hn::StoreU(high0, tag, out + lanes);
  hn::StoreU(low1, tag, out + stride), hn::StoreU(high1, tag, out + stride + lanes);
  hn::StoreU(low2, tag, out + 2 * stride), hn::StoreU(high2, tag, out + 2 * stride + lanes);
  hn::StoreU(low3, tag, out + 3 * stride), hn::StoreU(high3, tag, out + 3 * stride + lanes);
}

// The same for `height` packed rows.
template <Pairing kPairing>
void pair_rows(const double* HWY_RESTRICT packed, std::size_t height, const double* const* b,
               std::size_t columns, double* HWY_RESTRICT sums) {
  const std::size_t width = 2 * hn::Lanes(Tag());
  for (std::size_t i = 0; i < height; i += width) {
    pair_group<kPairing>(Tag(), packed + i * columns, width, b, 1, columns, sums + i, height);
  }
}

// The decay, or one of Matern's profiles.
template <Profile kProfile, class AnyTag, class AnyVec = hn::Vec<AnyTag>>
HWY_INLINE AnyVec radial_profile(AnyTag tag, AnyVec v) {
  using Number = hn::TFromD<AnyTag>;
  if constexpr (kProfile == Profile::decay) return decay(tag, v);
  // Past the cap, the decay has stopped falling. An overflowed distance would give infinity times 0.
  const AnyVec r = hn::Sqrt(hn::Min(v, hn::Set(tag, std::is_same_v<Number, float> ? 1600 : 1e7)));
  const AnyVec one = hn::Set(tag, 1);
  const AnyVec slope = kProfile == Profile::matern52 ? hn::MulAdd(r, hn::Set(tag, Number{1} / 3), one) : one;
  return kProfile == Profile::matern12 ? decay(tag, r) : hn::Mul(hn::MulAdd(r, slope, one), decay(tag, r));
}

HWY_INLINE Vec integer_power(Vec base, int degree) {
  Vec result = hn::Set(Tag(), 1);
  for (; degree > 1; degree /= 2, base = hn::Mul(base, base)) {
    if (degree % 2 == 1) result = hn::Mul(result, base);
  }
  return hn::Mul(result, base);
}

template <Profile kProfile>
HWY_INLINE Vec shape(Vec v, int degree, Vec amplitude) {
  const Tag tag;
  if constexpr (kProfile == Profile::identity) return v;
  if constexpr (kProfile == Profile::power) return integer_power(v, degree);
  if constexpr (kProfile == Profile::wave) {
    const Vec angle = hn::Mul(hn::Sub(v, hn::Round(v)), hn::Set(tag, 2 * std::numbers::pi));
    return hn::Mul(amplitude, hn::Cos(tag, angle));
  }
  return radial_profile<kProfile>(tag, v);
}

// `height` is a whole number of pairs of vectors; `out` may be `run` itself.
template <Profile kProfile>
void shape_run(const TileFormula& formula, double offset, const double* run, std::size_t height,
               double* out) {
  const Tag tag;
  const std::size_t lanes = hn::Lanes(tag);
  const Vec scale = hn::Set(tag, formula.scale);
  const Vec shift = hn::Set(tag, offset);
  const Vec amplitude = hn::Set(tag, formula.amplitude);
  const int degree = formula.degree;
  for (std::size_t i = 0; i < height; i += 2 * lanes) {
    const Vec low = shape<kProfile>(hn::MulAdd(hn::LoadU(tag, run + i), scale, shift), degree, amplitude);
    const Vec high =
        shape<kProfile>(hn::MulAdd(hn::LoadU(tag, run + i + lanes), scale, shift), degree, amplitude);
    hn::StoreU(low, tag, out + i), hn::StoreU(high, tag, out + i + lanes);
  }
}

constexpr decltype(&shape_run<Profile::identity>) kProfiles[] = {
    shape_run<Profile::identity>, shape_run<Profile::power>,    shape_run<Profile::decay>,
    shape_run<Profile::matern12>, shape_run<Profile::matern32>, shape_run<Profile::matern52>,
    shape_run<Profile::wave>};

void apply_profile_here(const TileFormula& formula, double* values, std::size_t count) {
  const auto shape_all = kProfiles[static_cast<int>(formula.profile)];
  const std::size_t width = 2 * hn::Lanes(Tag());
  const std::size_t whole = count / width * width;
  shape_all(formula, formula.offset, values, whole, values);
  if (whole == count) return;
  std::vector<double> rest(values + whole, values + count);
  rest.resize(width);
  shape_all(formula, formula.offset, rest.data(), width, rest.data());
  std::copy_n(rest.data(), count - whole, values + whole);
}

// Panels of `width` rows, column by column; the last row is repeated to fill the last panel.
void pack_rows(RowSpan a, std::size_t first, std::size_t height, std::size_t width, std::size_t columns,
               double* packed) {
  for (std::size_t i = 0; i < height; ++i) {
    const double* row = a.data + std::min(first + i, a.rows - 1) * a.stride;
    double* slot = packed + i / width * width * columns + i % width;
    for (std::size_t c = 0; c < columns; ++c) slot[c * width] = row[c];
  }
}

void evaluate_tile_here(const TileFormula& formula, RowSpan a, RowSpan b, std::size_t columns, double* out,
                        std::size_t out_stride) {
  constexpr decltype(&pair_rows<Pairing::dot>) kPairings[] = {
      pair_rows<Pairing::dot>, pair_rows<Pairing::squared_distance>, pair_rows<Pairing::l1_distance>,
      pair_rows<Pairing::sobolev>};

  const std::size_t width = 2 * hn::Lanes(Tag());
  // The packed rows stay within 128 kB, so that every group of b finds them in the cache.
  const std::size_t fitting = std::clamp<std::size_t>(16384 / std::max<std::size_t>(columns, 1), 1, 256);
  const std::size_t chunk = hwy::RoundUpTo(std::min(fitting, a.rows), width);
  std::vector<double> packed(chunk * columns);
  std::vector<double> sums(chunk * kGroup);
  for (std::size_t first = 0; first < a.rows; first += chunk) {
    const std::size_t count = std::min(chunk, a.rows - first);
    const std::size_t height = hwy::RoundUpTo(count, width);
    pack_rows(a, first, height, width, columns, packed.data());
    for (std::size_t j = 0; j < b.rows; j += kGroup) {
      const double* group[kGroup];
      for (std::size_t g = 0; g < kGroup; ++g) group[g] = b.data + std::min(j + g, b.rows - 1) * b.stride;
      kPairings[static_cast<int>(formula.pairing)](packed.data(), height, group, columns, sums.data());
      for (std::size_t g = 0; g < kGroup && j + g < b.rows; ++g) {
        double* run = sums.data() + g * height;
        const double offset = formula.phases != nullptr ? formula.phases[j + g] : formula.offset;
        double* column = out + (j + g) * out_stride + first;
        kProfiles[static_cast<int>(formula.profile)](formula, offset, run, height,
                                                     count == height ? column : run);
        if (count < height) std::copy_n(run, count, column);
      }
    }
  }
}

// The profile has a loop of its own over a panel's distances, which are still in the first cache. Its
// constants would not fit in the registers beside their sums.
template <Pairing kPairing, Profile kProfile>
void single_tile_of(PackedRows<float> a, PackedRows<float> b, std::size_t columns, float* out,
                    std::size_t stride) {
  constexpr std::size_t kPanel = kPanelRows<float>;
  const hn::CappedTag<float, kPanel / 2> tag;
  const std::size_t lanes = hn::Lanes(tag);
  const std::size_t height = hwy::RoundUpTo(a.rows, kPanel);
  for (std::size_t first = 0; first < b.rows; first += kPanel) {
    for (std::size_t i = 0; i < height; i += 2 * lanes) {
      const float* rows = a.data + i / kPanel * kPanel * columns + i % kPanel;
      for (std::size_t j = 0; j < kPanel; j += kGroup) {
        const float* other = b.data + first * columns + j;
        const float* group[] = {other, other + 1, other + 2, other + 3};
        pair_group<kPairing>(tag, rows, kPanel, group, kPanel, columns, out + i + (first + j) * stride,
                             stride);
      }
    }
    for (std::size_t j = first; j < first + kPanel && kProfile != Profile::identity; ++j) {
      for (float *run = out + j * stride, *end = run + height; run < end; run += 2 * lanes) {
        const auto low = radial_profile<kProfile>(tag, hn::LoadU(tag, run));
        const auto high = radial_profile<kProfile>(tag, hn::LoadU(tag, run + lanes));
        hn::StoreU(low, tag, run), hn::StoreU(high, tag, run + lanes);
      }
    }
  }
}

template <Pairing kPairing>
auto single_tile_for(Profile profile) {
  return profile == Profile::identity   ? single_tile_of<kPairing, Profile::identity>
         : profile == Profile::decay    ? single_tile_of<kPairing, Profile::decay>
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

const char* target_name_here() { return hwy::TargetName(HWY_TARGET); }

}  // namespace HWY_NAMESPACE
}  // namespace gramian::simd
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gramian::simd {

HWY_EXPORT(evaluate_tile_here);
HWY_EXPORT(apply_profile_here);
HWY_EXPORT(single_tile_here);
HWY_EXPORT(target_name_here);

void apply_profile(const TileFormula& formula, double* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(apply_profile_here)(formula, values, count);
}

void evaluate_tile(const TileFormula& formula, RowSpan a, RowSpan b, std::size_t columns, double* out,
                   std::size_t out_stride) {
  HWY_DYNAMIC_DISPATCH(evaluate_tile_here)(formula, a, b, columns, out, out_stride);
}

void single_tile(Pairing pairing, Profile profile, PackedRows<float> a, PackedRows<float> b,
                 std::size_t columns, float* out, std::size_t out_stride) {
  HWY_DYNAMIC_DISPATCH(single_tile_here)(pairing, profile, a, b, columns, out, out_stride);
}

const char* target_name() { return HWY_DYNAMIC_DISPATCH(target_name_here)(); }

}  // namespace gramian::simd
#endif
