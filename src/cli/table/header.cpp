#include "cli/table/header.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/table/header_names.hpp"
#include "gramian/error.hpp"
#include "table/cells.hpp"

namespace gramian::cli {
namespace {

using Record = Preview::Record;

class HeaderFinder {
 public:
  HeaderFinder(const Preview& preview, const std::string& source) : preview_(preview), source_(source) {
    std::vector<Tally> columns(preview.usual_size);
    for (const Record& record : preview.records) {
      if (record.fields.size() != preview.usual_size) continue;
      width_ = std::max(width_, record.filled_size());
      for (std::size_t j = 0; j < record.fields.size(); ++j) columns[j].add(record.fields[j]);
    }
    // The slack is for a header and a title above very few rows.
    for (std::size_t j = 0; j < width_; ++j) {
      if (columns[j].numbers > 0 && columns[j].numbers + 1 >= columns[j].words) numeric_columns_.push_back(j);
    }
  }

  [[nodiscard]] TableStart start(const TableFormat& format) const {
    auto [record, lines] = find(format);
    if (format.header_lines) lines = std::min<std::size_t>(*format.header_lines, preview_.records.size());
    return {record, lines, width_, numeric_columns_};
  }

 private:
  // The position of the header, or else of the first row; and the header's lines.
  [[nodiscard]] std::pair<std::size_t, std::size_t> find(const TableFormat& format) const {
    const std::optional<bool> header = format.header_lines ? std::optional(true) : format.header;
    const auto& records = preview_.records;
    if (header) return {0, *header};
    const std::size_t data =
        std::ranges::find_if(records, [&](const Record& r) { return is_data(r); }) - records.begin();
    if (data == records.size()) {
      const auto first = std::ranges::find_if(records, [&](const Record& r) { return !is_title(r); });
      return {first == records.end() ? 0 : first - records.begin(), true};
    }
    for (std::size_t i = 0; i < data; ++i) {
      const bool is_title_above = i + 1 < data && stands_apart(records[i]) && is_names(records[i + 1]);
      if (is_names(records[i]) && !is_title_above) return {i, header_lines(i, data)};
    }
    if (data > 0 && has_names_to_spare(records[data - 1])) return {data - 1, true};
    if (data > 0 && lacks_index_name(records[data - 1], data)) return {data - 1, true};
    std::size_t first = 0;
    while (first < data && is_title(records[first])) ++first;
    if (data > 0 && first == data && width_ == 2 && preview_.delimiter == ',') {
      refuse_split_numbers(records[data - 1]);
    }
    if (is_pandas_numbering(first) || has_known_names(records[first], format) ||
        stands_above_index(std::span(records).subspan(first))) {
      return {first, true};
    }
    const int signs = signs_of_names(std::span(records).subspan(first), numeric_columns_);
    // "sample,400,402" is a header, while "s1" may be the label of an odd row.
    if (signs >= 3 && numeric_columns_.front() > 0 &&
        records[first].fields[0].find_first_of("0123456789") == std::string::npos) {
      return {first, true};
    }
    refuse_doubtful_first_row(first, signs >= 2);
    return {first, false};
  }

  [[nodiscard]] Tally contents(const Record& record) const {
    return tally_of(record.fields, numeric_columns_);
  }

  [[nodiscard]] bool fits(const Record& record) const {
    return record.fields.size() >= width_ && record.filled_size() <= std::max(width_, preview_.usual_size);
  }

  [[nodiscard]] bool is_data(const Record& record) const {
    const Tally found = contents(record);
    return found.numbers > found.words && 2 * found.numbers >= numeric_columns_.size();
  }

  // Only an index column may go unnamed, or a few in a wide table.
  [[nodiscard]] bool is_names(const Record& record) const {
    if (!fits(record)) return false;
    const Tally found = contents(record);
    const auto blanks = static_cast<std::size_t>(
        std::count(record.fields.begin() + 1, record.fields.begin() + std::ptrdiff_t(width_), ""));
    return found.words > found.numbers && 4 * blanks < width_;
  }

  // As when the last column is for comments, and there are none.
  [[nodiscard]] bool has_names_to_spare(const Record& record) const {
    const std::size_t size = record.filled_size();
    return size > width_ && size <= 2 * width_ && size <= width_ + 3 && preview_.delimiter != ' ' &&
           width_ > 1 &&
           std::none_of(record.fields.begin() + 1, record.fields.begin() + std::ptrdiff_t(size),
                        [](const std::string& field) { return field.empty() || looks_numeric(field); });
  }

  // Below the names may stand units, further levels of names, and pandas' line for the name of its index.
  [[nodiscard]] std::size_t header_lines(std::size_t names, std::size_t data) const {
    const auto& records = preview_.records;
    std::size_t end = names + 1;
    while (end < data && fits(records[end]) && contents(records[end]).numbers == 0 &&
           (is_names(records[end]) || are_units(records[end].fields))) {
      ++end;
    }
    const bool has_levels = end > names + 1;
    const bool names_index = has_levels && end < data && records[end].filled_size() == 1;
    for (std::size_t i = names + 1; i < data && !names_index; ++i) {
      if (!is_names(records[i])) continue;
      const bool is_level = has_repeats(records[names].fields) ||
                            (records[i].fields[0].empty() && has_repeats(records[i].fields));
      if (i >= end || !(is_level || are_units(records[i].fields))) refuse_second_names(names, i);
    }
    return end - names + (names_index ? 1 : 0);
  }

