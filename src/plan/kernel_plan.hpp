// What a regression learns of its kernel.
#pragma once

#include "metric/learning_rows.hpp"
#include "plan/route.hpp"

namespace gramian::detail {

[[nodiscard]] InputPlan plan_inputs(const RegressionOptions& options);
// Wide sparse rows have too many columns to learn a length for each, so an open kernel is the RBF one.
[[nodiscard]] RegressionOptions suited_to(const AnyRows& x, RegressionOptions options);
// What to learn from the target before any projection; nothing if the options leave nothing open.
[[nodiscard]] std::optional<MetricPlan> plan_metric(const RegressionOptions& options);
// Whether options that name no kernel, gamma or scale leave enough open for the kernel to be learned unasked.
[[nodiscard]] bool suits_learned_kernel(const RegressionOptions& options);
// How to project the subsample on which gamma is searched for; nothing if it is not.
[[nodiscard]] std::optional<ProjectionPlan> plan_bandwidth_search(const RegressionOptions& options,
                                                                  Facts facts);

}  // namespace gramian::detail
