#include "core/parameter.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"

namespace gramian::detail {

void Parameter::validate(double value) const {
  check_option(!is_whole || value == std::floor(value), name, value, "must be a whole number");
  check_option(!is_whole || std::abs(value) <= 1e9, name, value, "must be at most 1000000000");
  check(name, value);
}

std::optional<double> value_of(const Parameters& values, std::string_view name) {
  const auto entry = values.find(name);
  return entry != values.end() ? std::optional(entry->second) : std::nullopt;
}

const Parameter* find_parameter(const std::vector<Parameter>& declared, std::string_view name) {
  const auto found = std::find_if(declared.begin(), declared.end(),
                                  [&](const Parameter& each) { return each.name == name; });
  return found != declared.end() ? &*found : nullptr;
}

Parameters completed(Parameters given, const std::vector<Parameter>& declared, std::string_view owner) {
  for (const auto& [name, value] : given) {
    const Parameter* parameter = find_parameter(declared, name);
    if (parameter == nullptr) {
      throw OptionError(fmt::format("{} = {}: {} has no such parameter", name, value, owner));
    }
    parameter->validate(value);
  }
  for (const Parameter& parameter : declared) {
    if (parameter.fallback) given.try_emplace(parameter.name, *parameter.fallback);
  }
  return given;
}

}  // namespace gramian::detail
