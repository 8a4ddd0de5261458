// The cycles of a column of dates, which are seconds since 1970 on the local clock.
#pragma once

#include <string>
#include <vector>

#include "gramian/dependence.hpp"

namespace gramian::detail {

inline constexpr double kDay = 86'400;

// Those that the dates cover, and that their spacing is fine enough to show. Gaps are passed over.
[[nodiscard]] std::vector<Cycle> cycles_of(const Values& dates);

// A day and a year are each a point on a circle, and one that goes round twice. A week is whether it is the
// weekend, and then the day: its code from 0, for Monday; or if it is `spelled_out`, a 0/1 column for each.
[[nodiscard]] std::vector<std::string> cycle_inputs(Cycle cycle, bool spelled_out);
// With a column for each of those, and NaN for a gap.
[[nodiscard]] Matrix cycle_values(Cycle cycle, const Values& dates, bool spelled_out);

}  // namespace gramian::detail
