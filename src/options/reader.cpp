#include "options/reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/overloaded.hpp"
#include "core/parse.hpp"
#include "gramian/error.hpp"

namespace gramian::detail {
namespace {

std::string lower_case(std::string text) {
  for (char& c : text) c = c == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string shown(const Setting& setting) {
  return std::visit(
      Overloaded{[](bool value) { return fmt::format("{}", value); },
                 [](double value) { return fmt::format("{}", value); },
                 [](const std::string& text) { return text.empty() ? "\"\"" : text; },
                 [](const std::vector<double>& list) { return fmt::format("[{}]", fmt::join(list, ", ")); },
                 [](const RowMatrix&) { return std::string("a matrix"); },
                 [](const FittedKernel&) { return std::string("a fitted kernel"); },
                 [](const auto&) { return std::string("a function"); }},
      setting);
}

}  // namespace

std::vector<std::string> split_trimmed(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    std::string_view part = text.substr(begin, end - begin);
    part.remove_prefix(std::min(part.find_first_not_of(' '), part.size()));
    parts.emplace_back(part.substr(0, part.find_last_not_of(' ') + 1));
    begin = end + 1;
  }
  return parts;
}

const Setting* SettingsReader::find(std::string_view name) {
  read_.emplace(name);
  const auto entry = settings_.find(name);
  return entry != settings_.end() ? &entry->second : nullptr;
}

void SettingsReader::refuse(std::string_view name, std::string_view rule) const {
  throw OptionError(fmt::format("{} = {}: {}", name, shown(settings_.find(name)->second), rule));
}

std::optional<std::vector<double>> SettingsReader::list(std::string_view name) {
  const Setting* setting = find(name);
  if (setting == nullptr) return std::nullopt;
  if (const auto* value = std::get_if<double>(setting)) return std::vector{*value};
  if (const auto* values = std::get_if<std::vector<double>>(setting)) return *values;
  const auto* text = std::get_if<std::string>(setting);
  if (text == nullptr) refuse(name, "must be a number");
  if (lower_case(*text) == "auto" || lower_case(*text) == "none") return std::nullopt;
  std::vector<double> values;
  for (const std::string& part : split_trimmed(*text, ',')) {
    const auto value = parse_exactly<double>(part);
    if (!value) refuse(name, "must be a number");
    values.push_back(*value);
  }
  return values;
}

template <class Number>
std::optional<Number> SettingsReader::number(std::string_view name) {
  const auto values = list(name);
  if (!values) return std::nullopt;
  if (values->size() != 1) refuse(name, "must be one number, with a point for decimals");
  const double value = values->front();
  if constexpr (std::is_integral_v<Number>) {
    const double largest = std::is_same_v<Number, int> ? 1e9 : 9e15;
    if (value != std::floor(value)) refuse(name, "must be a whole number");
    if (std::abs(value) > largest) refuse(name, fmt::format("must be at most {:.0f}", largest));
  }
  return static_cast<Number>(value);
}

template std::optional<double> SettingsReader::number(std::string_view);
template std::optional<int> SettingsReader::number(std::string_view);
template std::optional<Index> SettingsReader::number(std::string_view);

std::optional<std::size_t> SettingsReader::bytes(std::string_view name) {
  static const std::map<std::string, double> units{
      {"", 1},         {"b", 1},        {"k", 1e3},      {"kb", 1e3},    {"m", 1e6},
      {"mb", 1e6},     {"g", 1e9},      {"gb", 1e9},     {"t", 1e12},    {"tb", 1e12},
      {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const Setting* setting = find(name);
  if (setting == nullptr) return std::nullopt;
  std::optional<double> amount;
  if (const auto* value = std::get_if<double>(setting)) amount = *value;
  if (const auto* given = std::get_if<std::string>(setting)) {
    const std::string text = lower_case(*given);
    if (text == "auto") return std::nullopt;
    const std::size_t digits = text.find_last_of("0123456789.") + 1;
    const auto unit = units.find(split_trimmed(text.substr(digits), ',').front());
    const auto count = parse_exactly<double>(text.substr(0, digits));
    if (count && unit != units.end()) amount = *count * unit->second;
  }
  if (!amount || !(*amount >= 1 && *amount < 1e18)) {
    refuse(name, "must be a positive number of bytes, or a size such as 500MB");
  }
  return static_cast<std::size_t>(*amount);
}

std::optional<bool> SettingsReader::flag(std::string_view name) {
  const auto text = word(name);
  if (!text) return std::nullopt;
  if (text == "true" || text == "yes" || text == "1") return true;
  if (text == "false" || text == "no" || text == "0") return false;
  refuse(name, "must be true or false");
}

std::optional<std::string> SettingsReader::word(std::string_view name) {
  const Setting* setting = find(name);
  return setting != nullptr ? std::optional(lower_case(shown(*setting))) : std::nullopt;
}

void SettingsReader::refuse_unread(std::string_view task) const {
  for (const auto& entry : settings_) {
    if (!read_.contains(entry.first)) refuse(entry.first, fmt::format("{} has no such option", task));
  }
}

}  // namespace gramian::detail
