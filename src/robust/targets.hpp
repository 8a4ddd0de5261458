#pragma once

#include "core/sample.hpp"

namespace gramian::detail {

// Targets less their median, over their typical distance from it, so that no power of them overflows.
struct Targets {
  Vector origin;
  Vector unit;
  Matrix values;  // n x t; PCA and covariance have no columns

  [[nodiscard]] Index count() const { return values.cols(); }
  // One of them as it now is, in the user's units.
  [[nodiscard]] Vector in_units(Index t) const { return (unit(t) * values.col(t)).array() + origin(t); }
};

// Without an intercept, the origin stays 0.
[[nodiscard]] Targets normalised_targets(const Sample& sample, const Columns& y, bool intercept);

}  // namespace gramian::detail
