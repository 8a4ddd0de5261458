#pragma once

#include <charconv>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string_view>

namespace gramian::detail {

// The number that all of `text` spells, if it does and the type can hold it.
template <class Number>
[[nodiscard]] std::optional<Number> parse_exactly(std::string_view text) {
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// Whether a number, as files and processes carry it, is one of 0, 1, ..., end - 1.
[[nodiscard]] inline bool is_index(double value, std::ptrdiff_t end) {
  return value >= 0 && value < static_cast<double>(end) && value == std::floor(value);
}

}  // namespace gramian::detail
