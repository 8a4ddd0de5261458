// Rows that are not independent: names for their groups, and the cycles of their dates.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "gramian/types.hpp"

namespace gramian {

/// What is known of some new rows beside their columns: a value for each, as in the fit's options.
struct Dependence {
  /// A group that the fit saw adds its own effect. Unset: every row is of a new group.
  std::optional<Vector> groups{};
  /// After a fit whose `time` was no column. Unset: a twentieth of the fit's span after its end.
  std::optional<Vector> time{};
};

enum class Cycle { day, week, year };

/// The number for a group's name, as the command and Python give it: the same in every process and version.
/// "7" and "7.0" are one group. Any other numbers will do for `groups`, if the model stays in C++.
[[nodiscard]] double group_id(std::string_view name);

}  // namespace gramian
