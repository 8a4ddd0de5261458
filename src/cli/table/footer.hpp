// Tells what stands below a table from its rows: notes on the source, or another table. A row that is merely
// faulty must never pass for either.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "cli/table/table.hpp"

namespace gramian::cli {

using Fields = std::span<const std::string_view>;

struct RowShape {
  std::size_t width = 0;
  std::size_t least_width = 0;  // if the last columns may be absent
  std::vector<std::size_t> numeric_columns{};

  [[nodiscard]] bool fits(Fields fields) const;
};

// Such as ---+---, which a database's client draws around the names and below the rows.
[[nodiscard]] bool is_rule(const auto& fields) {
  return std::ranges::all_of(fields,
                             [](std::string_view field) {
                               return field.find_first_not_of("-+=: ") == std::string_view::npos;
                             }) &&
         std::ranges::any_of(
             fields, [](std::string_view field) { return field.find("---") != std::string_view::npos; });
}

// Whether the record is a sentence or a header, and no row.
[[nodiscard]] bool ends_table(Fields fields, const RowShape& shape, bool follows_gap);

// The records from there on.
struct Footer {
  bool follows_gap;
  bool has_header = false;
  bool has_numbers = false;
  std::size_t size = 0;

  // False for a row that seems to go on with the table above.
  bool add(Fields fields, const RowShape& shape);
};

}  // namespace gramian::cli
