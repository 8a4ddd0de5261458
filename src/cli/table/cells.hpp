// The text of single cells: numbers, missing values, and how they are shown in messages and in CSV.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gramian::cli {

struct NumberStyle {
  char decimal = '.';
  std::optional<char> thousands{};  // a space stands for no-break spaces too
};

// Infinities and NaN are numbers here, and so is what overflows.
[[nodiscard]] std::optional<double> parse_number(std::string_view cell, const NumberStyle& style = {});
// Without a currency or per cent sign: "-$5" is "-5".
[[nodiscard]] std::string without_unit(std::string_view cell);
// A table's cell may also have such a sign, so that 5% is 0.05; or be TRUE or FALSE, which are 1 and 0.
[[nodiscard]] std::optional<double> parse_cell(std::string_view cell, const NumberStyle& style = {});
// Such as 2024-03-01, 1.3.2024 or 12:30.
[[nodiscard]] bool looks_like_time(std::string_view cell);
// Digits without letters, such as (1,200).
[[nodiscard]] bool looks_formatted(std::string_view cell);
// Whether the cell is a number in some style.
[[nodiscard]] bool looks_numeric(std::string_view given);
// As 1,234 or 1.234: the mark may be a decimal one or may separate thousands.
[[nodiscard]] bool may_be_thousands(std::string_view cell, char mark);
// Empty, NA, NaN, null and so on.
[[nodiscard]] bool is_missing(std::string_view cell);
// Neither missing nor a number.
[[nodiscard]] bool is_word(std::string_view cell);
// "1" for "1.0", which pandas writes once its column has a missing value. Other text stays as it is.
[[nodiscard]] std::string without_zero_fraction(const std::string& cell);

// Counts the cells that are not missing.
struct Tally {
  std::size_t numbers = 0;
  std::size_t words = 0;

  void add(std::string_view cell);
};

// Of those of the columns that the record has.
[[nodiscard]] Tally tally_of(const auto& fields, const std::vector<std::size_t>& columns) {
  Tally tally;
  for (const std::size_t j : columns) {
    if (j < fields.size()) tally.add(fields[j]);
  }
  return tally;
}

// What the user has said stands for a missing cell. A number does so however it is written.
class GapCodes {
 public:
  explicit GapCodes(std::vector<std::string> texts);
  [[nodiscard]] const std::vector<double>& numbers() const { return numbers_; }
  [[nodiscard]] bool has(double number) const;
  [[nodiscard]] bool has(std::string_view cell, const NumberStyle& style) const;

 private:
  std::vector<std::string> texts_;
  std::vector<double> numbers_;
};

[[nodiscard]] std::string_view trimmed(std::string_view text);
// In lower case, in any script.
[[nodiscard]] std::wstring folded(std::string_view text);
// In quotes, shortened, and with no control characters or invalid bytes.
[[nodiscard]] std::string shown(std::string_view text);
// Each as shown, and only the first few.
[[nodiscard]] std::string listed(const std::vector<std::string>& names);
// A CSV field that a spreadsheet will not run as a formula.
[[nodiscard]] std::string csv_text(std::string_view text);

}  // namespace gramian::cli
