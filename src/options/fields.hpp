// How each type of field is read from a setting. A field keeps its value if there is no such setting.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <type_traits>

#include "core/names.hpp"
#include "core/parameter.hpp"
#include "core/registry.hpp"
#include "options/reader.hpp"

namespace gramian::detail {

// Each parameter that some kernel, or some filter, declares: by its name, and then by that of its owner.
template <class Definition>
[[nodiscard]] auto parameters_in(const Registry<Definition>& registry) {
  std::map<std::string, std::map<std::string, const Parameter*>> parameters;
  for (const auto& [kind, definition] : registry) {
    for (const Parameter& each : definition.parameters) parameters[each.name][std::string(kind)] = &each;
  }
  return parameters;
}

template <class Number>
requires std::is_signed_v<Number>
void read_field(SettingsReader& in, std::string_view name, Number& value) {
  value = in.number<Number>(name).value_or(value);
}

template <class Number>
requires std::is_signed_v<Number>
void read_field(SettingsReader& in, std::string_view name, std::optional<Number>& value) {
  value = in.number<Number>(name);
}

void read_field(SettingsReader& in, std::string_view name, bool& value);
void read_field(SettingsReader& in, std::string_view name, std::uint64_t& seed);
void read_field(SettingsReader& in, std::string_view name, std::optional<Vector>& values);
void read_field(SettingsReader& in, std::string_view name, std::vector<double>& values);
void read_field(SettingsReader& in, std::string_view name, std::optional<Scale>& scale);
void read_field(SettingsReader& in, std::string_view name, std::optional<Missing>& missing);
void read_field(SettingsReader& in, std::string_view name, std::optional<Method>& method);
void read_field(SettingsReader& in, std::string_view name, Regularization& regularization);
void read_field(SettingsReader& in, std::string_view name, GramEstimator& estimator);
void read_field(SettingsReader& in, std::string_view name, RowPolicy& policy);
// These two also read their parameters.
void read_field(SettingsReader& in, std::string_view name, Kernel& kernel);
void read_field(SettingsReader& in, std::string_view name, Filter& filter);
// "projection" or "landmarks", each of which has two forms; "memory" or "n_jobs".
void read_field(SettingsReader& in, std::string_view name, Projection& projection);
void read_field(SettingsReader& in, std::string_view name, Resources& resources);

template <class Enum>
requires std::is_enum_v<Enum>
void read_field(SettingsReader& in, std::string_view name, Enum& value) {
  const auto given = in.word(name);
  if (!given) return;
  const Names words = names_of(value);
  const auto found = std::ranges::find(words, *given);
  if (found == words.end()) in.refuse(name, fmt::format("must be one of {}", fmt::join(words, ", ")));
  value = static_cast<Enum>(found - words.begin());
}

// One field of one options struct.
struct Field {
  bool exists = false;
  std::function<void(SettingsReader&, std::string_view name)> read{};  // unless the struct is const
  std::optional<double> number{};                                      // its value, for the checks
  std::string shown{};                                                 // its value, for the help
};

template <class Value>
[[nodiscard]] Field field_of(Value& value) {
  using Plain = std::remove_const_t<Value>;
  Field field{true};
  if constexpr (!std::is_const_v<Value>) {
    field.read = [&value](SettingsReader& in, std::string_view name) { read_field(in, name, value); };
  }
  if constexpr (std::is_arithmetic_v<Plain>) {
    field.number = static_cast<double>(value);
    field.shown = fmt::format("{}", value);
  } else if constexpr (std::is_enum_v<Plain>) {
    field.shown = name_of(value);
  } else if constexpr (std::is_same_v<Plain, Kernel>) {
    field.shown = value.name();
  } else if constexpr (std::is_same_v<Plain, Filter>) {
    field.shown = filter_name(value);
  } else if constexpr (std::is_same_v<Plain, std::vector<double>>) {
    field.shown = fmt::format("{}", fmt::join(value, ","));
  } else if constexpr (requires { requires std::is_arithmetic_v<typename Plain::value_type>; }) {
    if (value) field.number = static_cast<double>(*value);
  }
  return field;
}

}  // namespace gramian::detail
