// A regression's target under its loss and exposure: what it may hold, and the rate that is fitted.
#pragma once

#include <string>

#include "models/states.hpp"

namespace gramian::detail {

[[nodiscard]] Response response_of(const RegressionOptions& options);
void describe_response(const Response& response, Diagnostics& diagnostics);

// Why a row cannot have this exposure, or this target over it. Empty if it can.
[[nodiscard]] std::string exposure_fault(double exposure);
[[nodiscard]] std::string target_fault(const Response& response, double target, double exposure);
// Throw DataError for the first such row.
void check_exposure(const Values& exposure, Index rows);
void check_response(const Columns& y, const RegressionOptions& options);

// The user's, but 0 for a row without exposure.
[[nodiscard]] std::optional<Vector> exposed_weights(const RegressionOptions& options);
// Each weight times the row's exposure over the mean one, so that the exposure's unit changes nothing.
[[nodiscard]] Sample weighed_by_exposure(const Sample& sample, const Vector& exposure,
                                         Diagnostics& diagnostics);
[[nodiscard]] Matrix rates_of(const Columns& totals, const Vector& exposure);

// Within the bounds, and with each target's quantiles in order.
[[nodiscard]] Matrix predictions_from(Matrix predictors, const Response& response, const Matrix& bounds);

}  // namespace gramian::detail
