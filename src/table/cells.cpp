#include "table/cells.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "gramian/error.hpp"
#include "io/metadata.hpp"

namespace gramian::tabular {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kNarrowNoBreakSpace = "\xE2\x80\xAF";
constexpr std::string_view kMinusSign = "\xE2\x88\x92";
constexpr std::array<std::string_view, 10> kUnits{"%", "$", "€", "£", "¥", "₹", "₩", "₽", "₺", "₪"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::size_t leading_digits(std::string_view text) {
  return std::find_if_not(text.begin(), text.end(), is_digit) - text.begin();
}

std::optional<double> parse_plain(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  // from_chars does not say whether the number was too large or too small.
  return error == std::errc{} ? value : std::strtod(std::string(text).c_str(), nullptr);
}

bool equals_in_any_case(std::string_view lower, std::string_view text) {
  return std::ranges::equal(lower, text, [](char a, unsigned char b) { return a == std::tolower(b); });
}

// The length of the thousands separator that `text` starts with, or 0.
std::size_t separator_length(std::string_view text, char separator) {
  if (text[0] == separator) return 1;
  for (const std::string_view space : {kNoBreakSpace, kNarrowNoBreakSpace}) {
    if (separator == ' ' && text.starts_with(space)) return space.size();
  }
  return 0;
}

// What is not UTF-8 stays as it is, and is refused where it is used.
std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                                 &bytes, static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(bytes, std::free);
  return size < 0 ? std::string(text) : std::string(bytes, bytes + size);
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, const NumberStyle& style) {
  if (style.decimal == '.' && !cell.starts_with(kMinusSign)) {
    const auto value = parse_plain(cell);
    if (value || !style.thousands) return value;
  }
  std::string plain;
  if (cell.starts_with(kMinusSign)) {
    plain = "-";
    cell.remove_prefix(kMinusSign.size());
  }
  for (bool in_fraction = false; !cell.empty();) {
    const std::size_t gap = style.thousands ? separator_length(cell, *style.thousands) : 0;
    if (gap > 0) {
      cell.remove_prefix(gap);
      if (in_fraction || plain.empty() || !is_digit(plain.back()) || leading_digits(cell) != 3) {
        return std::nullopt;
      }
      continue;
    }
    if (cell[0] == '.' && style.decimal != '.') return std::nullopt;
    in_fraction = in_fraction || cell[0] == style.decimal;
    plain += cell[0] == style.decimal ? '.' : cell[0];
    cell.remove_prefix(1);
  }
  return parse_plain(plain);
}

std::string without_unit(std::string_view cell) {
  const std::string_view sign = cell.substr(0, cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
  cell.remove_prefix(sign.size());
  for (const std::string_view unit : kUnits) {
    if (cell.ends_with(unit)) return std::string(sign) += trimmed(cell.substr(0, cell.size() - unit.size()));
    if (cell.starts_with(unit) && unit != "%") return std::string(sign) += trimmed(cell.substr(unit.size()));
  }
  return std::string(sign) += cell;
}

std::optional<double> parse_cell(std::string_view cell, const NumberStyle& style) {
  if (const auto value = parse_number(cell, style)) return value;
  if (equals_in_any_case("true", cell)) return 1;
  if (equals_in_any_case("false", cell)) return 0;
  const std::string bare = without_unit(cell);
  const auto value = parse_number(bare, style);
  if (!value || !cell.ends_with('%')) return value;
  return parse_number(bare + "e-2", style).value_or(*value / 100);  // the first has no rounding of its own
}

bool looks_like_time(std::string_view cell) {
  const std::size_t digits = leading_digits(cell);
  return digits > 0 && digits + 1 < cell.size() && is_digit(cell[digits + 1]) &&
         cell.find_first_not_of("0123456789-/.:+ TZAPM") == std::string_view::npos &&
         (cell[digits] == ':' || (cell[digits] != ' ' && std::ranges::count(cell, cell[digits]) >= 2) ||
          (cell[digits] == '-' && digits == 4 && cell.size() == 7 && cell[5] <= '1'));
}

bool looks_numeric(std::string_view given) {
  if (parse_cell(given)) return true;
  const std::string cell = without_unit(given);
  if (cell.empty() || !is_digit(cell.back())) return false;
  constexpr std::array<NumberStyle, 6> styles{
      {{',', {}}, {'.', ','}, {',', '.'}, {'.', ' '}, {',', ' '}, {'.', '\''}}};
  return std::ranges::any_of(styles,
                             [&](const auto& style) { return parse_number(cell, style).has_value(); });
}

bool may_be_thousands(std::string_view cell, char mark) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t digits = leading_digits(cell);
  return digits >= 1 && digits <= 3 && cell[0] != '0' && cell.size() == digits + 4 && cell[digits] == mark &&
         leading_digits(cell.substr(digits + 1)) == 3;
}

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 11> words{"",     "na",   "n/a", "#n/a", "<na>", "nan",
                                                   "null", "none", "?",   ".",    "-"};
  return std::ranges::any_of(words, [&](std::string_view word) { return equals_in_any_case(word, cell); });
}

