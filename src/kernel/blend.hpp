// The kernel that regression learns: three radial terms, each with its own weight for each column, and a
// linear term.
//
//     k(u, u') = v_0 exp(-s_0) + v_1 (1 + r_1) exp(-r_1) + v_2 exp(-r_2) + sum_j w_j3 u_j u'_j
//     s_t = r_t^2 = sum_j w_jt (u_j - u'_j)^2
//
// These are the RBF kernel, and Matern's for nu = 3/2 and 1/2. A column of codes counts as its 0/1 columns
// would, at the cost of one: its squared difference is 1 between different codes, and its product is 1
// between equal ones.
#pragma once

#include <vector>

#include "gramian/kernel.hpp"
#include "kernels/blend.hpp"

namespace gramian::detail {

inline constexpr Index kRadialTerms = simd::kRadialTerms;
inline constexpr Index kBlendTerms = simd::kBlendTerms;

// Rows as the blend's inner loops read them.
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

struct Blend {
  Index numeric = 0;  // the first inputs; the others hold codes
  RowMatrix weights;  // w: inputs x kBlendTerms
  Vector variances;   // v

  [[nodiscard]] simd::BlendFormula formula() const;
  // out(i, j) = k(a_i, b_j), on the calling thread.
  void tile(const Rows& a, const Rows& b, Eigen::Ref<Matrix> out) const;
  [[nodiscard]] Matrix operator()(const Rows& a, const Rows& b) const;
  // Between the rows and themselves, at half the cost. Only the lower triangle is set.
  [[nodiscard]] Matrix lower_triangle(const Rows& x) const;
  [[nodiscard]] Vector diagonal(const Rows& x) const;

  struct Derivatives {
    RowMatrix weights;
    Vector variances;
    RowMatrix inputs;  // of the numeric columns
  };
  // Of the sum of m_ij k(x_i, x_j), for a symmetric m.
  [[nodiscard]] Derivatives derivatives(const Rows& x, const Columns& m) const;
};

// It travels as a CustomKernel, named "learned". The second gives null for any other kernel.
[[nodiscard]] Kernel as_kernel(const Blend& blend);
[[nodiscard]] const Blend* blend_of(const Kernel& kernel);

}  // namespace gramian::detail
