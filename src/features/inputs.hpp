// The first stage: a user's rows once they are checked, in the units that every later stage works in.
#pragma once

#include "core/diagnostics.hpp"
#include "core/sample.hpp"
#include "features/feature_map.hpp"
#include "gramian/projection.hpp"
#include "kernel/definition.hpp"

namespace gramian::detail {

using RowView = Eigen::Map<const RowMatrix, 0, Eigen::OuterStride<>>;

[[nodiscard]] inline RowView view_of(const Rows& x) {
  return {x.data(), x.rows(), x.cols(), Eigen::OuterStride<>(x.outerStride())};
}

// The rows must outlive it, and it must outlive any coordinates made from it.
struct Inputs {
  RowView x;
  Sample sample;
  FeatureMap base;      // as far as the kernel's inputs: it has no raw features yet
  KernelTraits traits;  // as declared, or as measured on a user's function or matrix
  std::optional<BasisSummary> basis{};
};

// Checks the data, then chooses the column scales, the basis and any unset gamma. The options must be valid.
[[nodiscard]] Inputs prepare_inputs(const Rows& x, const FeatureOptions& options, Diagnostics& diagnostics);

// Rows for a projection that was fitted beforehand.
[[nodiscard]] Inputs inputs_for(const FeatureMap& fitted, const Rows& x, Sample sample);

// Some rows of `whole`, given as the kernel sees them, as a sample of their own on this process alone.
[[nodiscard]] Inputs part_of(const Inputs& whole, const Rows& kernel_inputs, const Vector& weights);

// The options that all fits share.
template <class Options>
[[nodiscard]] FeatureOptions feature_part(const Options& options) {
  return {options.kernel,        options.scale,        options.projection, options.contamination,
          options.sample_weight, options.random_state, options.resources};
}

}  // namespace gramian::detail
