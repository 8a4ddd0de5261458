#include "cli/table/header_names.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "table/cells.hpp"

namespace gramian::cli {
namespace {

// So many numbers are in order by chance once in 20,000 rows.
constexpr std::size_t kTellingRun = 8;

// NaN for what is not a number.
std::vector<double> numbers_in(const Preview::Record& record, const std::vector<std::size_t>& columns) {
  std::vector<double> numbers;
  for (const std::size_t j : columns) {
    const std::string cell = j < record.fields.size() ? record.fields[j] : "";
    numbers.push_back(parse_number(cell).value_or(parse_number(cell, {','}).value_or(std::nan(""))));
  }
  return numbers;
}

std::vector<double> steps_of(const std::vector<double>& values) {
  std::vector<double> steps;
  for (std::size_t j = 1; j < values.size(); ++j) steps.push_back(values[j] - values[j - 1]);
  return steps;
}

bool run_in_order(const std::vector<double>& values) {
  const std::vector<double> steps = steps_of(values);
  return !steps.empty() && std::ranges::all_of(steps, [&](double step) { return step * steps[0] > 0; });
}

bool are_whole(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double each) { return each == std::floor(each); });
}

bool are_evenly_spaced(const std::vector<double>& values) {
  const std::vector<double> steps = steps_of(values);
  return steps.size() >= 2 &&
         std::ranges::all_of(steps, [&](double step) { return std::abs(step / steps[0] - 1) < 0.02; });
}

// Farther from each column's other values than those are from each other, in most columns.
bool lie_apart(const std::vector<double>& first, const std::vector<std::vector<double>>& rows) {
  std::size_t apart = 0;
  for (std::size_t j = 0; j < first.size(); ++j) {
    double low = std::nan("");
    double high = low;
    for (const auto& row : rows) {
      low = std::fmin(low, row[j]);
      high = std::fmax(high, row[j]);
    }
    apart += std::max(first[j] - high, low - first[j]) > high - low ? 1 : 0;
  }
  return 5 * apart >= 4 * first.size();
}

bool is_unit(std::string_view cell) {
  if (cell.starts_with('#')) return false;  // a spreadsheet's error
  static const std::set<std::string_view> units{
      "A",   "C",   "F",     "Hz",   "J",     "K",     "L",    "N",    "Pa",  "V",  "W",   "atm", "bar",
      "cm",  "d",   "dB",    "day",  "days",  "deg",   "degC", "degF", "ft",  "g",  "h",   "hPa", "in",
      "kHz", "kJ",  "kN",    "kPa",  "kV",    "kW",    "kWh",  "kg",   "km",  "l",  "lb",  "m",   "m2",
      "m3",  "mA",  "mV",    "mbar", "mg",    "min",   "ml",   "mm",   "mol", "ms", "nm",  "Nm",  "ppb",
      "ppm", "psi", "rad",   "rpm",  "s",     "sec",   "t",    "um",   "MPa", "MW", "MWh", "EUR", "GBP",
      "USD", "JPY", "count", "unit", "units", "years", "yr",   "mph",  "ohm"};
  return units.contains(cell) || cell.starts_with('[') || cell.starts_with('(') ||
         std::ranges::any_of(std::array{"/", "%", "^", "°", "µ", "²", "³", "$", "€", "£"},
                             [&](const char* sign) {
                               return cell.size() <= 12 && cell.find(sign) != std::string_view::npos;
                             });
}

// Even steps, another size, and an order, each unlike the rows below; and a label or great length.
int signs_of_axis(std::span<const Preview::Record> records, const std::vector<std::size_t>& numeric_columns) {
  const std::vector<double> first = numbers_in(records.front(), numeric_columns);
  if (records.size() < 3) return 0;
  std::vector<std::vector<double>> rows;
  for (const auto& record : records.subspan(1)) rows.push_back(numbers_in(record, numeric_columns));
  const bool has_label = numeric_columns.front() > 0;
  if (!run_in_order(first)) {
    const bool stands_out = has_label && are_whole(first) && lie_apart(first, rows);
    return stands_out && (rows.size() >= kTellingRun || std::ranges::none_of(rows, are_whole)) ? 2 : 0;
  }
  const auto few_are = [&](auto test) { return 4 * std::ranges::count_if(rows, test) < std::ssize(rows); };
  const bool is_chance =
      first.size() < kTellingRun && std::abs(first.back()) > 2 * std::abs(first.front());  // as 1, 2, 3
  const std::array signs{!is_chance && are_evenly_spaced(first) && few_are(are_evenly_spaced),
                         lie_apart(first, rows), few_are(run_in_order) && first.size() >= kTellingRun,
                         has_label || first.size() >= kTellingRun};
  return static_cast<int>(std::ranges::count(signs, true));
}

