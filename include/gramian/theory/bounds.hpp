// An interval for the energy along each leading direction of a sample: the `gramian bounds` command.
#pragma once

#include <optional>

#include "gramian/projection.hpp"
#include "gramian/theory/certified.hpp"

namespace gramian::theory {

struct BoundsOptions {
  /// The columns themselves, unless given a kernel. Weights and contamination are refused.
  FeatureOptions features{.kernel = Linear{}};
  /// Default: every direction for the linear kernel, else the leading 10.
  std::optional<Index> n_components{};
  /// Bound the variance, from random pairs of rows, instead of the mean square.
  bool center = false;
  /// Upper bounds, as in MomentBounds. Unset: estimated within the span of the directions.
  std::optional<double> kurtosis{};
  std::optional<double> s4{};
  /// All the intervals hold at once with probability 1 - 2 epsilon.
  double epsilon = 0.1;
};

/// One entry for each direction, in decreasing order of the estimate.
struct EnergyBounds {
  Vector estimate;
  Vector lower;
  Vector upper;  ///< infinite if there are too few rows, which the report then warns of
  /// Orthonormal rows, in the coordinates of `features`: eigenvectors of the robust Gram matrix.
  RowMatrix directions;
  KernelFeatures features;
  /// "moments" is "given" or "estimated". "rows_needed" is about how many rows make the upper ends
  /// finite, and "rows_for_lower_bound" how many lift the first lower end above 0.
  Report report;
};

[[nodiscard]] EnergyBounds energy_bounds(const Rows& x, const BoundsOptions& options = {});

}  // namespace gramian::theory
