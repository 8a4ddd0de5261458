// Regression on given coordinates: the method screens, cleans or weights each target, and a filter solves.
#pragma once

#include "projection/problem.hpp"
#include "regression/solve.hpp"
#include "regression/targets.hpp"

namespace gramian::detail {

struct TargetFits {
  std::vector<Solution> solutions;  // one for each target
  Matrix shown_weights;             // how much each row counted, for the user
  Matrix solver_weights{};          // those of the last solve; empty if they were the sample's
};

// Cleans the targets in place. `fixed` has a strength for each of them, or none, to choose them.
[[nodiscard]] TargetFits fit_targets(Problem& problem, Coordinates& z, TargetUnits& targets,
                                     const RegressionOptions& options, const std::vector<Strength>& fixed);

}  // namespace gramian::detail
