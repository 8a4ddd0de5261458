#include "cli/table/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "cli/table/cells.hpp"
#include "cli/table/layout.hpp"
#include "cli/table/npy.hpp"
#include "cli/table/read_ahead.hpp"
#include "cli/table/records.hpp"
#include "gramian/error.hpp"
#include "io/metadata.hpp"

namespace gramian::cli {
namespace {

class TextTable final : public Table {
 public:
  TextTable(Input input, const TableFormat& format)
      : lines_(std::move(input)), layout_(find_layout(lines_, format)), records_(lines_, layout_.delimiter) {
    heading_ = std::move(layout_.heading);
    if (layout_.delimiter != ' ' && layout_.numbers.decimal == '.') {
      ahead_.emplace(lines_, layout_.delimiter, heading_.width());
    }
  }

  bool next() override {
    regular_ = nullptr;
    for (bool is_found = false; !is_found;) {
      if (!ahead_ || !ahead_->next()) {
        if (!records_.next()) return false;
        break;
      }
      if (ahead_->is_regular()) {
        regular_ = &*ahead_;
        return true;
      }
      is_found = records_.take(ahead_->text(), ahead_->line());
    }
    const auto& fields = records_.fields();
    const Index width = heading_.width();
    if (std::ssize(fields) < width || !std::all_of(fields.begin() + width, fields.end(),
                                                   [](std::string_view field) { return field.empty(); })) {
      throw DataError(fmt::format("{}, line {}: {} field(s), starting {}, where the table has {} columns",
                                  heading_.source, line(), fields.size(), shown(fields[0]), width));
    }
    return true;
  }

  [[nodiscard]] const double* known_numbers() const override {
    return regular_ != nullptr ? regular_->numbers() : nullptr;
  }

  [[nodiscard]] double number(Index column) const override {
    const std::string_view cell = cell_at(column);
    const std::optional<double> value = parse_number(cell, layout_.numbers);
    if (value && !std::isinf(*value)) return *value;
    if (is_missing(cell)) return std::numeric_limits<double>::quiet_NaN();
    throw DataError(fmt::format("{}: {} is {}", place(column), shown(cell),
                                value ? "not finite" : "not a number" + advice(cell)));
  }

  [[nodiscard]] std::string text(Index column) const override {
    const std::string_view cell = cell_at(column);
    if (!is_ascii(cell) && !detail::is_utf8(cell)) {
      throw DataError(
          fmt::format("{}: {} is not UTF-8; name the file's encoding, as in --encoding windows-1252",
                      place(column), shown(cell)));
    }
    return std::string(cell);
  }

  [[nodiscard]] std::int64_t line() const override {
    return regular_ != nullptr ? regular_->line() : records_.line();
  }

  [[nodiscard]] std::string place(Index column) const override {
    return fmt::format("{}, line {}, column {}{}", heading_.source, line(), column + 1,
                       heading_.has_header ? fmt::format(" ({})", shown(heading_.names[column])) : "");
  }

 private:
  // A line that was read ahead is split only if its text is needed.
  [[nodiscard]] std::string_view cell_at(Index column) const {
    if (regular_ != nullptr && records_.line() != regular_->line()) {
      records_.take(regular_->text(), regular_->line());
    }
    return records_.fields()[column];
  }

  static bool is_ascii(std::string_view cell) {
    return std::all_of(cell.begin(), cell.end(), [](unsigned char c) { return c < 0x80; });
  }

  // The options under which the cell would be a number.
  [[nodiscard]] std::string advice(std::string_view cell) const {
    const char decimal = layout_.numbers.decimal;
    const char other = decimal == '.' ? ',' : '.';
    for (const char mark : {decimal, other}) {
      for (const char thousands : {',', '.', ' ', '\''}) {
        if (thousands == mark || parse_number(cell, {mark, {}}) || !parse_number(cell, {mark, thousands})) {
          continue;
        }
        return fmt::format("; if it has thousands separators, pass --thousands \"{}\" --decimal {}",
                           thousands, mark);
      }
    }
    if (!parse_number(cell, {other, {}})) return is_ascii(cell) ? "" : " in plain ASCII digits";
    return fmt::format(" with the decimal mark \"{}\"; if the whole file uses \"{}\", pass --decimal {}",
                       decimal, other, other);
  }

  Lines lines_;
  Layout layout_;
  mutable Records records_;
  std::optional<ReadAhead> ahead_;
  const ReadAhead* regular_ = nullptr;  // if that holds the present row
};

}  // namespace

std::unique_ptr<Table> open_table(Input input, const TableFormat& format) {
  if (input.starts_with(kNpyMagic)) return open_npy(std::move(input));
  if (format.encoding) return std::make_unique<TextTable>(std::move(input).decoded(*format.encoding), format);
  return std::make_unique<TextTable>(std::move(input), format);
}

}  // namespace gramian::cli
