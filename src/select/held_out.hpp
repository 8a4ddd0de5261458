// The mean squared error of each candidate lambda on rows that its fit did not see.
#pragma once

#include "estimators/regression_operator.hpp"
#include "gramian/gram_operator.hpp"
#include "select/held_out_plan.hpp"

namespace gramian::detail {

// The stages so far.
struct Evidence {
  const Coordinates& z;
  const CountedRows& rows;
  const RegressionOperator& gram;
  bool intercept;
  const HeldOutPlan& plan;
};

struct HeldOutError {
  double fitted;  // against the targets and weights that the row policies left: the steadier guide to lambda
  double raw;     // against the user's, on the rows that were not set aside: what new rows will show
};

// Of the chosen lambda, and of the target's mean alone.
struct HeldOutLoss {
  HeldOutError of_fit;
  HeldOutError of_mean;
  double count;  // of observations
};

// A row for each candidate and then one for the mean alone; a column for each target.
struct HeldOutErrors {
  Matrix fitted;
  Matrix raw;

  [[nodiscard]] HeldOutError at(Index row, Index target) const {
    return {fitted(row, target), raw(row, target)};
  }
};

// Exact for Tikhonov's filter on the empirical estimator; taken over the pilot rows.
[[nodiscard]] HeldOutErrors leave_one_out_errors(const Evidence& data,
                                                 const std::vector<Strength>& candidates);
// Of the raw target at one lambda, for each of this process's rows.
[[nodiscard]] Vector leave_one_out_residuals(const Evidence& data, Index target, double regularization);
// For any filter. Each fold's Sigma and gamma come from the estimator in use.
[[nodiscard]] HeldOutErrors fold_errors(const Evidence& data, const FilterOptions& options,
                                        const std::vector<Strength>& candidates);

}  // namespace gramian::detail
