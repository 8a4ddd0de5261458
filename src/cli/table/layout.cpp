#include "cli/table/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "cli/table/preview.hpp"
#include "gramian/error.hpp"
#include "io/metadata.hpp"

namespace gramian::cli {
namespace {

using Record = Preview::Record;

std::size_t filled_size(const Record& record) {
  std::size_t size = record.fields.size();
  while (size > 0 && record.fields[size - 1].empty()) --size;
  return size;
}

// numpy.savetxt puts "# " before its header.
void remove_comment_marks(Preview& preview) {
  for (Record& record : preview.records) {
    std::string& first = record.fields[0];
    if (first.starts_with("# ") && !record.has_quotes) {
      first = std::string(trimmed(std::string_view(first).substr(1)));
    } else if (first == "#" && preview.delimiter == ' ' && record.fields.size() == preview.usual_size + 1) {
      record.fields.erase(record.fields.begin());
    } else if (!first.starts_with('#')) {
      return;
    }
  }
}

// Tells titles, the header and data apart by what they hold in the columns that are mostly numbers.
class HeaderFinder {
 public:
  HeaderFinder(const Preview& preview, const std::string& source) : preview_(preview), source_(source) {
    std::vector<int> balance(preview.usual_size);
    std::vector<int> numbers(preview.usual_size);
    for (const Record& record : preview.records) {
      if (record.fields.size() != preview.usual_size) continue;
      width_ = std::max(width_, filled_size(record));
      for (std::size_t j = 0; j < record.fields.size(); ++j) {
        if (is_missing(record.fields[j])) continue;
        const bool numeric = looks_numeric(record.fields[j]);
        numbers[j] += numeric ? 1 : 0;
        balance[j] += numeric ? 1 : -1;
      }
    }
    // The slack is for a header and a title above very few rows.
    for (std::size_t j = 0; j < width_; ++j) {
      if (numbers[j] > 0 && balance[j] >= -1) numeric_columns_.push_back(j);
    }
  }

  [[nodiscard]] std::size_t width() const { return width_; }

  // The position of the header, or else of the first row, and which of the two it is.
  [[nodiscard]] std::pair<std::size_t, bool> find(std::optional<bool> header) const {
    const auto& records = preview_.records;
    if (header) return {0, *header};
    const std::size_t data =
        std::find_if(records.begin(), records.end(), [&](const Record& r) { return is_data(r); }) -
        records.begin();
    if (data == records.size()) {
      const auto first =
          std::find_if(records.begin(), records.end(), [&](const Record& r) { return !is_title(r); });
      return {first == records.end() ? 0 : first - records.begin(), true};
    }
    std::optional<std::size_t> names;
    for (std::size_t i = 0; i < data; ++i) {
      if (!is_names(records[i])) continue;
      if (names) {
        throw DataError(
            fmt::format("{}: lines {} and {} both look like column names. If the second is the header, pass "
                        "--skip {}; if it holds units, remove it",
                        source_, records[*names].line, records[i].line, records[i].line - 1));
      }
      names = i;
    }
    if (names) return {*names, true};
    if (data > 0 && lacks_index_name(records[data - 1], data)) return {data - 1, true};
    std::size_t first = 0;
    while (first < data && is_title(records[first])) ++first;
    if (data > 0 && first == data && width_ == 2 && preview_.delimiter == ',')
      refuse_split_numbers(records[data - 1]);
    if (is_pandas_numbering(first)) return {first, true};
    refuse_doubtful_first_row(first);
    return {first, false};
  }

 private:
  struct Contents {
    std::size_t numbers = 0;
    std::size_t words = 0;
  };

  [[nodiscard]] Contents contents(const Record& record) const {
    Contents found;
    for (const std::size_t j : numeric_columns_) {
      if (j >= record.fields.size() || is_missing(record.fields[j])) continue;
      ++(looks_numeric(record.fields[j]) ? found.numbers : found.words);
    }
    return found;
  }

  [[nodiscard]] bool fits(const Record& record) const {
    return record.fields.size() >= width_ && filled_size(record) <= std::max(width_, preview_.usual_size);
  }

