// What a regression learns of its kernel. Only the options of that stage have a say.
#pragma once

#include "metric/learning_rows.hpp"
#include "plan/route.hpp"

namespace gramian::detail {

// Why the Learned kernel cannot go with these options; empty if it can. The default kernel is then the RBF
// one.
[[nodiscard]] std::string obstacle_to_learned_kernel(const RegressionOptions& options);
// With the default kernel settled, for these rows.
[[nodiscard]] RegressionOptions suited_to(const AnyRows& x, RegressionOptions options);

[[nodiscard]] InputPlan plan_inputs(const RegressionOptions& options);
// Without its losses. Nothing if the options leave nothing open.
[[nodiscard]] std::optional<LearningPlan> plan_learning(const RegressionOptions& options,
                                                        const Inputs& inputs);

}  // namespace gramian::detail
