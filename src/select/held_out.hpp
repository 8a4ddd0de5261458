// The mean squared error of each candidate lambda on rows that its fit did not see: candidates x targets.
#pragma once

#include "estimators/regression_operator.hpp"
#include "gramian/gram_operator.hpp"

namespace gramian::detail {

// The stages so far.
struct Evidence {
  const Coordinates& z;
  const CountedRows& rows;
  const RegressionOperator& gram;
  bool intercept;
  const RowList& observations;  // see observation_numbers()
};

// Exact for Tikhonov's filter on the empirical estimator; taken over the pilot rows.
[[nodiscard]] Matrix leave_one_out_errors(const Evidence& data, const std::vector<Strength>& candidates);
// For any filter. Each fold's Sigma and gamma come from the estimator in use.
[[nodiscard]] Matrix fold_errors(const Evidence& data, const FilterOptions& options,
                                 const std::vector<Strength>& candidates);

}  // namespace gramian::detail
