#include "kernels/learned.hpp"

#include <algorithm>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/learned.cpp"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/highway.h>

#include "kernels/decay-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gramian::simd {
namespace HWY_NAMESPACE {

// Two vectors fit in a panel.
template <class Number>
using PanelTag = hn::CappedTag<Number, kPanelRows<Number> / 2>;

// Row i's first entry. The next ones follow at the distance of a panel's rows.
template <class Number>
HWY_INLINE const Number* row_start(const Number* packed, std::size_t columns, std::size_t i) {
  return packed + i / kPanelRows<Number> * kPanelRows<Number> * columns + i % kPanelRows<Number>;
}

// One column of the row that all others are paired with.
template <class Number>
struct Entry {
  Number value;
  Number smooth;  // its weight in each term
  Number medium;
  Number rough;
  Number product;
  Number linear;  // times the value, if that is a number
};

template <class Number>
class Pairer {
 public:
  explicit Pairer(const LearnedFormula& formula) : formula_(formula), entries_(formula.columns) {
    for (std::size_t c = 0; c < formula.columns; ++c) {
      const auto weight = [&](std::size_t t) {
        return static_cast<Number>(formula.weights[c * kLearnedTerms + t]);
      };
      entries_[c] = {0, weight(0), weight(1), weight(2), weight(3), weight(4)};
    }
  }

  void choose(const Number* row) {
    for (std::size_t c = 0; c < formula_.columns; ++c) entries_[c].value = row[c * kPanelRows<Number>];
    for (std::size_t c = 0; c < formula_.numeric; ++c) {
      entries_[c].linear =
          entries_[c].value * static_cast<Number>(formula_.weights[c * kLearnedTerms + kRadialTerms]);
    }
  }

  // Writes each term's sum over the columns, against `height` packed rows, as one run for each term.
  void pair(const Number* packed, std::size_t height, Number* HWY_RESTRICT sums) const {
    const PanelTag<Number> tag;
    using Vec = hn::Vec<PanelTag<Number>>;
    const std::size_t lanes = hn::Lanes(tag);
    for (std::size_t i = 0; i < height; i += 2 * lanes) {
      const Number* column = row_start(packed, formula_.columns, i);
      Vec low0 = hn::Zero(tag), low1 = low0, low2 = low0, low3 = low0, low4 = low0;
      Vec high0 = low0, high1 = low0, high2 = low0, high3 = low0, high4 = low0;
      const Entry<Number>* entry = entries_.data();
      for (; entry != entries_.data() + formula_.numeric; ++entry, column += kPanelRows<Number>) {
        Vec low = hn::LoadU(tag, column), high = hn::LoadU(tag, column + lanes);
        const Vec value = hn::Set(tag, entry->value), linear = hn::Set(tag, entry->linear);
        low4 = hn::MulAdd(low, linear, low4), high4 = hn::MulAdd(high, linear, high4);
        low = hn::Sub(low, value), high = hn::Sub(high, value);
        const Vec product = hn::Set(tag, entry->product);
        low3 = hn::MulAdd(hn::Abs(low), product, low3), high3 = hn::MulAdd(hn::Abs(high), product, high3);
        low = hn::Mul(low, low), high = hn::Mul(high, high);
        const Vec smooth = hn::Set(tag, entry->smooth);
        low0 = hn::MulAdd(low, smooth, low0), high0 = hn::MulAdd(high, smooth, high0);
        const Vec medium = hn::Set(tag, entry->medium);
        low1 = hn::MulAdd(low, medium, low1), high1 = hn::MulAdd(high, medium, high1);
        const Vec rough = hn::Set(tag, entry->rough);
        low2 = hn::MulAdd(low, rough, low2), high2 = hn::MulAdd(high, rough, high2);
      }
      for (; entry != entries_.data() + formula_.columns; ++entry, column += kPanelRows<Number>) {
        const Vec value = hn::Set(tag, entry->value);
        const auto low = hn::Eq(hn::LoadU(tag, column), value);
        const auto high = hn::Eq(hn::LoadU(tag, column + lanes), value);
        const auto add_unless_equal = [&](Vec& low_sum, Vec& high_sum, Number weight) HWY_ATTR {
          low_sum = hn::Add(low_sum, hn::IfThenZeroElse(low, hn::Set(tag, weight)));
          high_sum = hn::Add(high_sum, hn::IfThenZeroElse(high, hn::Set(tag, weight)));
        };
        add_unless_equal(low0, high0, entry->smooth);
        add_unless_equal(low1, high1, entry->medium);
        add_unless_equal(low2, high2, entry->rough);
        add_unless_equal(low3, high3, entry->product);
        low4 = hn::Add(low4, hn::IfThenElseZero(low, hn::Set(tag, entry->linear)));
        high4 = hn::Add(high4, hn::IfThenElseZero(high, hn::Set(tag, entry->linear)));
      }
      Number* run = sums + i;
      hn::StoreU(low0, tag, run), hn::StoreU(high0, tag, run + lanes);
      hn::StoreU(low1, tag, run + height), hn::StoreU(high1, tag, run + height + lanes);
      hn::StoreU(low2, tag, run + 2 * height), hn::StoreU(high2, tag, run + 2 * height + lanes);
      hn::StoreU(low3, tag, run + 3 * height), hn::StoreU(high3, tag, run + 3 * height + lanes);
      hn::StoreU(low4, tag, run + 4 * height), hn::StoreU(high4, tag, run + 4 * height + lanes);
    }
  }

