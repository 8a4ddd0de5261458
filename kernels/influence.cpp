#include "kernels/influence.hpp"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/influence.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gramian::simd {
namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, 8>;  // so that a byte holds a bit for each lane
using Vec = hn::Vec<Tag>;

HWY_INLINE double lane_sum(Vec v) { return hn::GetLane(hn::SumOfLanes(Tag(), v)); }

// The next `count` values, or as many as fit; further lanes are 0. Null stands for ones.
HWY_INLINE Vec load_some(const double* values, std::size_t at, std::size_t count) {
  const Tag tag;
  if (values == nullptr) {
    return hn::IfThenElseZero(hn::FirstN(tag, std::min(count, hn::Lanes(tag))), hn::Set(tag, 1));
  }
  if (count >= hn::Lanes(tag)) return hn::LoadU(tag, values + at);
  double padded[hn::MaxLanes(Tag())] = {};
  std::copy_n(values + at, count, padded);
  return hn::LoadU(tag, padded);
}

// log(1 + d) = 2 atanh(d / (2 + d)). For d from -1/2 to 0 that argument is within 1/3 of 0, where 16 terms of
// the series leave less than the rounding. They are summed in two chains, which overlap.
HWY_INLINE Vec twice_atanh(Vec s) {
  const Tag tag;
  const Vec square = hn::Mul(s, s);
  const Vec fourth = hn::Mul(square, square);
  Vec even = hn::Zero(tag);
  Vec odd = even;
  HWY_UNROLL(8)
  for (int k = 7; k >= 0; --k) {
    even = hn::MulAdd(even, fourth, hn::Set(tag, 2.0 / (4 * k + 1)));
    odd = hn::MulAdd(odd, fourth, hn::Set(tag, 2.0 / (4 * k + 3)));
  }
  return hn::Mul(s, hn::MulAdd(odd, square, even));
}

InfluenceSum influence_sum_here(const double* squares, const double* weights, std::size_t count, double rate,
                                double sharpness) {
  const Tag tag;
  const Vec one = hn::Set(tag, 1);
  Vec value = hn::Zero(tag);
  Vec slope = hn::Zero(tag);
  for (std::size_t i = 0; i < count; i += hn::Lanes(tag)) {
    const Vec weight = load_some(weights, i, count - i);
    const Vec scaled = hn::Mul(load_some(squares, i, count - i), hn::Set(tag, rate));
    const Vec t = hn::Sub(scaled, hn::Set(tag, sharpness));
    const Vec size = hn::Min(hn::Abs(t), one);
    const Vec drop = hn::Mul(size, hn::MulSub(size, hn::Set(tag, 0.5), one));
    const Vec argument = hn::Add(one, drop);
    const Vec shared = hn::Div(one, hn::Mul(argument, hn::Add(one, argument)));  // one division serves both
    value = hn::MulAdd(weight, hn::CopySign(twice_atanh(hn::Mul(hn::Mul(drop, argument), shared)), t), value);
    const Vec derivative = hn::Mul(hn::Mul(hn::Sub(one, size), hn::Add(one, argument)), shared);
    slope = hn::MulAdd(hn::Mul(weight, derivative), hn::IfThenElseZero(hn::Lt(size, one), scaled), slope);
  }
  return {lane_sum(value), lane_sum(slope)};
}

struct Pair {
  const double* a;
  const double* b;
  double sign;
  const double* weights;
};

HWY_INLINE void add_to_tail(const Pair& pair, std::size_t row, SquareSummary& summary) {
  if (pair.weights != nullptr) {
    if (pair.weights[row] == 0) return;
    summary.tail_weights.push_back(pair.weights[row]);
  }
  const double projection = pair.a[row] + pair.sign * pair.b[row];
  summary.tail.push_back(projection * projection);
}

constexpr std::size_t kStretch = 2048;  // rows between two visits to the tail