// 0, 1, 2 and so on, as wide as a row. Of two such numbers, only if the row has fractions.
bool is_numbering(const std::vector<std::string>& cells, const Preview::Record& row) {
  const auto has_point = [](const std::string& cell) { return cell.find('.') != std::string::npos; };
  return count_from_zero(cells) && cells.size() > 1 && cells.size() == row.filled_size() &&
         (cells.size() > 2 || std::ranges::all_of(row.fields, has_point));
}

// As the names of quantiles have.
bool has_per_cents_alone(std::span<const Preview::Record> records, const std::vector<std::size_t>& columns) {
  return records.size() > 1 && std::ranges::all_of(columns, [&](std::size_t j) {
           const auto has_sign = [&](const Preview::Record& each) {
             return j < each.fields.size() && each.fields[j].ends_with('%');
           };
           return has_sign(records.front()) && std::ranges::none_of(records.subspan(1), has_sign);
         });
}

// pandas calls columns without names 0, 1 and so on, which a row could hold too.
bool has_known_names(const Preview::Record& record, const TableFormat& format) {
  std::set<std::string> cells;
  for (const std::string& field : record.fields) cells.insert(loose_name(field));
  const auto has = [&](const std::string& name) { return cells.contains(loose_name(name)); };
  const auto is_named = [&](const std::string& name) {
    return has(name) &&
           std::ranges::any_of(name, [](unsigned char c) { return std::isalpha(c) != 0 || c > 0x7F; });
  };
  return std::ranges::any_of(format.named_columns, is_named) ||
         (!count_from_zero(format.model_columns) &&
          2 * std::ranges::count_if(format.model_columns, has) >= std::ssize(format.model_columns));
}

}  // namespace

bool count_rows(std::span<const Preview::Record> rows) {
  std::vector<double> index;
  for (const auto& row : rows) index.push_back(numbers_in(row, {0})[0]);
  return (index[0] == 0 || index[0] == 1) &&
         std::ranges::all_of(steps_of(index), [](double step) { return step == 1; });
}

Naming naming_of(std::span<const Preview::Record> records, const std::vector<std::size_t>& numeric_columns,
                 const TableFormat& format) {
  const Preview::Record& record = records.front();
  const std::vector<std::string> cells(record.fields.begin(),
                                       record.fields.begin() + std::ptrdiff_t(record.filled_size()));
  if (cells.empty()) return Naming::no;
  const std::vector<std::string> others(cells.begin() + 1, cells.end());
  const bool is_above_index =
      cells[0].empty() && cells.size() > numeric_columns.back() && std::ranges::none_of(others, is_missing) &&
      (count_from_zero(others) || (records.size() > 2 && count_rows(records.subspan(1))));
  if (is_above_index || has_known_names(record, format)) return Naming::clear;
  // "sample,400,402" is a header, while "s1" may be the label of an odd row.
  const int signs = signs_of_axis(records, numeric_columns);
  if (signs >= 3 && numeric_columns.front() > 0 &&
      cells[0].find_first_of("0123456789") == std::string::npos) {
    return Naming::clear;
  }
  const bool is_doubtful = signs >= 2 || is_numbering(cells, records.back()) ||
                           has_per_cents_alone(records, numeric_columns) ||
                           std::ranges::is_permutation(cells, format.model_columns);
  return is_doubtful ? Naming::doubtful : Naming::no;
}

bool are_units(const std::vector<std::string>& cells) {
  const auto units = std::ranges::count_if(cells, is_unit);
  return units > 0 &&
         2 * units >= std::ranges::count_if(cells, [](const std::string& cell) { return !is_missing(cell); });
}

bool has_repeats(const std::vector<std::string>& cells) {
  std::set<std::string_view> seen;
  return std::ranges::any_of(
      cells, [&](const std::string& cell) { return !cell.empty() && !seen.insert(cell).second; });
}

std::vector<std::string> names_from(std::span<const Preview::Record> header) {
  std::vector<std::string> names = header.front().fields;
  names.resize(header.front().filled_size());
  for (const Preview::Record& line : header.subspan(1)) {
    if (line.filled_size() == 1 && !line.fields[0].empty() && !are_units(line.fields) && !names.empty()) {
      names[0] = line.fields[0];  // pandas' name for its index
    } else if (has_repeats(names)) {
      for (std::size_t j = 0; j < std::min(names.size(), line.fields.size()); ++j) {
        if (!line.fields[j].empty()) names[j] += (names[j].empty() ? "" : "_") + line.fields[j];
      }
    }
  }
  return names;
}

}  // namespace gramian::cli