 private:
  const LearnedFormula& formula_;
  std::vector<Entry<Number>> entries_;
};

template <class Number>
void fill_tile(const LearnedFormula& formula, PackedRows<Number> a, PackedRows<Number> b, Number* out,
               std::size_t out_stride) {
  const PanelTag<Number> tag;
  const std::size_t height = hwy::RoundUpTo(a.rows, 2 * hn::Lanes(tag));
  const auto smooth = hn::Set(tag, static_cast<Number>(formula.variances[0]));
  const auto medium = hn::Set(tag, static_cast<Number>(formula.variances[1]));
  const auto rough = hn::Set(tag, static_cast<Number>(formula.variances[2]));
  const auto product = hn::Set(tag, static_cast<Number>(formula.variances[3]));
  Pairer<Number> pairer(formula);
  std::vector<Number> sums(kLearnedTerms * height);
  for (std::size_t j = 0; j < b.rows; ++j, out += out_stride) {
    pairer.choose(row_start(b.data, formula.columns, j));
    pairer.pair(a.data, height, sums.data());
    // Short loops keep their constants in registers, and let the processor overlap turns.
    const Number* run = sums.data();
    for (std::size_t i = 0; i < height; i += hn::Lanes(tag)) {
      const auto first =
          hn::MulAdd(smooth, decay(tag, hn::LoadU(tag, run + i)), hn::LoadU(tag, run + 4 * height + i));
      hn::StoreU(hn::MulAdd(product, decay(tag, hn::LoadU(tag, run + 3 * height + i)), first), tag, out + i);
    }
    for (std::size_t i = 0; i < height; i += hn::Lanes(tag)) {
      const auto r = hn::Sqrt(hn::LoadU(tag, run + height + i));
      hn::StoreU(hn::MulAdd(hn::MulAdd(medium, r, medium), decay(tag, r), hn::LoadU(tag, out + i)), tag,
                 out + i);
    }
    for (std::size_t i = 0; i < height; i += hn::Lanes(tag)) {
      const auto r = hn::Sqrt(hn::LoadU(tag, run + 2 * height + i));
      hn::StoreU(hn::MulAdd(rough, decay(tag, r), hn::LoadU(tag, out + i)), tag, out + i);
    }
  }
}

constexpr auto& double_tile_here = fill_tile<double>;
constexpr auto& float_tile_here = fill_tile<float>;

HWY_INLINE double lane_sum(hn::Vec<PanelTag<double>> v) {
  return hn::GetLane(hn::SumOfLanes(PanelTag<double>(), v));
}

// Turns the runs of sums s over the columns into m times each radial term's derivative in s.
void to_slopes(const LearnedFormula& formula, const double* m, std::size_t height, double* HWY_RESTRICT runs,
               double* by_variance) {
  const PanelTag<double> tag;
  auto sum0 = hn::Zero(tag), sum1 = sum0, sum2 = sum0, sum3 = sum0;
  for (std::size_t i = 0; i < height; i += hn::Lanes(tag)) {
    const auto weight = hn::LoadU(tag, m + i);
    const auto smooth = hn::Mul(weight, decay(tag, hn::LoadU(tag, runs + i)));
    sum0 = hn::Add(sum0, smooth);
    hn::StoreU(hn::Mul(smooth, hn::Set(tag, -formula.variances[0])), tag, runs + i);

    const auto r1 = hn::Sqrt(hn::LoadU(tag, runs + height + i));
    const auto medium = hn::Mul(weight, decay(tag, r1));
    sum1 = hn::Add(sum1, hn::MulAdd(medium, r1, medium));
    hn::StoreU(hn::Mul(medium, hn::Set(tag, -formula.variances[1] / 2)), tag, runs + height + i);

    // The slope is infinite between equal rows, where every difference that it multiplies is 0.
    const auto r2 = hn::Sqrt(hn::Max(hn::LoadU(tag, runs + 2 * height + i), hn::Set(tag, 1e-40)));
    const auto rough = hn::Mul(weight, decay(tag, r2));
    sum2 = hn::Add(sum2, rough);
    hn::StoreU(hn::Div(hn::Mul(rough, hn::Set(tag, -formula.variances[2] / 2)), r2), tag,
               runs + 2 * height + i);

    const auto product = hn::Mul(weight, decay(tag, hn::LoadU(tag, runs + 3 * height + i)));
    sum3 = hn::Add(sum3, product);
    hn::StoreU(hn::Mul(product, hn::Set(tag, -formula.variances[3])), tag, runs + 3 * height + i);
  }
  by_variance[0] += lane_sum(sum0), by_variance[1] += lane_sum(sum1);
  by_variance[2] += lane_sum(sum2), by_variance[3] += lane_sum(sum3);
}

// For one row's value in one column, and each radial term, the sum of slope times difference over the other
// rows, or times its sign for the product; and for the linear term, of m times value. A code's difference is
// 0 or 1, and its value the reverse.
template <bool kIsNumeric>
void sum_differences(const double* column, std::size_t columns, double own, const double* slopes,
                     const double* m, std::size_t height, double* sums) {
  const PanelTag<double> tag;
  const auto value = hn::Set(tag, own);
  const auto one = hn::Set(tag, 1);
  auto sum0 = hn::Zero(tag), sum1 = sum0, sum2 = sum0, sum3 = sum0, sum4 = sum0;
  for (std::size_t i = 0; i < height; i += hn::Lanes(tag)) {
    const auto others = hn::LoadU(tag, row_start(column, columns, i));
    const auto difference =
        kIsNumeric ? hn::Sub(value, others) : hn::IfThenZeroElse(hn::Eq(others, value), one);
    sum0 = hn::MulAdd(hn::LoadU(tag, slopes + i), difference, sum0);
    sum1 = hn::MulAdd(hn::LoadU(tag, slopes + height + i), difference, sum1);
    sum2 = hn::MulAdd(hn::LoadU(tag, slopes + 2 * height + i), difference, sum2);
    const auto sign = hn::IfThenZeroElse(hn::Eq(others, value), hn::CopySign(one, difference));
    sum3 = hn::MulAdd(hn::LoadU(tag, slopes + 3 * height + i), sign, sum3);
    sum4 = hn::MulAdd(hn::LoadU(tag, m + i), kIsNumeric ? others : hn::Sub(one, difference), sum4);
  }
  sums[0] = lane_sum(sum0), sums[1] = lane_sum(sum1), sums[2] = lane_sum(sum2), sums[3] = lane_sum(sum3);
  sums[4] = lane_sum(sum4);
}

void differentiate_here(const LearnedFormula& formula, PackedRows<double> x, const double* m,
                        const LearnedDerivatives& out) {
  constexpr std::size_t kPanel = kPanelRows<double>;
  const std::size_t height = hwy::RoundUpTo(x.rows, kPanel);
  Pairer<double> pairer(formula);
  std::vector<double> runs(kLearnedTerms * height);
  for (std::size_t i = 0; i < x.rows; ++i, m += height) {
    const double* row = row_start(x.data, formula.columns, i);
    pairer.choose(row);
    pairer.pair(x.data, height, runs.data());
    to_slopes(formula, m, height, runs.data(), out.variances);
    for (std::size_t c = 0; c < formula.columns; ++c) {
      const double own = row[c * kPanel];
      const double* weights = formula.weights + c * kLearnedTerms;
      double* by_weight = out.weights + c * kLearnedTerms;
      double sums[kLearnedTerms];
      if (c >= formula.numeric) {
        sum_differences<false>(x.data + c * kPanel, formula.columns, own, runs.data(), m, height, sums);
        for (std::size_t t = 0; t < kLearnedTerms; ++t) by_weight[t] += sums[t];
        continue;
      }
      // For a symmetric S, the sum of S_ij (u_i - u_j)^2 is twice that of u_i S_ij (u_i - u_j);
      // and likewise for the absolute differences, with their signs.
      sum_differences<true>(x.data + c * kPanel, formula.columns, own, runs.data(), m, height, sums);
      for (std::size_t t = 0; t < kLearnedTerms; ++t) {
        const double twice = t < kRadialTerms ? 2 * sums[t] : sums[t];
        by_weight[t] += own * twice;
        out.inputs[i * formula.numeric + c] += (t == kProductTerm ? 1 : 2) * weights[t] * twice;
      }
    }
  }
}

}  // namespace HWY_NAMESPACE
}  // namespace gramian::simd
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gramian::simd {

HWY_EXPORT(double_tile_here);
HWY_EXPORT(float_tile_here);
HWY_EXPORT(differentiate_here);

void learned_tile(const LearnedFormula& formula, PackedRows<double> a, PackedRows<double> b, double* out,
                  std::size_t out_stride) {
  HWY_DYNAMIC_DISPATCH(double_tile_here)(formula, a, b, out, out_stride);
}

void learned_tile(const LearnedFormula& formula, PackedRows<float> a, PackedRows<float> b, float* out,
                  std::size_t out_stride) {
  HWY_DYNAMIC_DISPATCH(float_tile_here)(formula, a, b, out, out_stride);
}

void differentiate_learned(const LearnedFormula& formula, PackedRows<double> x, const double* m,
                           const LearnedDerivatives& out) {
  HWY_DYNAMIC_DISPATCH(differentiate_here)(formula, x, m, out);
}

}  // namespace gramian::simd
#endif
