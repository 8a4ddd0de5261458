#include "table/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/rows.hpp"
#include "gramian/error.hpp"
#include "table/cells.hpp"
#include "table/dates.hpp"
#include "table/levels.hpp"

namespace gramian::tabular {
namespace {

constexpr Index kBlockCells = 16'384;
constexpr Index kFewestIds = 5;
// Names may repeat by chance, and rows by mistake. A level that is so rare says nothing of a new row: on 29
// real tables, keeping such text changed the median error by 0.1%.
constexpr double kDistinctShareOfIds = 0.9;
// Of text that was not declared a category: each level would cost 8 bytes a row.
constexpr Index kMostSpelledOutLevels = 1000;

// Whether the test holds for most of the cells, or for most of the different texts.
bool holds_mostly(const TextCounts& counts, const auto& test) {
  Index by_cells = 0;
  Index by_texts = 0;
  for (const auto& [text, count] : counts) {
    if (is_missing(trimmed(text))) continue;
    const Index vote = test(trimmed(text)) ? 1 : -1;
    by_cells += vote * count;
    by_texts += vote;
  }
  return by_cells > 0 || by_texts > 0;
}

Index cells_in(const TextCounts& counts) {
  Index cells = 0;
  for (const auto& [text, count] : counts) cells += count;
  return cells;
}

const std::string& first_word(const TextCounts& counts) {
  return std::ranges::find_if(counts, [](const auto& entry) { return is_word(entry.first); })->first;
}

[[noreturn]] void refuse_dates(const std::string& name, const std::string& example) {
  throw DataError(
      fmt::format("column {} holds dates whose form is in doubt, such as {}. Turn them into "
                  "dates such as 2024-03-01 13:30 or into numbers, declare a category, or drop the column. "
                  "The command also takes their form, as in --date-format %d/%m/%Y",
                  shown(name), shown(example)));
}

// Serial numbers have dashes, dots and colons too.
bool is_doubtful_date(std::string_view cell) {
  return (looks_like_time(cell) && cell.find('/') != std::string_view::npos) ||
         parse_date(cell, "%d-%b-%y") || parse_date(cell, "%b-%y");
}

// Such as 38:31:00 or 44:55.2; or as pandas writes them, 2 days 15:17:00.
bool is_duration(std::string_view cell) {
  constexpr std::string_view kDays = " days ";
  if (const std::size_t at = cell.find(kDays); at < cell.size()) cell.remove_prefix(at + kDays.size());
  const std::size_t point = cell.find_last_not_of("0123456789");
  if (point < cell.size() && cell[point] == '.') cell = cell.substr(0, point);
  const std::size_t colon = std::min(cell.find(':'), cell.size());
  return parse_number(cell.substr(0, colon)) &&
         parse_date(fmt::format("0{}", cell.substr(colon)), kTimeOfDay);
}

// The formats that read the most texts, if that is most of them. The user's comes before all.
std::vector<std::string> best_date_formats(const TextCounts& counts, const std::string& given) {
  const auto suits = [&](const std::string& format) {
    return holds_mostly(counts, [&](std::string_view cell) { return parse_date(cell, format).has_value(); });
  };
  if (suits(given)) return {given};
  std::vector<std::string> best;
  Index most = 0;
  for (const char* format : kDateFormats) {
    if (!suits(format)) continue;
    const Index read = std::ranges::count_if(
        counts, [&](const auto& entry) { return parse_date(entry.first, format).has_value(); });
    if (read > most) best.clear();
    if (read >= most) best.emplace_back(format);
    most = std::max(most, read);
  }
  return best;
}

std::string treatment_of(const Schema::Column& column) {
  if (column.left_out) return "left out: " + *column.left_out;
  const std::string kind = holds_times_of_day(column) ? "times of day"
                           : column.clock             ? "dates"
                           : column.levels.empty()
                               ? "numbers"
                               : fmt::format("category of {} levels", column.levels.size());
  return column.gaps > 0 ? fmt::format("{}, {} missing", kind, column.gaps) : kind;
}

void count_gaps(Schema& schema, const AnyRows& cells, const Cluster* cluster) {
  std::vector<double> gaps(schema.columns.size());
  const bool has_gaps = !gaps.empty() && detail::count_gaps(cells) > 0;
  for (Index j = 0; j < std::ssize(gaps) && has_gaps; ++j) {
    gaps[j] = static_cast<double>(detail::column_of(cells, j).array().isNaN().count());
  }
  if (cluster != nullptr && !gaps.empty()) cluster->sum(gaps);
  for (Index j = 0; j < std::ssize(gaps); ++j) schema.columns[j].gaps = static_cast<Index>(gaps[j]);
}

void note_bare_numbers(Schema& schema, const AnyRows& cells, const Cluster* cluster) {
  std::vector<double> beyond_one(schema.columns.size());
  const Index block = 1 + kBlockCells / std::max<Index>(cells.cols(), 1);
  for (Index at = 0; at < cells.rows() && std::ranges::count(beyond_one, 0) > 0; at += block) {
    const RowMatrix some = detail::to_dense(cells.middleRows(at, std::min(block, cells.rows() - at)));
    for (Index j = 0; j < some.cols(); ++j) beyond_one[j] += (some.col(j).array().abs() > 1).any() ? 1 : 0;
  }
  if (cluster != nullptr && !beyond_one.empty()) cluster->sum(beyond_one);
  for (Index j = 0; j < std::ssize(beyond_one); ++j) {
    Schema::Column& column = schema.columns[j];
    column.doubts_per_cents =
        beyond_one[j] > 0 && column.unit.empty() && column.levels.empty() && !column.clock;
  }
}

}  // namespace

// True and false are numbers, unless they stand among other words.
bool holds_numbers(const TextCounts& counts) {
  const bool has_words = std::ranges::any_of(counts, [](const auto& entry) { return is_word(entry.first); });
  return !has_words || holds_mostly(counts, [](std::string_view cell) {
    if (cell.starts_with('(') && cell.ends_with(')')) cell = cell.substr(1, cell.size() - 2);  // a debit
    if (cell.ends_with('-')) cell.remove_suffix(1);                                            // so is this
    return looks_numeric(cell) && !is_boolean(cell);
  });
}

bool are_ids(Index distinct, Index cells) {
  return cells >= kFewestIds &&
         static_cast<double>(distinct) > kDistinctShareOfIds * static_cast<double>(cells);
}

bool are_ids(const Vector& numbers, IdName name) {
  std::vector<double> sorted;
  std::ranges::copy_if(numbers, std::back_inserter(sorted), [](double each) { return !std::isnan(each); });
  const auto is_whole = [](double each) { return each == std::floor(each); };
  if (name == IdName::no || sorted.empty() || !std::ranges::all_of(sorted, is_whole)) return false;
  std::ranges::sort(sorted);
  const bool count_rows = sorted.back() - sorted.front() < 2 * static_cast<double>(sorted.size());
  return (name == IdName::clear || count_rows) &&
         are_ids(std::unique(sorted.begin(), sorted.end()) - sorted.begin(), std::ssize(sorted));
}

bool holds_dates(const TextCounts& counts, const TableUse& use) {
  return !holds_numbers(counts) && !best_date_formats(counts, use.date_format).empty();
}

Schema::Column column_of_numbers(const std::string& name, const TextCounts& counts) {
  const auto marked = std::ranges::max_element(
      counts, {}, [](const auto& entry) { return unit_of(entry.first).empty() ? 0 : entry.second; });
  Schema::Column column{.name = name,
                        .unit = std::string(marked == counts.end() ? "" : unit_of(marked->first))};
  PerCents per_cents;
  for (const auto& [text, count] : counts) {
    const std::string_view cell = trimmed(text);
    if (cell.ends_with('%')) {
      per_cents.add(parse_cell(cell).value_or(parse_cell(cell, {','}).value_or(0)), count);
    }
  }
  column.bare_limit = per_cents.bare_limit();
  return column;
}

Schema::Column column_of_dates(const std::string& name, const Clock& clock, const TableUse& use) {
  if (!use.takes_dates) {
    return {.name = name, .left_out = "it holds dates or times, and this model has no target"};
  }
  return {.name = name, .clock = clock};
}

std::optional<Schema::Column> column_of_figures(const std::string& name, const TextCounts& counts,
                                                const TableUse& use) {
  if (holds_numbers(counts)) return column_of_numbers(name, counts);
  const std::vector<std::string> formats = best_date_formats(counts, use.date_format);
  if (formats.empty() || (formats.size() > 1 && use.takes_dates)) return std::nullopt;
  const auto date_in = [&](std::string_view cell) { return parse_date(cell, formats.front()); };
  const auto first =
      std::ranges::find_if(counts, [&](const auto& entry) { return date_in(entry.first).has_value(); });
  Schema::Column column = column_of_dates(name, {"", date_in(first->first).value().utc_offset}, use);
  column.date_format = formats.front();
  return column;
}

Schema::Column column_of_category(const std::string& name, const TextCounts& counts) {
  if (counts.empty()) return {.name = name, .left_out = "it has no value"};
  std::vector<std::string> seen;
  for (const auto& [text, count] : counts) seen.push_back(text);
  Schema::Column column{name, distinct_levels(seen)};
  std::ranges::sort(column.levels);
  return column;
}

Schema::Column column_of_text(const std::string& name, const TextCounts& counts, const TableUse& use) {
  if (counts.empty()) return column_of_category(name, counts);
  if (auto column = column_of_figures(name, counts, use)) return std::move(*column);
  if (holds_dates(counts, use) || holds_mostly(counts, is_doubtful_date)) {
    if (!use.takes_dates) return column_of_dates(name, {}, use);
    refuse_dates(name, first_word(counts));
  }
  if (holds_mostly(counts, is_duration)) {
    throw DataError(
        fmt::format("column {} holds durations, such as {}; turn them into numbers in a unit of your choice, "
                    "declare a category, or drop the column",
                    shown(name), shown(first_word(counts))));
  }
  if (are_ids(std::ssize(counts), cells_in(counts))) return {.name = name, .left_out = kIsId};
  if (!use.takes_codes && std::ssize(counts) > kMostSpelledOutLevels) {
    return {.name = name, .left_out = kHasManyLevels};
  }
  return column_of_category(name, counts);
}

void check_as_time(const Schema::Column& column) {
  const char* fault =
      holds_times_of_day(column)
          ? "holds times of day, which do not say which day is later; join them to their dates"
      : column.left_out || !column.levels.empty() ? "is a category, which has no order"
                                                  : nullptr;
  if (fault != nullptr) {
    throw OptionError(fmt::format("column {} is given as the time, but {}", shown(column.name), fault));
  }
}

void complete_schema(Schema& schema, const AnyRows& cells, const TableUse& use, const Cluster* cluster) {
  count_gaps(schema, cells, cluster);
  note_bare_numbers(schema, cells, cluster);
  if (schema.is_plain()) return;
  if (std::ranges::all_of(schema.columns, [](const auto& column) { return column.left_out.has_value(); })) {
    throw DataError(fmt::format("no column is left to learn from: {} was {}", shown(schema.columns[0].name),
                                treatment_of(schema.columns[0])));
  }
  schema.has_codes = use.takes_codes;
  if (!schema.has_codes) schema.count_levels(cells.doubles(), cluster);
}

void describe_columns(const Schema& schema, Report& report) {
  for (const Schema::Column& column : schema.columns) {
    report.describe_column(column.name, treatment_of(column));
    if (column.left_out) {
      report.warn(Warning::Kind::data,
                  fmt::format("column {} was {}", shown(column.name), treatment_of(column)));
    }
    for (std::string& doubt : doubts_about(column.name, column.levels)) {
      report.warn(Warning::Kind::data, std::move(doubt));
    }
  }
}

}  // namespace gramian::tabular
