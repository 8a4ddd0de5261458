// Rows with gaps under a Gaussian law, and that law's fit to them by expectation and maximisation. With P the
// precision, M a row's gaps and e its offset from the mean, the gaps have mean -P_MM^-1 P_MO e_O and
// covariance P_MM^-1. Whatever the true law, draws from that keep its second moments, which a Student law's
// would not.
#pragma once

#include <vector>

#include "core/random.hpp"
#include "core/sample.hpp"

namespace gramian::detail {

// Rows that lack the same columns share one factorisation, as the early days of a late listing do.
struct GapPattern {
  RowList columns;
  RowList rows;
};
[[nodiscard]] std::vector<GapPattern> gap_patterns(const Matrix& rows);

struct GaussianLaw {
  Vector mean;
  Matrix precision;

  // Replaces each NaN by its expected value.
  void fill(Matrix& rows, const std::vector<GapPattern>& patterns) const;
  // Turns those expected values into draws, from a generator for each row.
  void add_noise(Matrix& rows, const std::vector<GapPattern>& patterns, std::vector<Random>& noise) const;
  // The lower triangular L with L L' = P_MM.
  [[nodiscard]] Matrix factor_on(const RowList& columns) const;
};

// `counts` are the rows' weights, and sum to 1. Each column needs a value.
[[nodiscard]] GaussianLaw fit_gaussian_law(const Matrix& rows, const Vector& counts);

// The same for distinct rows without any gap, at a small share of the cost.
[[nodiscard]] GaussianLaw fit_law_of_whole_rows(const Matrix& rows, const Vector& counts);

}  // namespace gramian::detail
