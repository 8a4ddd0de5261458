// What a fit leaves behind so that one target can be solved again at another lambda, without the rows.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "features/feature_map.hpp"
#include "gramian/regression.hpp"

namespace gramian::detail {

struct SolutionPath {
  // Linear predictors in the target's units, a column for each lambda. Empty if `missing` says why not.
  std::function<Matrix(const AnyRows& x, const Values& regularizations)> predict{};
  std::function<Vector()> spectrum{};
  bool has_cheap_spectrum = false;  // which a model file then holds
  double bytes = 0;                 // that it keeps alive
  std::string missing{};
};

// Past this many bytes, a model would cost too much to keep, and holds no path.
[[nodiscard]] double largest_path_bytes();
[[nodiscard]] SolutionPath path_too_large(double bytes);
// For a model from a file. Without a stored spectrum, pass none.
[[nodiscard]] SolutionPath path_of_file(std::optional<Vector> spectrum);

}  // namespace gramian::detail
