// Works out from its first lines how a text table is laid out, or says why that is ambiguous.
#pragma once

#include <cstdint>

#include "cli/table/footer.hpp"
#include "cli/table/input.hpp"
#include "cli/table/table.hpp"
#include "table/cells.hpp"

namespace gramian::cli {

struct Layout {
  Heading heading;
  char delimiter = ',';
  NumberStyle numbers;
  RowShape shape{};
  std::int64_t first_line = 1;  // of the header, or else of the rows
};

// Leaves `lines` just before the first row of data.
[[nodiscard]] Layout find_layout(Lines& lines, const TableFormat& format);

}  // namespace gramian::cli
