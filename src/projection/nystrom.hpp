// The span of landmarks: how many to take, from which rows, and when to give up for the exact route.
#pragma once

#include "projection/project.hpp"

namespace gramian::detail {

// Up to this many rows, no approximation can save anything.
inline constexpr Index kAlwaysExact = 200;

[[nodiscard]] Projected fit_nystrom(Problem& problem, Fallback fallback, Fineness fineness);

}  // namespace gramian::detail