  [[nodiscard]] bool is_data(const Record& record) const {
    const Contents found = contents(record);
    return found.numbers > found.words && 2 * found.numbers >= numeric_columns_.size();
  }

  // Only an index column may go unnamed, or a few in a wide table.
  [[nodiscard]] bool is_names(const Record& record) const {
    if (!fits(record)) return false;
    const Contents found = contents(record);
    const auto blanks = static_cast<std::size_t>(
        std::count(record.fields.begin() + 1, record.fields.begin() + std::ptrdiff_t(width_), ""));
    return found.words > found.numbers && 4 * blanks < width_;
  }

  [[nodiscard]] bool is_title(const Record& record) const {
    const auto filled = record.fields.size() -
                        static_cast<std::size_t>(std::count(record.fields.begin(), record.fields.end(), ""));
    const std::string& first = record.fields[0];
    if (first.starts_with('#') && !is_missing(first) && !fits(record)) return true;
    if (is_missing(first) || looks_numeric(first) || filled >= width_) return false;
    // A row of data may start with a word too, if its column is text, and then have a cell missing.
    const bool starts_numeric = !numeric_columns_.empty() && numeric_columns_[0] == 0;
    if (filled == 1) return starts_numeric || !fits(record) || width_ > 2;
    return filled == 2 && starts_numeric && width_ > 3;  // such as "Rows,16"
  }

