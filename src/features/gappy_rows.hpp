// Rows with gaps under a multivariate Student law, and that law's fit to them by expectation and
// maximisation. With P the precision and M a row's gaps, the gaps have mean -P_MM^-1 P_MO e_O and scatter
// P_MM^-1 / w, where e is the row's offset from the mean and w = (nu + |O|) / (nu + e' P e) is its weight.
#pragma once

#include <vector>

#include "core/sample.hpp"

namespace gramian::detail {

// Rows that lack the same columns share one factorisation, as the early days of a late listing do.
struct GapPattern {
  RowList columns;
  RowList rows;
};
[[nodiscard]] std::vector<GapPattern> gap_patterns(const Matrix& rows);

struct StudentLaw {
  Vector mean;
  Matrix precision;
  double calibration = 1;  // the squared error of held-out cells over what the law expects of them

  // Replaces each NaN by its expected value, and returns the rows' weights.
  Vector fill(Matrix& rows, const std::vector<GapPattern>& patterns) const;
  // The lower triangular L with L L' = P_MM.
  [[nodiscard]] Matrix factor_on(const RowList& columns) const;
};

// `counts` are the rows' own weights. Each column needs a value.
[[nodiscard]] StudentLaw fit_student_law(const Matrix& rows, const Vector& counts);

}  // namespace gramian::detail
