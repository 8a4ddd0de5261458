// The text of single cells: numbers, missing values, and how they are shown in messages.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gramian::tabular {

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
// Whether the cell is a number in some style.
[[nodiscard]] bool looks_numeric(std::string_view given);
// As 1,234 or 1.234: the mark may be a decimal one or may separate thousands.
[[nodiscard]] bool may_be_thousands(std::string_view cell, char mark);
// Empty, NA, NaN, null and so on.
[[nodiscard]] bool is_missing(std::string_view cell);
// Neither missing nor a number.
[[nodiscard]] bool is_word(std::string_view cell);
[[nodiscard]] bool is_boolean(std::string_view cell);

// Its currency or per cent sign, if any.
[[nodiscard]] std::string_view unit_of(std::string_view cell);

// A column's cells that have a per cent sign. A lone one may be a spreadsheet's format; beside more, a number
// without the sign that is beyond both 1 and twice their largest has likely lost it.
struct PerCents {
  std::ptrdiff_t count = 0;
  double largest = 0;

  void add(double share, std::ptrdiff_t cells = 1);
  [[nodiscard]] std::optional<double> bare_limit() const;
};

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
  [[nodiscard]] bool has_as_single(double number) const;  // for a column that has rounded the codes
  [[nodiscard]] bool has(std::string_view cell, const NumberStyle& style) const;

 private:
  std::vector<std::string> texts_;
  std::vector<double> numbers_;
};

[[nodiscard]] bool is_ascii(std::string_view text);
[[nodiscard]] std::string_view trimmed(std::string_view text);
// In Unicode's composed form, NFC.
[[nodiscard]] std::string composed(std::string_view text);
// The same in lower case, in any script, and with one form of each ligature and space.
[[nodiscard]] std::string folded(std::string_view text);
// In quotes, shortened, and with no control characters or invalid bytes.
[[nodiscard]] std::string shown(std::string_view text);
// Each as shown, and only the first few.
[[nodiscard]] std::string listed(const std::vector<std::string>& names);

}  // namespace gramian::tabular
