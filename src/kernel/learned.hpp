// The values and the derivatives of the Learned kernel.
#pragma once

#include <vector>

#include "gramian/kernel.hpp"
#include "kernels/learned.hpp"

namespace gramian::detail {

inline constexpr Index kRadialTerms = simd::kRadialTerms;
inline constexpr Index kProductTerm = simd::kProductTerm;
inline constexpr Index kLearnedTerms = simd::kLearnedTerms;

// Rows as the inner loops read them.
template <class Number>
class Panels {
 public:
  static constexpr Index kRows = simd::kPanelRows<Number>;
  [[nodiscard]] static Index padded(Index rows) { return (rows + kRows - 1) / kRows * kRows; }

  explicit Panels(const Rows& x) : columns_(x.cols()), values_(padded(x.rows()) * x.cols()) {
    for (Index i = 0; i < x.rows(); ++i) {
      Number* row = values_.data() + i / kRows * kRows * columns_ + i % kRows;
      for (Index j = 0; j < columns_; ++j) row[j * kRows] = static_cast<Number>(x(i, j));
    }
  }
  // `first` must start a panel.
  [[nodiscard]] simd::PackedRows<Number> rows(Index first, Index count) const {
    return {values_.data() + first * columns_, static_cast<std::size_t>(count)};
  }

 private:
  Index columns_;
  std::vector<Number> values_;
};

// Null for any other kernel.
[[nodiscard]] inline const Learned* learned_of(const Kernel& kernel) {
  return std::get_if<Learned>(&kernel.form());
}
[[nodiscard]] inline bool is_still_to_learn(const Kernel& kernel) {
  return kernel.is<Learned>() && learned_of(kernel)->weights.size() == 0;
}

[[nodiscard]] simd::LearnedFormula formula_of(const Learned& kernel);
// out(i, j) = k(a_i, b_j), on the calling thread.
void evaluate_learned(const Learned& kernel, const Rows& a, const Rows& b, Eigen::Ref<Matrix> out);
// Between the rows and themselves, at half the cost. Only the lower triangle is set.
[[nodiscard]] Matrix lower_triangle(const Learned& kernel, const Rows& x);
[[nodiscard]] Vector diagonal_of(const Learned& kernel, const Rows& x);

// The kernel on these of its inputs, in their order.
[[nodiscard]] Kernel on_some_inputs(const Kernel& learned, const std::vector<Index>& kept);

// Of the sum of m_ij k(x_i, x_j), for a symmetric m.
struct LearnedGradient {
  RowMatrix weights;
  Vector variances;
  RowMatrix inputs;  // the numeric ones
};
[[nodiscard]] LearnedGradient gradient_of(const Learned& kernel, const Rows& x, const Columns& m);

}  // namespace gramian::detail
