#pragma once

#include "gramian/gram_operator.hpp"
#include "models/states.hpp"
#include "plan/stages.hpp"

namespace gramian::detail {

// The last stage of a covariance: shrink the estimate as asked, and invert it. The state lacks its report.
[[nodiscard]] GramEstimate::State covariance_from(const Coordinates& z, const CountedRows& rows,
                                                  Estimate estimate, const Stages& stages,
                                                  const ShrinkageOptions& options, Diagnostics& diagnostics);

// Warns of columns that the estimator serves badly, and of rows that still dominate.
void review_covariance(const Coordinates& z, const CountedRows& rows, const Estimate& estimate,
                       const Stages& stages, Diagnostics& diagnostics);

}  // namespace gramian::detail
