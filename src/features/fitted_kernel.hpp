// A model's kernel, with the steps that lead from a user's rows to its inputs.
#pragma once

#include "features/feature_map.hpp"

namespace gramian {

struct FittedKernel::State {
  detail::FeatureMap base;
};

namespace detail {

// Throws OptionError for a precomputed kernel.
[[nodiscard]] FittedKernel fitted_kernel_of(const FeatureMap& map);

}  // namespace detail
}  // namespace gramian
