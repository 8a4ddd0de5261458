#include "table/cell_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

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
  if (column_.clock) return date(trimmed(cell));
  if (column_.levels.empty()) return number(trimmed(cell));
  if (const auto level = levels_(cell)) return static_cast<double>(*level);
  return is_missing_level(cell) ? std::nan("") : static_cast<double>(column_.levels.size());
}

double CellReader::number(std::string_view cell) {
  if (is_missing(cell)) return std::nan("");
  const std::optional<double> value = parse_cell(cell);
  if (!value) {
    throw DataError(fmt::format(
        "{} is not a plain number, in a column of numbers; mend the cell, or declare the column a category",
        shown(cell)));
  }
  return admit(*value, unit_of(cell));
}

double CellReader::admit(double number, std::string_view sign) {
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

double CellReader::date(std::string_view cell) const {
  if (is_missing(cell) || cell == "NaT") return std::nan("");
  if (holds_times_of_day(column_)) {
    if (const auto time = parse_date(cell, kTimeOfDay)) return time->seconds;
    throw DataError(
        fmt::format("{} is not a time of day from 0:00 to 23:59:59; mend it, or if the column holds no "
                    "times, turn it into numbers or declare it a category",
                    shown(cell)));
  }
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
