// A user's rows once they are checked, with the units that every later stage works in.
#pragma once

#include "core/sample.hpp"
#include "gramian/projection.hpp"
#include "projection/feature_map.hpp"

namespace gramian::detail {

struct Problem {
  // Checks the options and the data, then chooses the column scales, the basis and any unset gamma.
  Problem(const Rows& rows, FeatureOptions feature_options);

  // Writes the kernel and its gamma into the report.
  void report_kernel();

  Eigen::Map<const RowMatrix, 0, Eigen::OuterStride<>> x;  // the rows must outlive the problem
  FeatureOptions options;
  Sample sample;
  FeatureMap base;  // as far as the kernel's inputs: it has no raw features yet
  Report report;
};

// The options that all fits share.
template <class Options>
[[nodiscard]] FeatureOptions feature_part(const Options& options) {
  return {options.kernel,        options.scale,        options.projection, options.contamination,
          options.sample_weight, options.random_state, options.resources};
}

}  // namespace gramian::detail
