#pragma once

#include <functional>
#include <map>
#include <string>

namespace gramian {

/// The numbers that shape a kernel or a filter, under the names of their options: "gamma", "order".
using Parameters = std::map<std::string, double, std::less<>>;

}  // namespace gramian
