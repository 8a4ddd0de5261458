// The span of landmarks, grown by randomly pivoted Cholesky as far as a plan says.
#pragma once

#include "features/project.hpp"

namespace gramian::detail {

[[nodiscard]] Projected fit_nystrom(const Inputs& inputs, const ProjectionPlan& plan);

}  // namespace gramian::detail
