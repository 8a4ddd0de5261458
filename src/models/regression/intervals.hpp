// Conformal intervals. A second regression learns the size of the held-out residuals, from the row and its
// prediction. A new row's residual over that size is then about as likely to take any rank among the training
// rows', whatever its law, so two of those ranks give the ends.
#pragma once

#include "models/regression/fit.hpp"
#include "models/regression/response.hpp"

namespace gramian::detail {

void check_rows_for_intervals(const Sample& sample);

// In the user's units, and NaN for a row that was set aside or not needed. If the solve did not leave each
// row out, folds are fitted again at the same kernel and lambda.
[[nodiscard]] Matrix held_out_residuals(const RegressionFit& fit, const Problem& problem,
                                        Diagnostics& diagnostics);

// Finds those residuals if the inputs ask for them, and under `intervals` gives the fit its error model.
HeldOutRows assess_errors(RegressionFit& fit, const Problem& problem, const Rates& rates,
                          Diagnostics& diagnostics);

// What an inner model adds to the linear predictors.
[[nodiscard]] Matrix inner_predictors(const InnerModel& inner, const AnyRows& x);

// Of each target's errors about these predictions of it.
[[nodiscard]] Matrix error_scales(const ErrorModel& errors, const AnyRows& x, const Matrix& predictions);

// m x 2, for the total over each exposure. `rates` are the predictions of every target.
[[nodiscard]] Matrix interval_ends(const Regressor::State& state, const AnyRows& x, const Matrix& rates,
                                   const Values& exposure, double coverage, Index target);

}  // namespace gramian::detail
