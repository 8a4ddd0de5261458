// Rows that are not independent: names for their groups, and the cycles of their dates.
#pragma once

#include <string_view>
#include <vector>

#include "gramian/types.hpp"

namespace gramian {

enum class Cycle { day, week, year };

/// The number for a group's name, as the command and Python give it: the same in every process and version.
/// "7" and "7.0" are one group. Any other numbers will do for `groups`, if the model stays in C++.
[[nodiscard]] double group_id(std::string_view name);

}  // namespace gramian