  [[nodiscard]] bool is_title(const Record& record) const {
    const auto filled =
        record.fields.size() - static_cast<std::size_t>(std::ranges::count(record.fields, ""));
    const std::string& first = record.fields[0];
    if (first.starts_with('#') && !is_missing(first) && !fits(record)) return true;
    if (is_missing(first) || looks_numeric(first) || filled >= width_) return false;
    // A row of data may start with a word too, if its column is text, and then have a cell missing.
    const bool starts_numeric = !numeric_columns_.empty() && numeric_columns_[0] == 0;
    if (filled <= 2 && !fits(record) && contents(record).numbers == 0) {
      return filled == 1 || width_ > 3 || stands_apart(record);
    }
    if (filled == 1) return starts_numeric || !fits(record) || width_ > 2;
    return filled == 2 && starts_numeric && width_ > 3;  // such as "Rows,16"
  }

  [[noreturn]] void refuse_second_names(std::size_t first, std::size_t second) const {
    constexpr std::size_t kMostHeaderLines = 4;
    const auto& records = preview_.records;
    const auto numbers = std::find_if(records.rbegin(), records.rend(), [&](const Record& r) {
                           return !is_data(r) || !fits(r);
                         }).base();
    if (records.end() - numbers > std::ptrdiff_t{kMostHeaderLines} &&
        numbers - records.begin() > std::ptrdiff_t(first + kMostHeaderLines)) {
      throw DataError(
          fmt::format("{}: much text stands above the numbers, which start on line {}. Pass --lines {}- "
                      "or, to take a header too, start at its line",
                      source_, numbers->line, numbers->line));
    }
    throw DataError(
        fmt::format("{}: lines {} and {} both look like column names. If the second is the header, pass "
                    "--skip {}; if both "
                    "belong to it, pass --header-lines {}{}; if it is a row without its numbers, pass its "
                    "words to --na-values",
                    source_, records[first].line, records[second].line, records[second].line - 1,
                    second - first + 1, first > 0 ? fmt::format(" --skip {}", records[first].line - 1) : ""));
  }

  [[nodiscard]] bool stands_apart(const Record& record) const {
    return &record != &preview_.records.back() && (&record + 1)->line > record.line + 1;
  }

  // R's write.table names every column but the row names, which are text or 1, 2, 3.
  [[nodiscard]] bool lacks_index_name(const Record& record, std::size_t data) const {
    if (record.fields.size() + 1 != width_ || std::ranges::any_of(record.fields, looks_numeric)) {
      return false;
    }
    const auto& records = preview_.records;
    if (record.has_quotes && records[data].has_quotes) return true;
    for (std::size_t i = data; i < records.size(); ++i) {
      const std::string& name = records[i].fields[0];
      if (looks_numeric(name) && name != std::to_string(i - data + 1)) return false;
    }
    return true;
  }

  void refuse_split_numbers(const Record& above) const {
    throw DataError(
        fmt::format("{}, line {}: one name stands above two columns. If the commas are decimal, pass "
                    "--decimal ,; if the line is a title, pass --skip {}",
                    source_, above.line, above.line));
  }

  [[nodiscard]] bool counts_from_zero(const Record& record, std::size_t from) const {
    if (record.fields.size() < width_) return false;
    for (std::size_t j = from; j < width_; ++j) {
      if (record.fields[j] != std::to_string(j - from)) return false;
    }
    return true;
  }

  // pandas heads a frame without names ",0,1,2".
  [[nodiscard]] bool is_pandas_numbering(std::size_t first) const {
    return preview_.records[first].fields[0].empty() && counts_from_zero(preview_.records[first], 1);
  }

  void refuse_doubtful_first_row(std::size_t first, bool is_odd) const {
    const Record& record = preview_.records[first];
    if (!fits(record) && contents(record).words > 0) {
      throw DataError(
          fmt::format("{}, line {}: {} fields, but the rows below have {}. If it is a title, pass --skip {}; "
                      "else check --delimiter and --decimal",
                      source_, record.line, record.fields.size(), width_, record.line));
    }
    const bool is_numbering =
        counts_from_zero(record, 0) && (width_ > 2 || has_fraction(preview_.records.back()));
    if (contents(record).words == 0 && !is_numbering && !is_odd) return;
    const auto word =
        std::ranges::find_if(numeric_columns_, [&](std::size_t j) { return is_word(record.fields[j]); });
    const std::size_t column = word == numeric_columns_.end() ? 0 : *word;
    throw DataError(
        fmt::format("{}, line {}, column {}: this line, with {}, could be a header or data; pass --header or "
                    "--no-header{}",
                    source_, record.line, column + 1, shown(record.fields[column]),
                    first > 0 ? fmt::format(", with --skip {}", record.line - 1) : ""));
  }

  [[nodiscard]] bool has_fraction(const Record& record) const {
    return width_ == 2 && std::ranges::all_of(record.fields, [](const std::string& field) {
             return field.find('.') != std::string::npos;
           });
  }

  const Preview& preview_;
  const std::string& source_;
  std::size_t width_ = 0;
  std::vector<std::size_t> numeric_columns_;
};

}  // namespace

TableStart find_table_start(const Preview& preview, const std::string& source, const TableFormat& format) {
  return HeaderFinder(preview, source).start(format);
}

}  // namespace gramian::cli