// The hot loop, over whole vectors of rows [begin, end). It has no branch, since tail rows come at
// random: it only notes which lanes of which vectors fall outside the window.
template <bool kWeighted>
void summarize_stretch(const Pair& pair, std::size_t begin, std::size_t end, const Window& window,
                       SquareSummary& summary) {
  const Tag tag;
  const Vec sign = hn::Set(tag, pair.sign);
  const Vec gain = hn::Set(tag, 1 / window.width);
  const Vec origin = hn::Set(tag, window.centre / window.width);
  const Vec one = hn::Set(tag, 1);
  Vec first = hn::Zero(tag), second = first, third = first, fourth = first, fifth = first,
      signed_fourth = first;
  std::uint32_t noted[kStretch + 1];  // the vector's first row, then a bit for each lane
  std::size_t noted_count = 0;
  const double* a = pair.a + begin;
  const double* b = pair.b + begin;
  const double* weights = kWeighted ? pair.weights + begin : nullptr;
  for (std::size_t i = 0; i < end - begin; i += hn::Lanes(tag)) {
    const Vec projection = hn::MulAdd(sign, hn::LoadU(tag, b + i), hn::LoadU(tag, a + i));
    const Vec position = hn::MulSub(hn::Mul(projection, gain), projection, origin);
    const auto outside = hn::Gt(hn::Abs(position), one);
    std::uint8_t lanes[8] = {};
    hn::StoreMaskBits(tag, outside, lanes);
    noted[noted_count] = static_cast<std::uint32_t>(i << 8U | lanes[0]);
    noted_count += lanes[0] != 0 ? 1 : 0;

    const Vec u = hn::IfThenZeroElse(outside, position);
    const Vec square = hn::Mul(u, u);
    const Vec power1 = kWeighted ? hn::Mul(u, hn::LoadU(tag, weights + i)) : u;
    const Vec power2 = kWeighted ? hn::Mul(power1, u) : square;
    const Vec power3 = hn::Mul(power2, u);
    first = hn::Add(first, power1);
    second = hn::Add(second, power2);
    third = hn::Add(third, power3);
    fourth = hn::MulAdd(power2, square, fourth);
    fifth = hn::MulAdd(power3, square, fifth);
    signed_fourth = hn::MulAdd(power3, hn::Abs(u), signed_fourth);
  }
  const double totals[] = {lane_sum(first),  lane_sum(second), lane_sum(third),
                           lane_sum(fourth), lane_sum(fifth),  lane_sum(signed_fourth)};
  for (std::size_t k = 0; k < SquareSummary::kSums; ++k) summary.sums[k] += totals[k];

  for (std::size_t k = 0; k < noted_count; ++k) {
    for (std::uint32_t lanes = noted[k] & 0xFFU; lanes != 0; lanes &= lanes - 1) {
      add_to_tail(pair, begin + (noted[k] >> 8U) + std::countr_zero(lanes), summary);
    }
  }
}

void summarize_squares_here(const double* a, const double* b, double sign, const double* weights,
                            std::size_t count, const Window& window, SquareSummary& summary) {
  const Pair pair{a, b, sign, weights};
  summary.tail.reserve(window.empty ? count : 120);
  const std::size_t whole = window.empty ? 0 : count - count % hn::Lanes(Tag());
  for (std::size_t begin = 0; begin < whole; begin += kStretch) {
    const auto stretch = weights != nullptr ? summarize_stretch<true> : summarize_stretch<false>;
    stretch(pair, begin, std::min(begin + kStretch, whole), window, summary);
  }
  // The tail is summed exactly, so it can take any row: also the few that fill no vector.
  for (std::size_t row = whole; row < count; ++row) add_to_tail(pair, row, summary);
}

// The first pass in single precision.
using FloatTag = hn::CappedTag<float, 16>;
using Floats = hn::Vec<FloatTag>;

HWY_INLINE double lane_sum(Floats v) { return hn::GetLane(hn::SumOfLanes(FloatTag(), v)); }

// The vector's lanes are rows `row` and on. With fewer than eight, several vectors share a byte.
HWY_INLINE void mark(hn::Mask<FloatTag> outside, std::uint8_t* bytes, std::size_t row) {
  if (hn::Lanes(FloatTag()) >= 8) {
    hn::StoreMaskBits(FloatTag(), outside, bytes + row / 8);
    return;
  }
  std::uint8_t own[8] = {};
  hn::StoreMaskBits(FloatTag(), outside, own);
  bytes[row / 8] = static_cast<std::uint8_t>((row % 8 == 0 ? 0 : bytes[row / 8]) | own[0] << row % 8);
}

