#include "table/dates.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <array>
#include <cctype>
#include <chrono>
#include <cmath>
#include <cstring>
#include <ctime>

#include "gramian/error.hpp"
#include "table/cells.hpp"

namespace gramian::tabular {
namespace {

constexpr double kHour = 3600;

// Moves past the first of the formats that the text begins with, if any.
bool take(const char*& text, std::tm& fields, std::initializer_list<const char*> formats) {
  for (const char* format : formats) {
    std::tm tried = fields;
    const char* rest = strptime(text, format, &tried);
    if (rest == nullptr) continue;
    fields = tried;
    text = rest;
    return true;
  }
  return false;
}

// A score such as 3:1 has none.
bool has_minutes(std::string_view cell) {
  const std::size_t colon = cell.find(':');
  return colon != std::string_view::npos && colon + 2 < cell.size() &&
         std::isdigit(static_cast<unsigned char>(cell[colon + 2])) != 0;
}

// With "1:30 p.m.", and the narrow space that browsers write there, as strptime reads them.
std::string with_plain_suffix(std::string_view cell) {
  if (!cell.ends_with('.') && (is_ascii(cell) || cell.find(':') == std::string_view::npos)) {
    return std::string(cell);
  }
  std::string plain = folded(cell);
  if (!plain.ends_with('m') && !plain.ends_with(".m.")) return std::string(cell);
  if (plain.ends_with(".m.")) plain.replace(plain.size() - 3, 3, "m");
  return plain;
}

}  // namespace

std::optional<Date> parse_date(std::string_view cell, const std::string& format) {
  const std::string copy = with_plain_suffix(trimmed(cell));
  const char* text = copy.c_str();
  std::tm fields{};
  fields.tm_mday = 1;
  fields.tm_year = 70;
  if (!(format.empty()         ? take(text, fields, {"%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%Y-%m"})
        : format == kTimeOfDay ? has_minutes(copy)
                               : take(text, fields, {format.c_str()}))) {
    return std::nullopt;
  }
  const std::chrono::year_month_day day =
      std::chrono::year(1900 + fields.tm_year) / (fields.tm_mon + 1) / fields.tm_mday;
  if (!day.ok() || day.year() < std::chrono::year(1000)) return std::nullopt;  // as 1/3/24 would be
  take(text, fields, {"T%H:%M:%S", "T%H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S", " %H:%M"});
  Date date{24 * kHour * static_cast<double>(std::chrono::sys_days(day).time_since_epoch().count()) +
            kHour * fields.tm_hour + 60 * fields.tm_min + fields.tm_sec};
  const bool has_seconds = std::count(copy.c_str(), text, ':') >= 2 || format.find("%S") != std::string::npos;
  if (*text == '.' && has_seconds) {
    const std::string_view fraction(text, 1 + std::strspn(text + 1, "0123456789"));
    date.seconds += parse_number(fraction).value_or(0);
    text += fraction.size();
  }
  if (take(text, fields, {" %z", " UTC"}) || format.find("%z") != std::string::npos) {
    date.utc_offset = fields.tm_gmtoff;
  }
  return *text == '\0' ? std::optional(date) : std::nullopt;
}

bool is_on_clock(double utc_offset, double of_clock) {
  return std::abs(of_clock - utc_offset) <= kHour && of_clock != 0 && utc_offset != 0;
}

double on_clock(const Date& date, const Clock& clock, std::string_view cell) {
  if (!date.utc_offset || !clock.utc_offset) return date.seconds;
  const double shift = *clock.utc_offset - *date.utc_offset;
  if (is_on_clock(*date.utc_offset, *clock.utc_offset)) return date.seconds;
  if (clock.zone.empty() || clock.zone == "UTC") return date.seconds + shift;
  if (std::abs(shift) <= kHour && !cell.ends_with('Z')) return date.seconds;
  throw DataError(fmt::format("{} is not in the model's zone, {}; save the dates in that one", shown(cell),
                              shown(clock.zone)));
}

bool holds_times_of_day(const Schema::Column& column) {
  const std::string& format = column.date_format;
  for (std::size_t at = format.find('%'); at < format.size(); at = format.find('%', at + 1)) {
    if (std::string_view("HIklMSpRrTz").find(format[at + 1]) == std::string_view::npos) return false;
  }
  return !format.empty();
}

std::string date_text(double seconds, const Schema::Column& column) {
  const std::tm fields = fmt::gmtime(static_cast<std::time_t>(std::llround(seconds)));
  return holds_times_of_day(column) ? fmt::format("{:%T}", fields) : fmt::format("{:%F %T}", fields);
}

}  // namespace gramian::tabular
