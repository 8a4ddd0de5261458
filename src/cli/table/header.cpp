// From the top: titles, which do not fill the table's width; the header, which has words where the rows have
// numbers; and the rows. A line that is not clearly one of them is refused, with the flags that settle it.
#include "cli/table/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/table/header_names.hpp"
#include "gramian/error.hpp"
#include "table/cells.hpp"

namespace gramian::cli {
namespace {

using Record = Preview::Record;

class HeaderFinder {
 public:
  HeaderFinder(const Preview& preview, const std::string& source)
      : records_(preview.records),
        source_(source),
        delimiter_(preview.delimiter),
        usual_size_(preview.usual_size) {
    std::vector<Tally> columns(usual_size_);
    for (const Record& record : records_) {
      if (record.fields.size() != usual_size_) continue;
      width_ = std::max(width_, record.filled_size());
      for (std::size_t j = 0; j < record.fields.size(); ++j) columns[j].add(record.fields[j]);
    }
    // The slack is for a header and a title above very few rows.
    for (std::size_t j = 0; j < width_; ++j) {
      if (columns[j].numbers > 0 && columns[j].numbers + 1 >= columns[j].words) numeric_columns_.push_back(j);
    }
    data_ = std::ranges::find_if(records_, [&](const Record& r) { return is_row(r); }) - records_.begin();
  }

  [[nodiscard]] TableStart start(const TableFormat& format) const {
    const std::size_t given = format.header_lines.value_or(format.header.value_or(false) ? 1 : 0);
    const auto [record, lines] = given > 0 || format.header ? Found{0, given} : find(format);
    return {record, std::min(lines, records_.size()), width_, numeric_columns_};
  }

 private:
  // The position of the header, or else of the first row; and the header's lines.
  using Found = std::pair<std::size_t, std::size_t>;

  [[nodiscard]] Found find(const TableFormat& format) const {
    const std::size_t first =
        std::ranges::find_if(records_, [&](const Record& r) { return !is_title(r); }) - records_.begin();
    if (data_ == records_.size()) return {first == data_ ? 0 : first, 1};
    for (std::size_t i = 0; i < data_; ++i) {
      if (is_names(records_[i]) && !is_title_above_names(i)) return {i, header_lines(i)};
    }
    const bool is_plain_row = naming_of(records_.subspan(data_), numeric_columns_, format) == Naming::no;
    if (data_ > 0 && is_plain_row && is_names_of_other_width(records_[data_ - 1])) return {data_ - 1, 1};
    if (first > 0 && may_be_split_numbers()) {
      refuse(records_[first - 1],
             "one name stands above two columns; if the commas are decimal, pass --decimal ,");
    }
    for (const Record& above : records_.first(first)) {
      if (!fits(above) || numeric_columns_[0] == 0 || stands_apart(above)) continue;
      refuse(above, fmt::format("it has no numbers; if it is a row, pass --no-header{}", skip_to(above)));
    }
    const Record& record = records_[first];
    if (!fits(record) && contents(record).words > 0) {
      refuse(record, fmt::format("it has {} fields, and the rows below have {}; check --delimiter and "
                                 "--decimal, or if it is the header, pass --header",
                                 record.fields.size(), width_));
    }
    const Naming naming = naming_of(records_.subspan(first), numeric_columns_, format);
    if (naming == Naming::doubtful || (naming == Naming::no && contents(record).words > 0)) {
      refuse_cell(record);
    }
    return {first, naming == Naming::clear ? 1 : 0};
  }

  [[nodiscard]] Tally contents(const Record& record) const {
    return tally_of(record.fields, numeric_columns_);
  }

  [[nodiscard]] bool fits(const Record& record) const {
    return record.fields.size() >= width_ && record.filled_size() <= std::max(width_, usual_size_);
  }

  [[nodiscard]] bool stands_apart(const Record& record) const {
    return &record != &records_.back() && (&record + 1)->line > record.line + 1;
  }

  [[nodiscard]] bool is_row(const Record& record) const {
    const Tally found = contents(record);
    return found.numbers > found.words && 2 * found.numbers >= numeric_columns_.size();
  }

  // A row may start with a word too, if its column is text, and then lack its other cells.
  [[nodiscard]] bool is_title(const Record& record) const {
    const auto filled =
        std::ranges::count_if(record.fields, [](const std::string& each) { return !each.empty(); });
    const std::string& first = record.fields[0];
    const bool starts_numeric = !numeric_columns_.empty() && numeric_columns_[0] == 0;
    if (!is_word(first) || (fits(record) && (std::cmp_equal(filled, width_) || is_row(record)))) return false;
    if (fits(record)) {
      return starts_numeric ? filled == 1 || (filled == 2 && width_ > 3) : filled == 1 && width_ > 2;
    }
    if (is_row(record) || (!starts_numeric && contents(record).numbers > 0)) return false;
    return first.starts_with('#') || stands_apart(record) || filled == 1 || (filled == 2 && width_ > 3);
  }

