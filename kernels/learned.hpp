// The learned kernel of kernel/learned.hpp, and its derivatives.
#pragma once

#include "kernels/tiles.hpp"

namespace gramian::simd {

inline constexpr std::size_t kRadialTerms = 4;
inline constexpr std::size_t kProductTerm = 3;  // of absolute differences; those before it take squared ones
inline constexpr std::size_t kLearnedTerms = kRadialTerms + 1;  // the last is linear

struct LearnedFormula {
  std::size_t numeric;  // the first columns; the others hold codes
  std::size_t columns;
  const double* weights;    // for each column, one for each term
  const double* variances;  // one for each radial term
};

// out[i + j * out_stride] = k(a_i, b_j), for the padding of `a` too. In single precision, the error is under
// 1e-6 of k(x, x).
void learned_tile(const LearnedFormula& formula, PackedRows<double> a, PackedRows<double> b, double* out,
                  std::size_t out_stride);
void learned_tile(const LearnedFormula& formula, PackedRows<float> a, PackedRows<float> b, float* out,
                  std::size_t out_stride);

// Each starts at 0, and is laid out as the formula's arrays are.
struct LearnedDerivatives {
  double* weights;
  double* variances;
  double* inputs;  // by rows, of the numeric columns
};

// Of the sum of m_ij k(x_i, x_j). The matrix m is symmetric, and its columns are padded with zeros as x is.
void differentiate_learned(const LearnedFormula& formula, PackedRows<double> x, const double* m,
                           const LearnedDerivatives& out);

}  // namespace gramian::simd
