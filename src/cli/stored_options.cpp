#include "cli/stored_options.hpp"

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "core/parse.hpp"
#include "options/reader.hpp"
#include "table/cells.hpp"

namespace gramian::cli {
namespace {

using nlohmann::json;

// A switch, a number or a list of numbers; or else the text itself.
json typed(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  json numbers = json::array();
  for (const std::string& item : detail::split_trimmed(text, ',')) {
    const auto whole = detail::parse_exactly<Index>(item);
    const auto number = parse_number(item);
    if (!number) return text;
    numbers.push_back(whole ? json(*whole) : json(*number));
  }
  return numbers.size() == 1 ? numbers.front() : numbers;
}

json typed_class_weights(const std::string& text) {
  if (text == "balanced") return text;
  json pairs = json::array();
  for (const std::string& item : detail::split_trimmed(text, ',')) {
    const std::size_t mark = item.rfind('=');
    pairs.push_back(json::array({item.substr(0, mark), typed(item.substr(mark + 1))}));
  }
  return pairs;
}

}  // namespace

std::string stored_options(const Arguments& arguments) {
  json options = json::object();
  if (arguments.command == Command::gram) {  // RobustCovariance has other defaults
    for (const OptionHelp& option : describe_options<GramOptions>()) {
      if (option.name == "method" || option.name == "center") options[option.name] = typed(option.fallback);
    }
  }
  for (const auto& [name, text] : arguments.settings) {
    const json value = typed(text);
    const bool names_file = (name == "landmarks" || name == "grid") && value.is_string();
    options[name] = names_file ? json("custom") : value;
  }
  for (const OptionHelp& option : resource_settings()) options.erase(option.name);
  if (arguments.class_weight) options["class_weight"] = typed_class_weights(*arguments.class_weight);
  return json{{"options", options}}.dump();
}

}  // namespace gramian::cli
