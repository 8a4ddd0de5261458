// The Gram stage of regression: Sigma = E[z z'] and gamma = E[z y].
#pragma once

#include <functional>
#include <memory>

#include "estimators/estimator.hpp"
#include "robust/row_policy.hpp"
#include "solve/linear_system.hpp"

namespace gramian::detail {

struct RegressionOperator {
  std::shared_ptr<const LinearSystem> system;
  // The same estimator at other row weights, for cross-validation. Empty for the empirical one, whose moments
  // can be subtracted.
  std::function<NormalEquations(const Vector& weights)> refit{};
};

// Any estimator but the empirical one takes one target, and estimates the Gram matrix of (z, y), whose errors
// in Sigma and gamma then cancel as they do in least squares. If it weights rows, that enters their
// influence.
[[nodiscard]] RegressionOperator estimate_operator(const Coordinates& z, CountedRows& rows,
                                                   const Estimator& estimator, bool needs_spectrum,
                                                   Diagnostics& diagnostics);

// Iterations never reach, and a robust Gram matrix cannot resolve, eigenvalues far below the largest.
void warn_of_unequal_columns(const Coordinates& z, const Vector& eigenvalues, Diagnostics& diagnostics);

}  // namespace gramian::detail
