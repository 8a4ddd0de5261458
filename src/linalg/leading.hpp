// The leading eigenpairs of a positive semi-definite operator, by Lanczos iteration, with every answer
// checked.
#pragma once

#include <functional>

#include "gramian/spectrum.hpp"

namespace gramian::linalg {

struct SymmetricOperator {
  Index size;
  std::function<Matrix(const Columns&)> times;
  std::function<Matrix()> dense;  // for small problems, and when the iteration cannot be trusted
};

// Residuals are at most `tolerance` times the largest eigenvalue.
[[nodiscard]] Spectrum leading_eigenpairs(const SymmetricOperator& a, Index count, double tolerance);
[[nodiscard]] Spectrum leading_eigenpairs(const Columns& symmetric, Index count, double tolerance = 1e-13);

}  // namespace gramian::linalg
