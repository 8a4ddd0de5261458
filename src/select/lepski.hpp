#pragma once

#include "solve/filter.hpp"
#include "solve/normal_equations.hpp"

namespace gramian::detail {

// Lepski's balancing principle: the strongest candidate whose fit is within the noise of every weaker one's.
[[nodiscard]] Index balanced_candidate(const NormalEquations& equations, Index target, const Filter& filter,
                                       const std::vector<Strength>& candidates, double count, bool intercept);

}  // namespace gramian::detail
