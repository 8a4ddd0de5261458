#include "kernels/influence.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/influence.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gramian::simd {
namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using Vec = hn::Vec<Tag>;

HWY_INLINE double lane_sum(Vec v) { return hn::GetLane(hn::SumOfLanes(Tag(), v)); }

// The next `count` values, or as many as fit; further lanes are 0. Null stands for ones.
HWY_INLINE Vec load_some(const double* values, std::size_t at, std::size_t count) {
  const Tag tag;
  if (values == nullptr)
    return hn::IfThenElseZero(hn::FirstN(tag, std::min(count, hn::Lanes(tag))), hn::Set(tag, 1));
  if (count >= hn::Lanes(tag)) return hn::LoadU(tag, values + at);
  double padded[hn::MaxLanes(Tag())] = {};
  std::copy_n(values + at, count, padded);
  return hn::LoadU(tag, padded);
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
    value = hn::MulAdd(weight, hn::CopySign(hn::Log1p(tag, drop), t), value);
    const Vec derivative = hn::Div(hn::Sub(one, size), hn::Add(one, drop));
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

void add_to_tail(const Pair& pair, std::size_t row, SquareSummary& summary) {
  if (pair.weights != nullptr) {
    if (pair.weights[row] == 0) return;
    summary.tail_weights.push_back(pair.weights[row]);
  }
  const double projection = pair.a[row] + pair.sign * pair.b[row];
  summary.tail.push_back(projection * projection);
}

HWY_INLINE Vec position(Vec a, Vec b, Vec sign, Vec gain, Vec origin) {
  const Vec projection = hn::MulAdd(sign, b, a);
  return hn::MulSub(hn::Mul(projection, gain), projection, origin);
}

constexpr std::size_t kStretch = 2048;  // rows between two visits to the tail

// The hot loop: whole vectors of rows [begin, end). It only notes which vectors reach outside the
// window, since a call in the loop would push the sums out of their registers.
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
  std::size_t noted[kStretch];
  std::size_t noted_count = 0;
  const double* a = pair.a;
  const double* b = pair.b;
  for (std::size_t i = begin; i < end; i += hn::Lanes(tag)) {
    Vec u = position(hn::LoadU(tag, a + i), hn::LoadU(tag, b + i), sign, gain, origin);
    Vec size = hn::Abs(u);
    const auto outside = hn::Gt(size, one);
    if (HWY_UNLIKELY(!hn::AllFalse(tag, outside))) {
      noted[noted_count++] = i;
      u = hn::IfThenZeroElse(outside, u);
      size = hn::Abs(u);
    }
    const Vec square = hn::Mul(u, u);
    const Vec power1 = kWeighted ? hn::Mul(u, hn::LoadU(tag, pair.weights + i)) : u;
    const Vec power2 = kWeighted ? hn::Mul(power1, u) : square;
    const Vec power3 = hn::Mul(power2, u);
    first = hn::Add(first, power1);
    second = hn::Add(second, power2);
    third = hn::Add(third, power3);
    fourth = hn::MulAdd(power2, square, fourth);
    fifth = hn::MulAdd(power3, square, fifth);
    signed_fourth = hn::MulAdd(power3, size, signed_fourth);
  }
  const double totals[] = {lane_sum(first),  lane_sum(second), lane_sum(third),
                           lane_sum(fourth), lane_sum(fifth),  lane_sum(signed_fourth)};
  for (std::size_t k = 0; k < SquareSummary::kSums; ++k) summary.sums[k] += totals[k];

  for (std::size_t k = 0; k < noted_count; ++k) {
    const std::size_t i = noted[k];
    double sizes[hn::MaxLanes(Tag())];
    hn::StoreU(hn::Abs(position(hn::LoadU(tag, a + i), hn::LoadU(tag, b + i), sign, gain, origin)), tag,
               sizes);
    for (std::size_t lane = 0; lane < hn::Lanes(tag); ++lane) {
      if (sizes[lane] > 1) add_to_tail(pair, i + lane, summary);
    }
  }
}

void summarize_squares_here(const double* a, const double* b, double sign, const double* weights,
                            std::size_t count, const Window& window, SquareSummary& summary) {
  const Pair pair{a, b, sign, weights};
  const std::size_t whole = window.empty ? 0 : count - count % hn::Lanes(Tag());
  for (std::size_t begin = 0; begin < whole; begin += kStretch) {
    const auto stretch = weights != nullptr ? summarize_stretch<true> : summarize_stretch<false>;
    stretch(pair, begin, std::min(begin + kStretch, whole), window, summary);
  }
  // The tail is summed exactly, so it can take any row: also the few that fill no vector.
  for (std::size_t row = whole; row < count; ++row) add_to_tail(pair, row, summary);
}

}  // namespace HWY_NAMESPACE
}  // namespace gramian::simd
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gramian::simd {

HWY_EXPORT(influence_sum_here);
HWY_EXPORT(summarize_squares_here);

InfluenceSum influence_sum(const double* squares, const double* weights, std::size_t count, double rate,
                           double sharpness) {
  return HWY_DYNAMIC_DISPATCH(influence_sum_here)(squares, weights, count, rate, sharpness);
}

void summarize_squares(const double* a, const double* b, double sign, const double* weights,
                       std::size_t count, const Window& window, SquareSummary& summary) {
  HWY_DYNAMIC_DISPATCH(summarize_squares_here)(a, b, sign, weights, count, window, summary);
}

}  // namespace gramian::simd
#endif