HWY_INLINE void add_powers(Floats projection, Floats limit, std::uint8_t* marks, std::size_t row,
                           Floats& second, Floats& third, Floats& fourth, Floats& fifth) {
  const Floats any = hn::Mul(projection, projection);
  const auto outside = hn::Gt(any, limit);
  mark(outside, marks, row);
  const Floats q = hn::IfThenZeroElse(outside, any);
  const Floats square = hn::Mul(q, q);
  const Floats cube = hn::Mul(square, q);
  second = hn::Add(second, square);
  third = hn::Add(third, cube);
  fourth = hn::MulAdd(square, square, fourth);
  fifth = hn::MulAdd(square, cube, fifth);
}

HWY_INLINE Floats add_below(Floats projection, float centre, Floats total) {
  const Floats gap =
      hn::Max(hn::NegMulAdd(projection, projection, hn::Set(FloatTag(), centre)), hn::Zero(FloatTag()));
  const Floats square = hn::Mul(gap, gap);
  return hn::MulAdd(square, square, total);
}

HWY_INLINE void hand_in(SinglePass& pass, Floats second, Floats third, Floats fourth, Floats fifth,
                        Floats below) {
  pass.sums[0] += lane_sum(second);
  pass.sums[1] += lane_sum(third);
  pass.sums[2] += lane_sum(fourth);
  pass.sums[3] += lane_sum(fifth);
  pass.below += 8 * lane_sum(below);
}

void summarize_pair_here(const float* a, const float* b, std::size_t begin, std::size_t end, SinglePass& sum,
                         SinglePass& difference) {
  const FloatTag tag;
  const Floats sum_limit = hn::Set(tag, sum.limit);
  const Floats difference_limit = hn::Set(tag, difference.limit);
  auto* const sum_marks = reinterpret_cast<std::uint8_t*>(sum.is_tail.data());
  auto* const difference_marks = reinterpret_cast<std::uint8_t*>(difference.is_tail.data());
  Floats s2 = hn::Zero(tag), s3 = s2, s4 = s2, s5 = s2, d2 = s2, d3 = s2, d4 = s2, d5 = s2;
  for (std::size_t row = begin; row < end; row += hn::Lanes(tag)) {
    const Floats x = hn::LoadU(tag, a + row);
    const Floats y = hn::LoadU(tag, b + row);
    add_powers(hn::Add(x, y), sum_limit, sum_marks, row, s2, s3, s4, s5);
    add_powers(hn::Sub(x, y), difference_limit, difference_marks, row, d2, d3, d4, d5);
  }
  Floats sum_below = hn::Zero(tag), difference_below = sum_below;
  for (std::size_t run = begin; run < end; run += kPairRows) {
    for (std::size_t row = run; row < run + kPairRows / 8; row += hn::Lanes(tag)) {
      const Floats x = hn::LoadU(tag, a + row);
      const Floats y = hn::LoadU(tag, b + row);
      sum_below = add_below(hn::Add(x, y), sum.centre, sum_below);
      difference_below = add_below(hn::Sub(x, y), difference.centre, difference_below);
    }
  }
  hand_in(sum, s2, s3, s4, s5, sum_below);
  hand_in(difference, d2, d3, d4, d5, difference_below);
}

}  // namespace HWY_NAMESPACE
}  // namespace gramian::simd
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gramian::simd {

HWY_EXPORT(influence_sum_here);
HWY_EXPORT(summarize_squares_here);
HWY_EXPORT(summarize_pair_here);

InfluenceSum influence_sum(const double* squares, const double* weights, std::size_t count, double rate,
                           double sharpness) {
  return HWY_DYNAMIC_DISPATCH(influence_sum_here)(squares, weights, count, rate, sharpness);
}

void summarize_squares(const double* a, const double* b, double sign, const double* weights,
                       std::size_t count, const Window& window, SquareSummary& summary) {
  HWY_DYNAMIC_DISPATCH(summarize_squares_here)(a, b, sign, weights, count, window, summary);
}

void summarize_pair(const float* a, const float* b, std::size_t begin, std::size_t end, SinglePass& sum,
                    SinglePass& difference) {
  HWY_DYNAMIC_DISPATCH(summarize_pair_here)(a, b, begin, end, sum, difference);
}

}  // namespace gramian::simd
#endif
