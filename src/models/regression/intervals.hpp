// Conformal intervals. A held-out residual is divided by the posterior's widening at its row; and then by its
// size, which a second regression learns from the row and its prediction. A new row's is about as likely to
// take any rank among the training rows', whatever its law, so two of those ranks give the ends.
#pragma once

#include "models/regression/effects.hpp"
#include "models/regression/fit.hpp"
#include "models/regression/response.hpp"

namespace gramian::detail {

// error_model.cpp
void check_rows_for_intervals(const Sample& sample);

// Finds the held-out residuals if the inputs ask for them or the rows are dependent. Gives the fit its
// uncertainty, and under `intervals` its error model.
HeldOutRows assess_errors(RegressionFit& fit, const Problem& problem, const Rates& rates,
                          Diagnostics& diagnostics);

// The second regression's rows, from the first so many columns; and the sizes that its predictions stand for.
[[nodiscard]] RowMatrix scale_inputs(const AnyRows& x, Index columns, const Matrix& predictions);
[[nodiscard]] Matrix scales_from(const Matrix& fitted_logs, const Vector& offsets);
// Under Tweedie's law, the mean number of claims is in proportion to this.
[[nodiscard]] Vector claim_intensities(const Vector& rates, const Vector& exposure, double power);

// What an inner model adds to the linear predictors.
[[nodiscard]] Matrix inner_predictors(const InnerModel& inner, const AnyRows& x);

// Of each target's errors about these predictions of it.
[[nodiscard]] Matrix error_scales(const Regressor::State& state, const AnyRows& x, const Matrix& predictions);

// m x 2, for the total over each exposure. `rates` are the predictions of every target.
[[nodiscard]] Matrix interval_ends(const Regressor::State& state, const NewRows& rows, const Matrix& rates,
                                   const Values& exposure, double coverage, Index target);

}  // namespace gramian::detail
