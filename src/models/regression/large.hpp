// What the Learned kernel does with many rows, so that its time grows in proportion to them.
#pragma once

#include "models/regression/fit.hpp"

namespace gramian::detail {

// The listed rows of every process, as a problem that each could solve alone.
struct Part {
  Part(const Problem& whole, const RowList& rows)
      : inputs(whole.inputs.gathered(rows)), y(whole.inputs.sample.gather(whole.y, rows)) {}

  Inputs inputs;
  Matrix y;
};

// large.cpp. Least squares. As far as the plan says, lambda is chosen on a few boxes of the rows, and they
// are fitted in regions.
[[nodiscard]] RegressionFit fit_least_squares(const Problem& problem, const LargePlan& plan,
                                              const std::vector<Strength>& given, Diagnostics& diagnostics);

// regions.cpp
[[nodiscard]] RegressionFit fit_regions(const Problem& problem, Index region_rows,
                                        const std::vector<Strength>& given, Diagnostics& diagnostics);

// local_rates.cpp. For one target under a log link, from its fit on coordinates.
[[nodiscard]] RegressionFit fit_local_rates(const Problem& problem, const std::vector<Strength>& given,
                                            RegressionFit start, Diagnostics& diagnostics);

}  // namespace gramian::detail
