// The steps of fit_regression that its parts share.
#pragma once

#include "projection/problem.hpp"
#include "regression/normal_equations.hpp"
#include "regression/regressor_state.hpp"

namespace gramian::detail {

struct RegressionFit {
  Regressor::State state;  // without its report
  std::vector<Strength> strengths;
  Vector fitted_means{};  // of each target; empty if only a pass over the rows can tell
};

// One model for all the problem's rows. `fixed` has a strength for each target, or none, to choose them.
[[nodiscard]] RegressionFit fit_whole(Problem& problem, const Columns& y, const RegressionOptions& options,
                                      const std::vector<Strength>& fixed);
// Divide and average.
[[nodiscard]] RegressionFit fit_blocks(Problem& problem, const Columns& y, const RegressionOptions& options,
                                       std::vector<Strength> fixed);

// Multiplies the problem's median gamma by the power of 3 that best explains a subsample's cleaned targets.
void search_bandwidth(Problem& problem, const Columns& y, const RegressionOptions& options);

// The options for a part of the problem's rows, given as the kernel's inputs, on this process alone.
[[nodiscard]] FeatureOptions options_for_part(const Problem& problem, Vector weights);

}  // namespace gramian::detail
