// A user's function as an estimator. GramEstimator, in gramian/method.hpp, says what it is given.
#pragma once

#include "estimators/estimator.hpp"

namespace gramian::detail {

[[nodiscard]] Estimate estimate_by_function(const Coordinates& z, const Vector& weights,
                                            const EstimatorSettings& settings, Diagnostics& diagnostics);

}  // namespace gramian::detail