  // Only an index column may go unnamed, or a few in a wide table.
  [[nodiscard]] bool is_names(const Record& record) const {
    if (!fits(record)) return false;
    const Tally found = contents(record);
    const auto blanks =
        std::count(record.fields.begin() + 1, record.fields.begin() + std::ptrdiff_t(width_), "");
    return found.words > found.numbers && std::cmp_less(4 * blanks, width_);
  }

  [[nodiscard]] bool is_title_above_names(std::size_t i) const {
    if (i + 1 == data_ || !is_names(records_[i + 1])) return false;
    return records_[i].fields[0].starts_with("# ") ||
           (stands_apart(records_[i]) && !are_units(records_[i + 1].fields));
  }

  [[nodiscard]] bool may_be_split_numbers() const {
    return width_ == 2 && delimiter_ == ',' &&
           std::ranges::all_of(records_.back().fields, [](const std::string& field) {
             return field.find_first_not_of("+-0123456789") == std::string::npos;
           });
  }

  // With a few more, for last columns that have no cell; or one less, as R's write.table leaves its row
  // names.
  [[nodiscard]] bool is_names_of_other_width(const Record& record) const {
    const std::size_t size = record.filled_size();
    const auto names = std::span(record.fields).first(size);
    if (size == 0 || !std::ranges::all_of(names.subspan(1), is_word)) return false;
    if (size > width_) return size <= std::min(2 * width_, width_ + 3) && width_ > 1 && delimiter_ != ' ';
    std::vector<std::string> row_names;
    for (const Record& row : records_.subspan(data_)) row_names.push_back(row.fields[0]);
    return record.fields.size() + 1 == width_ && is_word(names[0]) && !has_repeats(row_names) &&
           (numeric_columns_[0] > 0 || count_rows(records_.subspan(data_)) ||
            (record.has_quotes && records_[data_].has_quotes));
  }

  // Below the names may stand units, further levels of names, and pandas' line for the name of its index.
  [[nodiscard]] std::size_t header_lines(std::size_t names) const {
    std::size_t end = names + 1;
    while (end < data_ && fits(records_[end]) && contents(records_[end]).numbers == 0 &&
           (is_names(records_[end]) || are_units(records_[end].fields))) {
      ++end;
    }
    if (end > names + 1 && end < data_ && records_[end].filled_size() == 1) return end + 1 - names;
    for (std::size_t i = names + 1; i < data_; ++i) {
      const std::vector<std::string>& cells = records_[i].fields;
      const bool is_level = has_repeats(records_[names].fields) || (cells[0].empty() && has_repeats(cells));
      if (!is_names(records_[i]) || (i < end && (is_level || are_units(cells)))) continue;
      refuse(
          records_[i],
          fmt::format("it looks like column names, as line {} does. If it is the header, pass --skip {}; if "
                      "both belong to it, --header-lines {}{}; if its words stand for missing values, pass "
                      "them to --na-values",
                      records_[names].line, records_[i].line - 1, i - names + 1, skip_to(records_[names])));
    }
    return end - names;
  }

  [[nodiscard]] static std::string skip_to(const Record& record) {
    return record.line > 1 ? fmt::format(" with --skip {}", record.line - 1) : "";
  }

  [[noreturn]] void refuse_cell(const Record& record) const {
    const auto word = std::ranges::find_if(numeric_columns_, [&](std::size_t j) {
      return j < record.fields.size() && is_word(record.fields[j]);
    });
    const std::size_t column = word == numeric_columns_.end() ? 0 : *word;
    throw DataError(
        fmt::format("{}, line {}, column {}: this line, with {}, could be a header or data; pass --header or "
                    "--no-header{}",
                    source_, record.line, column + 1, shown(record.fields[column]), skip_to(record)));
  }

  // The unbroken rows at the end of the preview show where the numbers start.
  [[noreturn]] void refuse(const Record& record, const std::string& doubt) const {
    const auto rows = std::find_if(records_.rbegin(), records_.rend(), [&](const Record& r) {
                        return !is_row(r) || !fits(r);
                      }).base();
    const std::int64_t line = (rows == records_.end() ? records_[data_] : *rows).line;
    throw DataError(
        fmt::format("{}, line {}: {}. If it is a title, pass --skip {}; --lines {}- takes the numbers alone",
                    source_, record.line, doubt, record.line, line));
  }

  std::span<const Record> records_;
  const std::string& source_;
  char delimiter_;
  std::size_t usual_size_;
  std::size_t width_ = 0;
  std::vector<std::size_t> numeric_columns_;
  std::size_t data_ = 0;  // the first record that is clearly a row
};

}  // namespace

TableStart find_table_start(const Preview& preview, const std::string& source, const TableFormat& format) {
  return HeaderFinder(preview, source).start(format);
}

}  // namespace gramian::cli
