// Learning the metric from the target: a weight for each column and, for a blend, warps and the mix of terms.
#pragma once

#include "metric/learning_rows.hpp"

namespace gramian::detail {

struct LearnedMetric {
  FeatureMap base;  // in place of the inputs' own
  LearnedNoise noise;
};

// The factor on the inverse squared length of the inputs' radial kernel that suits the target best, from a
// scan of every scale down to that of neighbouring rows.
[[nodiscard]] double scan_common_weight(const Inputs& inputs, const Columns& y, bool intercept,
                                        double contamination);

// Nothing if it does not clearly beat one length for all columns; but with categories, that plain blend.
[[nodiscard]] std::optional<LearnedMetric> learn_metric(const Inputs& inputs, const Columns& y,
                                                        const MetricPlan& plan, Diagnostics& diagnostics);

}  // namespace gramian::detail
