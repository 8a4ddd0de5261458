#include "cli/table/header_names.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>

#include "table/cells.hpp"

namespace gramian::cli {
namespace {

using RecordSpan = std::span<const Preview::Record>;

// So many numbers are in order by chance once in 20,000 rows.
constexpr std::size_t kTellingRun = 8;
// A first row is asked about if the chance that a true one stands out so far is below this.
constexpr double kDoubtfulChance = 0.05;

// What a record holds in the columns of numbers.
struct Figures {
  std::vector<std::string> cells;
  std::vector<double> values;  // NaN for what is not a number
  std::vector<double> steps;

  Figures(const Preview::Record& record, const std::vector<std::size_t>& columns) {
    for (const std::size_t j : columns) {
      const std::string& cell = cells.emplace_back(j < record.fields.size() ? record.fields[j] : "");
      const double value = parse_number(cell).value_or(parse_number(cell, {','}).value_or(std::nan("")));
      if (!values.empty()) steps.push_back(value - values.back());
      values.push_back(value);
    }
  }

  [[nodiscard]] bool are_in_order() const {
    return !steps.empty() && std::ranges::all_of(steps, [&](double step) { return step * steps[0] > 0; });
  }
  [[nodiscard]] bool are_long_run() const { return values.size() >= kTellingRun && are_in_order(); }
  [[nodiscard]] bool are_evenly_spaced() const {
    return steps.size() >= 2 &&
           std::ranges::all_of(steps, [&](double step) { return std::abs(step / steps[0] - 1) < 0.02; });
  }
  [[nodiscard]] bool are_numbering() const { return cells.size() > 1 && count_from_zero(cells); }
  [[nodiscard]] bool are_whole() const {
    return std::ranges::all_of(cells, [](const std::string& cell) {
      return !cell.empty() && cell.find_first_not_of("0123456789") == std::string::npos;
    });
  }
  [[nodiscard]] bool are_per_cents() const {
    return std::ranges::all_of(cells, [](const std::string& cell) { return cell.ends_with('%'); });
  }
};

// Farther from each column's other values than those are from each other, in most columns.
bool lie_apart(const Figures& first, const std::vector<Figures>& rows) {
  std::size_t apart = 0;
  for (std::size_t j = 0; j < first.values.size(); ++j) {
    double low = std::nan("");
    double high = low;
    for (const Figures& row : rows) {
      low = std::fmin(low, row.values[j]);
      high = std::fmax(high, row.values[j]);
    }
    apart += std::max(first.values[j] - high, low - first.values[j]) > high - low ? 1 : 0;
  }
  return rows.size() > 1 && 5 * apart >= 4 * first.values.size();
}

// "sample,400,402,404" is, while "s1" may be the label of an odd row, and 100, 200, 300 its cells.
bool is_like_wavelengths(const std::string& label, const Figures& figures) {
  return label.find_first_of("0123456789") == std::string::npos && figures.are_in_order() &&
         (figures.are_long_run() || std::abs(figures.values.back()) <= 2 * std::abs(figures.values.front()));
}

// Names that are numbers, such as years, wavelengths or quantiles, have forms that the rows below them lack.
// If k of n rows have a form, a true first row has it with the chance (k + 1) / (n + 2): Laplace's rule. The
// forms' chances are multiplied.
Naming naming_by_form(RecordSpan records, const std::vector<std::size_t>& columns, bool was_headerless) {
  const Figures first(records.front(), columns);
  std::vector<Figures> rows;
  for (const auto& record : records.subspan(1)) rows.emplace_back(record, columns);
  if (rows.empty() || has_repeats(first.cells)) return Naming::no;
  const double if_alone = 1.0 / static_cast<double>(rows.size() + 2);
  const auto chance_of = [&](auto form) {
    return std::invoke(form, first) ? static_cast<double>(std::ranges::count_if(rows, form) + 1) * if_alone
                                    : 1;
  };
  const bool has_label = columns.front() > 0;
  const bool may_be_axis = has_label ? first.are_in_order() : first.are_long_run();
  // Any other row that lies apart is an outlier.
  const bool is_apart = (may_be_axis || first.are_whole()) && lie_apart(first, rows);
  const double as_axis =
      chance_of(&Figures::are_evenly_spaced) * chance_of(&Figures::are_long_run) * (is_apart ? if_alone : 1);
  // To take it for names unasked needs more than one form that is its alone.
  if (has_label && as_axis <= if_alone / 4 && is_like_wavelengths(records[0].fields[0], first)) {
    return Naming::clear;
  }
  const double chance = as_axis * (was_headerless ? 1 : chance_of(&Figures::are_whole));
  // No short table shows so small a chance. There, it is enough that a labelled row is alone with a form.
  const double limit = has_label && rows.size() > 2 ? std::max(kDoubtfulChance, if_alone) : kDoubtfulChance;
  // pandas numbers the columns that have no names, and gives quantiles in per cents.
  const bool is_from_pandas =
      (first.are_numbering() && (columns.size() > 2 || chance_of(&Figures::are_numbering) == if_alone)) ||
      chance_of(&Figures::are_per_cents) == if_alone;
  return chance <= limit || is_from_pandas ? Naming::doubtful : Naming::no;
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

// pandas calls columns without names 0, 1 and so on, which a row could hold too. In an option, a number up to
// the width is a position.
bool has_known_names(const Preview::Record& record, const TableFormat& format) {
  std::set<std::string> cells;
  for (const std::string& field : record.fields) cells.insert(loose_name(field));
  const auto has = [&](const std::string& name) { return cells.contains(loose_name(name)); };
  const auto is_named = [&](const std::string& name) {
    return has(name) && parse_number(name).value_or(HUGE_VAL) > static_cast<double>(record.fields.size());
  };
  return std::ranges::any_of(format.named_columns, is_named) ||
         (!count_from_zero(format.model_columns) &&
          2 * std::ranges::count_if(format.model_columns, has) >= std::ssize(format.model_columns));
}

}  // namespace

bool count_rows(RecordSpan rows) {
  double next = rows[0].fields[0] == "0" ? 0 : 1;
  return std::ranges::all_of(rows, [&](const auto& row) { return parse_number(row.fields[0]) == next++; });
}

Naming naming_of(RecordSpan records, const std::vector<std::size_t>& numeric_columns,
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
  const Naming naming = naming_by_form(records, numeric_columns, format.was_headerless);
  return std::ranges::is_permutation(cells, format.model_columns) ? std::max(naming, Naming::doubtful)
                                                                  : naming;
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

std::vector<std::string> names_from(RecordSpan header) {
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
