// Cells that hold a date, with or without a time of day and an offset from UTC.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/table/table.hpp"
#include "gramian/model_file.hpp"

namespace gramian::cli {

struct Date {
  double seconds;  // since 1970, as written
  std::optional<double> utc_offset{};
};

// In strptime's `format`; or if that is empty, in one that cannot be mistaken: 2024-03-01, 2024/03/01,
// 2024-03 or 1.3.2024, and then perhaps 13:30, 13:30:15.25 and Z or +01:00.
[[nodiscard]] std::optional<Date> parse_date(std::string_view cell, const std::string& format);
// The clock of a column that begins with this date.
[[nodiscard]] Clock clock_of(const Date& first);
// What the clock shows at a cell's date; NaN if it is missing. Throws DataError if it is no date.
[[nodiscard]] double read_date(const Table& table, Index column, const Clock& clock,
                               const std::string& format);
[[nodiscard]] std::string date_text(double seconds);

}  // namespace gramian::cli
