// The exponential of the kernels. Highway includes this once for each instruction set, by toggling the guard.
#if defined(GRAMIAN_KERNELS_DECAY) == defined(HWY_TARGET_TOGGLE)
#ifdef GRAMIAN_KERNELS_DECAY
#undef GRAMIAN_KERNELS_DECAY
#else
#define GRAMIAN_KERNELS_DECAY
#endif

#include <hwy/highway.h>

#include <numbers>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace gramian::simd {
namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// exp(-v) for v >= 0, to 2 ulp, and 0 where that is not a normal number. With only this range to serve
// it takes a third of the time of Highway's Exp: exp(-v) = 2^k exp(r), by Taylor's series for |r| < 0.35.
template <class Tag, class Vec = hn::Vec<Tag>>
requires std::is_same_v < hn::TFromD<Tag>,
double > HWY_INLINE Vec decay(Tag tag, Vec v) {
  const auto c = [&](double value) HWY_ATTR { return hn::Set(tag, value); };
  // Adding 1.5 * 2^52 rounds to the integer k, and leaves the biased exponent of 2^k in the low bits.
  const Vec rounder = c(0x1.8p52 + 1023);
  const Vec rounded = hn::NegMulAdd(v, c(std::numbers::log2e), rounder);
  const Vec k = hn::Sub(rounded, rounder);
  // The two constants add up to ln 2.
  const Vec r = hn::MulSub(k, c(-0x1.a39ef35793c76p-33), hn::MulAdd(k, c(0x1.62e42feep-1), v));
  const Vec r2 = hn::Mul(r, r);
  Vec even = hn::MulAdd(r2, c(1.0 / 479001600), c(1.0 / 3628800));
  Vec odd = hn::MulAdd(r2, c(1.0 / 39916800), c(1.0 / 362880));
  even = hn::MulAdd(r2, hn::MulAdd(r2, even, c(1.0 / 40320)), c(1.0 / 720));
  odd = hn::MulAdd(r2, hn::MulAdd(r2, odd, c(1.0 / 5040)), c(1.0 / 120));
  even = hn::MulAdd(r2, hn::MulAdd(r2, even, c(1.0 / 24)), c(0.5));
  odd = hn::MulAdd(r2, hn::MulAdd(r2, odd, c(1.0 / 6)), c(1));
  const Vec series = hn::MulAdd(r, hn::MulAdd(r, even, odd), c(1));
  const Vec power = hn::BitCast(tag, hn::ShiftLeft<52>(hn::BitCast(hn::RebindToUnsigned<Tag>(), rounded)));
  return hn::IfThenElseZero(hn::Lt(v, c(708)), hn::Mul(series, power));
}

// The same in single precision, to 2e-7. It stops falling at exp(-40), so that no product with it is
// subnormal, and slow.
template <class Tag, class Vec = hn::Vec<Tag>>
requires std::is_same_v < hn::TFromD<Tag>,
float > HWY_INLINE Vec decay(Tag tag, Vec v) {
  const auto c = [&](float value) HWY_ATTR { return hn::Set(tag, value); };
  v = hn::Min(v, c(40));
  const Vec rounder = c(0x1.8p23F + 127);
  const Vec rounded = hn::NegMulAdd(v, c(std::numbers::log2e_v<float>), rounder);
  const Vec k = hn::Sub(rounded, rounder);
  const Vec r = hn::MulSub(k, c(-0x1.7f7d1cp-20F), hn::MulAdd(k, c(0x1.62e4p-1F), v));
  const Vec r2 = hn::Mul(r, r);
  const Vec even = hn::MulAdd(r2, hn::MulAdd(r2, c(1.0F / 720), c(1.0F / 24)), c(0.5F));
  const Vec odd = hn::MulAdd(r2, hn::MulAdd(r2, c(1.0F / 120), c(1.0F / 6)), c(1));
  const Vec series = hn::MulAdd(r, hn::MulAdd(r, even, odd), c(1));
  return hn::Mul(series,
                 hn::BitCast(tag, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Tag>(), rounded))));
}

}  // namespace HWY_NAMESPACE
}  // namespace gramian::simd
HWY_AFTER_NAMESPACE();

#endif
