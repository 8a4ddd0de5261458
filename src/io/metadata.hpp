// The parts of a model that its file holds as JSON. Reading throws DataError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gramian/model_file.hpp"
#include "models/states.hpp"

namespace gramian::detail {

[[nodiscard]] std::string kernel_to_json(const Kernel& kernel);
// Throws OptionError unless `custom` has one kernel for each that is stored by name only.
[[nodiscard]] Kernel kernel_from_json(std::string_view text, const std::vector<CustomKernel>& custom);

[[nodiscard]] std::string schema_to_json(const Schema& schema);
[[nodiscard]] Schema schema_from_json(std::string_view text);

[[nodiscard]] std::string response_to_json(const Response& response);
[[nodiscard]] Response response_from_json(std::string_view text);

[[nodiscard]] std::string names_to_json(const std::vector<std::string>& names);
[[nodiscard]] std::vector<std::string> names_from_json(std::string_view text);

// Whether JSON can hold the text.
[[nodiscard]] bool is_utf8(std::string_view text);

}  // namespace gramian::detail
