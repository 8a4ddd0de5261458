// The text of single cells: numbers, missing values, and how they are shown in messages and in CSV.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gramian::cli {

struct NumberStyle {
  char decimal = '.';
  std::optional<char> thousands{};  // a space stands for no-break spaces too
};

// Infinities and NaN are numbers here, and so is what overflows.
[[nodiscard]] std::optional<double> parse_number(std::string_view cell, const NumberStyle& style = {});
// Whether the cell is a number in some style.
[[nodiscard]] bool looks_numeric(std::string_view cell);
// As 1,234 or 1.234: the mark may be a decimal one or may separate thousands.
[[nodiscard]] bool may_be_thousands(std::string_view cell, char mark);
// Empty, NA, NaN, null and so on.
[[nodiscard]] bool is_missing(std::string_view cell);

[[nodiscard]] std::string_view trimmed(std::string_view text);
// In lower case, in any script.
[[nodiscard]] std::wstring folded(std::string_view text);
// In quotes, shortened, and with no control characters or invalid bytes.
[[nodiscard]] std::string shown(std::string_view text);
// A CSV field that a spreadsheet will not run as a formula.
[[nodiscard]] std::string csv_text(std::string_view text);

}  // namespace gramian::cli