  // R's write.table names every column but the row names, which are text or 1, 2, 3.
  [[nodiscard]] bool lacks_index_name(const Record& record, std::size_t data) const {
    if (record.fields.size() + 1 != width_ ||
        std::any_of(record.fields.begin(), record.fields.end(), looks_numeric))
      return false;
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

  void refuse_doubtful_first_row(std::size_t first) const {
    const Record& record = preview_.records[first];
    if (!fits(record) && contents(record).words > 0) {
      throw DataError(
          fmt::format("{}, line {}: {} fields, but the rows below have {}. If it is a title, pass --skip {}; "
                      "else check --delimiter and --decimal",
                      source_, record.line, record.fields.size(), width_, record.line));
    }
    const bool is_numbering =
        counts_from_zero(record, 0) && (width_ > 2 || has_fraction(preview_.records.back()));
    if (contents(record).words == 0 && !is_numbering) return;
    const auto word = std::find_if(numeric_columns_.begin(), numeric_columns_.end(), [&](std::size_t j) {
      return !is_missing(record.fields[j]) && !looks_numeric(record.fields[j]);
    });
    const std::size_t column = word == numeric_columns_.end() ? 0 : *word;
    throw DataError(
        fmt::format("{}, line {}, column {}: this line, with {}, could be a header or data; pass --header or "
                    "--no-header{}",
                    source_, record.line, column + 1, shown(record.fields[column]),
                    first > 0 ? fmt::format(", with --skip {}", record.line - 1) : ""));
  }

  [[nodiscard]] bool has_fraction(const Record& record) const {
    return width_ == 2 &&
           std::all_of(record.fields.begin(), record.fields.end(),
                       [](const std::string& field) { return field.find('.') != std::string::npos; });
  }

  const Preview& preview_;
  const std::string& source_;
  std::size_t width_ = 0;
  std::vector<std::size_t> numeric_columns_;
};

void name_columns(Heading& heading, const Record* header, std::size_t width) {
  heading.has_header = header != nullptr;
  if (header != nullptr) {
    heading.names.assign(header->fields.begin(),
                         header->fields.begin() + std::ptrdiff_t(filled_size(*header)));
    if (header->fields.size() + 1 == width) heading.names.insert(heading.names.begin(), "");
    if (!std::all_of(heading.names.begin(), heading.names.end(), detail::is_utf8)) {
      throw DataError(fmt::format(
          "{}, line {}: the header is not UTF-8; name the file's encoding, as in --encoding windows-1252",
          heading.source, header->line));
    }
  }
  heading.names.resize(std::max(width, heading.names.size()));
  const std::wstring first = folded(heading.names[0]);
  heading.has_index =
      header != nullptr && heading.width() > 1 &&
      (first.empty() || first == L"unnamed: 0" || first == L"rownames" || first == L"row.names");
  for (std::size_t j = 0; j < heading.names.size(); ++j) {
    if (heading.names[j].empty()) heading.names[j] = std::to_string(j + 1);
  }
}

void find_text_columns(Heading& heading, std::span<const Record> rows) {
  heading.text_examples.resize(heading.names.size());
  for (std::size_t j = 0; j < heading.names.size(); ++j) {
    int balance = 0;
    for (const Record& row : rows) {
      if (j >= row.fields.size() || is_missing(row.fields[j])) continue;
      const bool numeric = looks_numeric(row.fields[j]);
      balance += numeric ? -1 : 1;
      if (!numeric && heading.text_examples[j].empty()) heading.text_examples[j] = row.fields[j];
    }
    if (balance <= 0) heading.text_examples[j].clear();
  }
}

// The mark that more cells show beyond doubt. Where 1,234 is all there is to go by, the user must say.
char find_decimal_mark(const Heading& heading, std::span<const Record> rows, char delimiter) {
  int points = 0;
  int commas = 0;
  std::string doubt;
  for (const Record& row : rows) {
    for (std::size_t j = 0; j < std::min(row.fields.size(), heading.names.size()); ++j) {
      const std::string& cell = row.fields[j];
      const std::size_t at = cell.find_last_of(".,");
      if (at == std::string::npos || !heading.text_examples[j].empty()) continue;
      const char mark = cell[at];
      if (may_be_thousands(cell, mark) && (mark == ',' || delimiter == ';')) {
        if (!doubt.empty()) continue;
        doubt = fmt::format("{}, line {}, column {}: {} is ambiguous; pass --decimal {} or --thousands {}",
                            heading.source, row.line, j + 1, shown(cell), mark, mark);
      } else if (cell.find(mark) == at && looks_numeric(cell)) {
        ++(mark == ',' ? commas : points);
      }
    }
  }
  if (points + commas == 0 && !doubt.empty()) throw DataError(doubt);
  return commas > points ? ',' : '.';
}

}  // namespace

Layout find_layout(Lines& lines, const TableFormat& format) {
  Preview preview = preview_of(lines, format);
  if (preview.records.empty()) {
    throw DataError(preview.fault.empty() ? fmt::format("{} is empty", lines.name()) : preview.fault);
  }
  remove_comment_marks(preview);
  const HeaderFinder finder(preview, lines.name());
  const auto [start, has_header] = finder.find(format.header);
  const Record& first = preview.records[start];
  const auto rows = std::span<const Record>(preview.records).subspan(start + (has_header ? 1 : 0));

  Layout layout{{.source = lines.name(), .names = {}}, preview.delimiter, {.thousands = format.thousands}};
  Heading& heading = layout.heading;
  name_columns(heading, has_header ? &first : nullptr, std::max<std::size_t>(1, finder.width()));
  find_text_columns(heading, rows);
  if (format.decimal) {
    layout.numbers.decimal = *format.decimal;
  } else if (const char mark = format.thousands.value_or(' '); mark == '.' || mark == ',') {
    layout.numbers.decimal = mark == '.' ? ',' : '.';
  } else {
    layout.numbers.decimal = find_decimal_mark(heading, rows, preview.delimiter);
  }
  if (start > 0)
    heading.notes.push_back(
        fmt::format("{}: the table starts on line {}; what is above it was taken for a title", heading.source,
                    first.line));
  if (!has_header && !format.header)
    heading.notes.push_back(fmt::format("{} has no header, so its columns go by number", heading.source));

  if (heading.has_index) {
    heading.notes.push_back(fmt::format(
        "{}: column 1 was taken for row names, and is used only where an option names it", heading.source));
  }

  go_past(lines, (rows.empty() ? preview.next_line : rows[0].line) - 1);
  lines.forget();
  return layout;
}

}  // namespace gramian::cli
