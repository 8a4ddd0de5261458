#include "cli/table/table.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "gramian/error.hpp"

namespace gramian::cli {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view magic;
  std::string_view name;
  std::string_view remedy;
};

constexpr auto kForeignFormats = std::to_array<ForeignFormat>({
    {"PK\3\4", "an xlsx or ods workbook, or a zip or npz archive",
     "save the sheet as CSV, or unzip the archive"},
    {"\xD0\xCF\x11\xE0", "an xls workbook", "save the sheet as CSV"},
    {"\x89HDF", "an HDF5 file", "save its array with numpy.save"},
    {"SQLite format 3", "an SQLite database", "export a table with sqlite3 -csv -header"},
    {"BZh91AY", "compressed with bzip2", "pipe it in from bzcat, with - as the file"},
    {"\3757zXZ", "compressed with xz", "pipe it in from xzcat, with - as the file"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd", "pipe it in from zstdcat, with - as the file"},
});

// The options under which the cell would be a number.
std::string advice_for(std::string_view cell, char decimal) {
  const char other = decimal == '.' ? ',' : '.';
  for (const char mark : {decimal, other}) {
    for (const char thousands : {',', '.', ' ', '\''}) {
      if (thousands == mark || parse_cell(cell, {mark, {}}) || !parse_cell(cell, {mark, thousands})) continue;
      return fmt::format("; if it has thousands separators, pass --thousands \"{}\" --decimal {}", thousands,
                         mark);
    }
  }
  if (parse_cell(cell, {other, {}})) {
    return fmt::format(" with the decimal mark \"{}\"; if the whole file uses \"{}\", pass --decimal {}",
                       decimal, other, other);
  }
  if (looks_like_time(cell)) return "; turn dates and times into numbers, in a unit of your choice";
  return fmt::format(
      "{}; if it stands for a missing value, pass it to --na-values; if the column holds codes, pass that to "
      "--categorical",
      is_ascii(cell) ? "" : " in plain ASCII digits");
}

}  // namespace

void leave_out_row_names(Heading& heading) {
  if (heading.width() == 1 || !heading.has_header) return;
  for (const Index j : saved_indices(heading.names)) {
    if (!heading.left_out.insert(j).second) continue;
    heading.notes.push_back(
        fmt::format("{}: column {} was taken for row names, and is used only where an option names it",
                    heading.source, j + 1));
  }
}

std::string doubt_of_mark(std::string_view cell, char mark) {
  return fmt::format("{} is ambiguous; pass --decimal {} or --thousands {}", shown(cell), mark, mark);
}

NumberStyle style_of(const TableFormat& format) {
  return {format.decimal.value_or(format.thousands == '.' ? ',' : '.'), format.thousands};
}

double Table::number_in(Index column, std::string_view cell, const NumberStyle& style) const {
  const std::optional<double> value = parse_cell(cell, style);
  if (value && !std::isinf(*value)) return *value;
  if (is_missing(cell)) return std::nan("");
  throw DataError(fmt::format("{}: {} is {}", place(column), shown(cell),
                              value ? "not finite; if it stands for a missing value, pass it to --na-values"
                                    : "not a number" + advice_for(cell, style.decimal)));
}

std::unique_ptr<Table> open_table(Input input, const TableFormat& format) {
  if (input.starts_with(kNpyMagic)) return open_npy(std::move(input), format);
  for (const std::string_view magic : {"PAR1\x15"sv, "ARROW1\0"sv, "\xFF\xFF\xFF\xFF"sv}) {
    if (input.starts_with(magic)) return open_arrow(input, format);
  }
  for (const ForeignFormat& foreign : kForeignFormats) {
    if (!input.starts_with(foreign.magic)) continue;
    throw DataError(
        fmt::format("{} is {}, which is not read; {}", input.name(), foreign.name, foreign.remedy));
  }
  Lines lines(format.encoding ? std::move(input).decoded(*format.encoding) : std::move(input),
              format.last_line);
  if (is_libsvm(lines, format)) return open_libsvm(std::move(lines), format);
  return open_text_table(std::move(lines), format);
}

}  // namespace gramian::cli
