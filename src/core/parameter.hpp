// How a kernel or a filter declares the numbers that shape it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "gramian/parameters.hpp"

namespace gramian::detail {

struct Parameter {
  const char* name;
  std::optional<double> fallback;  // none: it is chosen from the data
  void (*check)(std::string_view name, double value);
  bool is_whole = false;
  const char* meaning = "A parameter";  // for the help, which goes on "of poly"

  // Throws OptionError unless the value keeps the rules.
  void validate(double value) const;
};

[[nodiscard]] std::optional<double> value_of(const Parameters& values, std::string_view name);
[[nodiscard]] const Parameter* find_parameter(const std::vector<Parameter>& declared, std::string_view name);

// `given` with the defaults filled in. Throws OptionError for a bad value, or a name that `owner` lacks.
[[nodiscard]] Parameters completed(Parameters given, const std::vector<Parameter>& declared,
                                   std::string_view owner);

}  // namespace gramian::detail
