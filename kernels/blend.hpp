// The learned kernel of kernel/blend.hpp, and its derivatives.
#pragma once

#include <cstddef>

namespace gramian::simd {

inline constexpr std::size_t kRadialTerms = 3;
inline constexpr std::size_t kBlendTerms = kRadialTerms + 1;  // the last is linear

struct BlendFormula {
  std::size_t numeric;  // the first columns; the others hold codes
  std::size_t columns;
  const double* weights;    // for each column, one for each term
  const double* variances;  // one for each radial term
};

// Rows are packed in panels of this many, column by column, and the last panel is padded.
template <class Number>
inline constexpr std::size_t kPanelRows = 128 / sizeof(Number);

template <class Number>
struct PackedRows {
  const Number* data;
  std::size_t rows;
};

// out[i + j * out_stride] = k(a_i, b_j), for the padding of `a` too. In single precision, the error is under
// 1e-6 of k(x, x).
void blend_tile(const BlendFormula& formula, PackedRows<double> a, PackedRows<double> b, double* out,
                std::size_t out_stride);
void blend_tile(const BlendFormula& formula, PackedRows<float> a, PackedRows<float> b, float* out,
                std::size_t out_stride);

// Each starts at 0, and is laid out as the formula's arrays are.
struct BlendDerivatives {
  double* weights;
  double* variances;
  double* inputs;  // by rows, of the numeric columns
};

// Of the sum of m_ij k(x_i, x_j). The matrix m is symmetric, and its columns are padded with zeros as x is.
void differentiate_blend(const BlendFormula& formula, PackedRows<double> x, const double* m,
                         const BlendDerivatives& out);

}  // namespace gramian::simd
