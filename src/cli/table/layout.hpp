// Works out from its first lines how a text table is laid out, or says why that is ambiguous.
#pragma once

#include <cstdint>

#include "cli/table/cells.hpp"
#include "cli/table/input.hpp"
#include "cli/table/table.hpp"

namespace gramian::cli {

struct Layout {
  Heading heading;
  char delimiter = ',';
  NumberStyle numbers;
};

// Leaves `lines` just before the first row of data.
[[nodiscard]] Layout find_layout(Lines& lines, const TableFormat& format);

}  // namespace gramian::cli
