// Learning a kernel from the target, under the target's loss.
#pragma once

#include "metric/learning_rows.hpp"

namespace gramian::detail {

// Replaces the inputs' kernel, and the scales or warps before it.
void learn_kernel(Inputs& inputs, const Columns& y, const LearningPlan& plan, Diagnostics& diagnostics);

}  // namespace gramian::detail
