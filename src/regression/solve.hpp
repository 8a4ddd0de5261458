// The last stage of every method: choose lambda for each target, and apply the filter.
#pragma once

#include "regression/selection.hpp"
#include "regression/smoother.hpp"

namespace gramian::detail {

// Targets that share their row weights.
struct LeastSquares {
  const Vector& weights;
  Columns y;
  Columns held;                 // the weight that leaves with each row, for each target
  const RowList& observations;  // see observation_numbers()
  std::vector<Strength> fixed;  // one for each target, or none
  // For each target, whether it was cleaned, so that the marginal likelihood alone should choose lambda.
  std::vector<bool> is_clean{};
  const Smoother* smoother = nullptr;  // at these weights, if there is one already
};

struct Solution {
  Vector coefficients;  // on the coordinates
  double intercept = 0;
  Strength strength{};
  RegularizationPath path{};
};

[[nodiscard]] std::vector<Solution> solve(const Coordinates& z, const LeastSquares& data,
                                          const RegressionOptions& options, Report& report);

}  // namespace gramian::detail
