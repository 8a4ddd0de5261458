#pragma once

#include <charconv>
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

}  // namespace gramian::detail
