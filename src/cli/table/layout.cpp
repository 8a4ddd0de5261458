#include "cli/table/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "cli/table/header.hpp"
#include "cli/table/header_names.hpp"
#include "cli/table/preview.hpp"
#include "gramian/error.hpp"
#include "io/metadata.hpp"

namespace gramian::cli {
namespace {

using Record = Preview::Record;

// numpy.savetxt puts "# " before its header. Above a line of names, comments are titles.
void remove_comment_marks(Preview& preview) {
  const auto plain = std::ranges::find_if(
      preview.records, [](const Record& each) { return !each.fields[0].starts_with('#'); });
  const bool has_numbers = std::ranges::any_of(preview.records.back().fields, looks_numeric);
  if (has_numbers && plain != preview.records.end() && std::ranges::all_of(plain->fields, is_word) &&
      !are_units(plain->fields)) {
    return;
  }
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

// Those that the rows lack; or leave empty, if these are all the rows.
void leave_out_empty_columns(Heading& heading, const Preview& preview, std::span<const Record> rows) {
  for (Index j = heading.width() - 1; j > 0 && !rows.empty(); --j) {
    const auto is_empty = [&](const Record& row) {
      return j >= std::ssize(row.fields) || (preview.is_whole && row.fields[j].empty());
    };
    if (!std::ranges::all_of(rows, is_empty)) break;
    heading.left_out.insert(j);
    heading.notes.push_back(
        fmt::format("{}: column {} has no cells in the first rows, and is used only where an option names it",
                    heading.source, shown(heading.names[j])));
  }
}

void name_columns(Heading& heading, std::span<const Record> header, std::size_t width) {
  heading.has_header = !header.empty();
  if (heading.has_header) {
    heading.names = names_from(header);
    if (header[0].fields.size() + 1 == width) heading.names.insert(heading.names.begin(), "");
    if (!std::all_of(heading.names.begin(), heading.names.end(), detail::is_utf8)) {
      throw DataError(fmt::format(
          "{}, line {}: the header is not UTF-8; name the file's encoding, as in --encoding windows-1252",
          heading.source, header[0].line));
    }
  }
  if (header.size() > 1) {
    heading.notes.push_back(fmt::format("{}: lines {} to {} were taken for the header", heading.source,
                                        header.front().line, header.back().line));
  }
  heading.names.resize(std::max(width, heading.names.size()));
  leave_out_row_names(heading);
  for (std::size_t j = 0; j < heading.names.size(); ++j) {
    if (heading.names[j].empty()) heading.names[j] = std::to_string(j + 1);
  }
}

void survey_columns(Heading& heading, std::span<const Record> rows) {
  heading.first_cells.resize(heading.names.size());
  for (const Record& row : rows) {
    for (std::size_t j = 0; j < std::min(heading.names.size(), row.fields.size()); ++j) {
      if (!is_missing(row.fields[j])) ++heading.first_cells[j][row.fields[j]];
    }
  }
}

// The mark that more cells show beyond doubt. Where 1,234 is all there is to go by, the user must say.
char find_decimal_mark(const Heading& heading, std::span<const Record> rows, char delimiter,
                       std::optional<char> trained_thousands) {
  int points = 0;
  int commas = 0;
  std::string doubt;
  std::vector<bool> has_numbers(heading.names.size());
  std::transform(heading.first_cells.begin(), heading.first_cells.end(), has_numbers.begin(), holds_numbers);
  for (const Record& row : rows) {
    for (std::size_t j = 0; j < std::min(row.fields.size(), heading.names.size()); ++j) {
      const std::string cell = without_unit(row.fields[j]);
      const std::size_t at = cell.find_last_of(".,");
      if (at == std::string::npos || !has_numbers[j]) continue;
      const char mark = cell[at];
      if (may_be_thousands(cell, mark) && (mark == ',' || delimiter == ';' || mark == trained_thousands)) {
        if (!doubt.empty()) continue;
        doubt = fmt::format("{}, line {}, column {}: {}", heading.source, row.line, j + 1,
                            doubt_of_mark(cell, mark));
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
  const auto [start, header_lines, width, numeric_columns] = find_table_start(preview, lines.name(), format);
  const Record& first = preview.records[start];
  const auto header = std::span<const Record>(preview.records).subspan(start, header_lines);
  const auto rows = std::span<const Record>(preview.records).subspan(start + header_lines);

  Layout layout{{.source = lines.name(), .names = {}}, preview.delimiter, style_of(format)};
  Heading& heading = layout.heading;
  name_columns(heading, header, std::max<std::size_t>(1, width));
  if (heading.has_header) leave_out_empty_columns(heading, preview, rows);
  survey_columns(heading, rows);
  layout.shape = {heading.names.size(), std::min(heading.names.size(), std::max(preview.usual_size, width)),
                  numeric_columns};
  layout.first_line = first.line;
  if (!format.decimal && format.thousands != '.' && format.thousands != ',') {
    layout.numbers.decimal = find_decimal_mark(heading, rows, preview.delimiter, format.trained_thousands);
  }
  if (start > 0) {
    heading.notes.push_back(
        fmt::format("{}: the table starts on line {}; what is above it was taken for a title", heading.source,
                    first.line));
  }
  if (heading.has_header && !format.header && !numeric_columns.empty() &&
      numeric_columns.back() < first.fields.size() && looks_numeric(first.fields[numeric_columns.back()])) {
    heading.notes.push_back(
        fmt::format("{}: the numbers on line {} were taken for names; --no-header makes them a row",
                    heading.source, first.line));
  }
  if (!heading.has_header && !format.header) {
    heading.notes.push_back(fmt::format("{} has no header, so its columns go by number", heading.source));
  }

  lines.rewind((rows.empty() ? preview.next_line : rows[0].line) - 1);
  lines.forget();
  return layout;
}

}  // namespace gramian::cli
