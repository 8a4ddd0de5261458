// The variance of a new row's y about its prediction, with q the posterior variance of solve/posterior.hpp:
//
//     usual squared error * (1 + q(x)) / (1 + usual q) + (the trend that the prediction does not follow)^2
//
// So held-out rows set its level, and the Gaussian process only its shape. Under a log link the first term
// has the factor mean^power.
#pragma once

#include "models/regression/effects.hpp"
#include "models/regression/fit.hpp"

namespace gramian::detail {

// Within the bounds, and with quantiles in order.
[[nodiscard]] Matrix predictions_at(const Regressor::State& state, const NewRows& rows);

void give_design(RegressionFit& fit, const Inputs& inputs, const Filter& filter, double observations);
// Gives a fit its design and its errors: from its held-out loss; or else from the `held_out` residuals,
// unless there are none; or else from the training rows.
void assess_uncertainty(RegressionFit& fit, const Inputs& inputs, const Columns& y, const Response& response,
                        const Filter& filter, const Matrix& held_out = {}, double mean_exposure = 1);

// q for each output; 0 if the model has no design.
[[nodiscard]] Matrix posterior_variances(const Regressor::State& state, const AnyRows& x,
                                         bool leaves_out = false);
// The root of the factor above.
[[nodiscard]] Matrix widenings(const Regressor::State& state, const Matrix& q);
// The Learned kernel follows a column only so far beyond its training values. For a row that lies further
// out, this is what the rest of the way would add, at the slope of the last stretch.
[[nodiscard]] Matrix unfollowed_trends(const Regressor::State& state, const NewRows& rows,
                                       const Matrix& rates);

// Of each row's total over its exposure.
[[nodiscard]] Matrix deviations_at(const Regressor::State& state, const NewRows& rows,
                                   const Values& exposure);

}  // namespace gramian::detail
