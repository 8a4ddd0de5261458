// What a model file keeps of the command line, so that Python's `load` gives an estimator that refits alike.
#pragma once

#include <string>

#include "cli/arguments.hpp"

namespace gramian::cli {

// JSON. It has no path, and nothing of the machine.
[[nodiscard]] std::string stored_options(const Arguments& arguments);

}  // namespace gramian::cli
