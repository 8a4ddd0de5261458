// Tells titles, the header and data apart by what they hold in the columns that are mostly numbers.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "cli/table/preview.hpp"

namespace gramian::cli {

struct TableStart {
  std::size_t record;  // the header, or else the first row
  bool has_header;
  std::size_t width;
};

// `header` is what the user said, if anything. Throws DataError, with the option to pass, where in doubt.
[[nodiscard]] TableStart find_table_start(const Preview& preview, const std::string& source,
                                          std::optional<bool> header);

}  // namespace gramian::cli