bool is_word(std::string_view cell) { return !is_missing(trimmed(cell)) && !looks_numeric(trimmed(cell)); }

bool is_boolean(std::string_view cell) {
  return equals_in_any_case("true", cell) || equals_in_any_case("false", cell);
}

std::string_view unit_of(std::string_view cell) {
  const auto* const unit = std::ranges::find_if(
      kUnits, [&](std::string_view each) { return cell.find(each) != std::string_view::npos; });
  return unit == kUnits.end() ? "" : *unit;
}

void PerCents::add(double share, std::ptrdiff_t cells) {
  count += cells;
  if (std::isfinite(share)) largest = std::max(largest, std::abs(share));
}

std::optional<double> PerCents::bare_limit() const {
  return count > 1 ? std::optional(std::max(1.0, 2 * largest)) : std::nullopt;
}

void Tally::add(std::string_view cell) {
  cell = trimmed(cell);
  if (!is_missing(cell)) ++(looks_numeric(cell) ? numbers : words);
}

GapCodes::GapCodes(std::vector<std::string> texts) : texts_(std::move(texts)) {
  for (const std::string& text : texts_) {
    const auto number = parse_number(text);
    if (const auto either = number ? number : parse_number(text, {','})) numbers_.push_back(*either);
  }
}

bool GapCodes::has(double number) const { return std::ranges::count(numbers_, number) > 0; }

bool GapCodes::has_as_single(double number) const {
  return std::ranges::any_of(numbers_, [&](double code) { return static_cast<float>(code) == number; });
}

bool GapCodes::has(std::string_view cell, const NumberStyle& style) const {
  if (std::ranges::count(texts_, cell) > 0) return true;
  const auto number = numbers_.empty() ? std::nullopt : parse_number(cell, style);
  return number && has(*number);
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::string_view trimmed(std::string_view text) {
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
    while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
    if (text.starts_with(kNoBreakSpace)) text.remove_prefix(kNoBreakSpace.size());
    if (text.ends_with(kNoBreakSpace)) text.remove_suffix(kNoBreakSpace.size());
  }
  return text;
}

std::string composed(std::string_view text) { return mapped(text, UTF8PROC_COMPOSE); }

std::string folded(std::string_view text) {
  return mapped(text, UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
}

std::string shown(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), 60);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  const bool valid = detail::is_utf8(text.substr(0, size));
  std::string result = "\"";
  for (const char c : text.substr(0, size)) {
    const auto byte = static_cast<unsigned char>(c);
    result += byte < 0x20 || byte == 0x7F || (byte > 0x7F && !valid) ? fmt::format("\\x{:02X}", byte)
                                                                     : std::string(1, c);
  }
  return result + (size < text.size() ? "...\"" : "\"");
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t most = 20;
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) {
    list += (i > 0 ? ", " : "") + shown(names[i]);
  }
  return names.size() > most ? fmt::format("{} and {} more", list, names.size() - most) : list;
}

}  // namespace gramian::tabular
