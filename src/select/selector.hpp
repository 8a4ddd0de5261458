// The last stage of regression: choose each target's lambda unless it is given, and apply the filter.
#pragma once

#include "select/held_out.hpp"

namespace gramian::detail {

enum class Criterion {
  leave_one_out,
  marginal_likelihood,  // with leave-one-out, unless the target's noise was made light-tailed
  folds,
  lepski,
};

struct Selection {
  Criterion criterion = Criterion::folds;
  bool bounds_fit = false;  // raise a chosen lambda until the fit is within bounds on the rows set aside
};

// The one strength that the options fix without any data but the total weight, if they do.
[[nodiscard]] std::optional<Strength> given_strength(const FilterOptions& options, double total_weight);

struct Filtered {
  Solution solution;
  RegularizationPath path{};
};

// `given` has a strength for each target, or none, to choose them.
[[nodiscard]] std::vector<Filtered> select_and_filter(const Evidence& data, const FilterOptions& options,
                                                      const Selection& selection,
                                                      const std::vector<Strength>& given,
                                                      Diagnostics& diagnostics);

}  // namespace gramian::detail
