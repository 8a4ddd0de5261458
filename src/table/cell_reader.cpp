#include "table/cell_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/calendar.hpp"
#include "gramian/error.hpp"
#include "table/dates.hpp"

namespace gramian::tabular {

bool is_missing_level(std::string_view cell) { return trimmed(cell).empty() || cell == "NA"; }

CellReader::CellReader(Schema::Column column, std::string date_format)
    : column_(std::move(column)),
      date_format_(std::move(date_format)),
      levels_(column_.levels),
      sign_(column_.unit) {}

double CellReader::operator()(std::string_view cell) {
  if (column_.left_out) return 0;
  if (column_.clock) {
    cell = trimmed(cell);
    if (is_missing(cell) || cell == "NaT") return std::nan("");
    return holds_times_of_day(column_) ? time_of_day(cell) : date(cell);
  }
  if (column_.levels.empty()) return number(trimmed(cell));
  if (const auto level = levels_(cell)) return static_cast<double>(*level);
  return is_missing_level(cell) ? std::nan("") : static_cast<double>(column_.levels.size());
}

double CellReader::number(std::string_view cell) {
  if (is_missing(cell)) return std::nan("");
  const std::optional<double> value = parse_cell(cell);
  if (!value) {
    throw DataError(fmt::format("{} is not a plain number, in a column of numbers; {}", shown(cell),
                                looks_numeric(cell)
                                    ? "remove its thousands separators, and write its decimal mark as a point"
                                    : "mend the cell, or declare the column a category"));
  }
  return admit(*value, unit_of(cell));
}

double CellReader::admit(double number, std::string_view sign) {
  if (sign == "%" && column_.doubts_per_cents) {
    throw DataError(
        fmt::format("{0:g}% has a per cent sign, which the column's numbers lacked in the fit; write {0:g} "
                    "or {1:g}, whichever is meant",
                    100 * number, number));
  }
  if (sign == "%") per_cents_.add(number);
  if (sign.empty() && std::abs(number) > std::abs(largest_bare_)) largest_bare_ = number;
  const std::optional<double> limit = std::max(column_.bare_limit, per_cents_.bare_limit());
  if (limit && std::abs(largest_bare_) > *limit) {
    throw DataError(
        fmt::format("{0}{1} lacks the column's per cent sign; write {0:g}% or {2:g}%, whichever is meant",
                    largest_bare_, sign.empty() ? "" : ", higher up,", 100 * largest_bare_));
  }
  if (sign.empty() || sign == sign_) return number;
  if (!sign_.empty()) {
    throw DataError(
        fmt::format("{} is in {}, another currency or unit than the column's {}; convert them to one", number,
                    sign, sign_));
  }
  sign_ = sign;
  return number;
}

// Lengths such as 15:00 and 1:30:00 are no times of day, and show it by their two forms.
double CellReader::time_of_day(std::string_view cell) {
  const std::optional<Date> own = parse_date(cell, column_.date_format);
  const std::optional<Date> time = own ? own : parse_date(cell, kTimeOfDay);
  if (first_time_.empty()) first_time_ = cell;
  const auto has_seconds = [](std::string_view text) {
    return std::ranges::count(text.substr(0, 6), ':') > 1;
  };
  if (!time || has_seconds(cell) != has_seconds(first_time_)) {
    throw DataError(fmt::format(
        "{} is not a time of day {}; mend it, or make it a missing value, as --na-values does. If the column "
        "holds durations, turn them into numbers",
        shown(cell), time ? "of the same form as " + shown(first_time_) : "from 0:00 to 23:59:59"));
  }
  const double seconds = on_clock(*time, column_.clock.value(), cell);
  return seconds - detail::kDay * std::floor(seconds / detail::kDay);
}

double CellReader::date(std::string_view cell) const {
  std::optional<Date> date = parse_date(cell, date_format_);
  for (const std::string& format : {column_.date_format, std::string()}) {
    if (!date) date = parse_date(cell, format);
  }
  if (!date) {
    throw DataError(fmt::format(
        "{} is not a date such as 2024-03-01 13:30{}; mend it, or if the column holds no dates, declare it a "
        "category. --date-format gives another form",
        shown(cell), column_.date_format.empty() ? "" : ", nor of the form " + column_.date_format));
  }
  return on_clock(*date, column_.clock.value(), cell);
}

}  // namespace gramian::tabular
