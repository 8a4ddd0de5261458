// Cells that hold a date, with or without a time of day and an offset from UTC.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "gramian/model_file.hpp"

namespace gramian::tabular {

struct Date {
  double seconds;  // since 1970, as written
  std::optional<double> utc_offset{};
};

// In strptime's `format`; or if that is empty, in one that cannot be mistaken: 2024-03-01, 2024/03/01,
// 2024-03 or 1.3.2024, and then perhaps 13:30, 13:30:15.25 and Z or +01:00.
[[nodiscard]] std::optional<Date> parse_date(std::string_view cell, const std::string& format);
// The format of such a time without a date. Its day is the first of 1970.
inline constexpr const char* kTimeOfDay = "%T";
// The formats that are tried on a column. One is taken only if no other reads as many of its cells. A
// year of two digits leaves its century in doubt.
inline constexpr std::array kDateFormats{"",         "%d/%m/%Y", "%m/%d/%Y",  "%d-%m-%Y",      "%m-%d-%Y",
                                         "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%a, %b %d, %Y", "%b %Y",
                                         "%b-%Y",    "%Y %b",    "%Y-%b",     kTimeOfDay};
// Whether a date at this offset from UTC is on a clock at that one. An hour's difference is summer time,
// unless either is UTC itself.
[[nodiscard]] bool is_on_clock(double utc_offset, double of_clock);
// What the clock shows at a cell's date. Throws DataError if that would take the rules of its zone.
[[nodiscard]] double on_clock(const Date& date, const Clock& clock, std::string_view cell);
// Whether its format has no part of a date.
[[nodiscard]] bool holds_times_of_day(const Schema::Column& column);
[[nodiscard]] std::string date_text(double seconds, const Schema::Column& column);

}  // namespace gramian::tabular
