// The rows that a metric is learned from: one for each observation, the same on every process, and in a
// random order that does not depend on the order or the units in which they came.
#pragma once

#include <optional>

#include "features/inputs.hpp"

namespace gramian::detail {

struct MetricPlan {
  bool is_blend;  // the whole kernel is learned; else only the lengths, under the inputs' own kernel
  bool intercept;
  double contamination;
  RowList categorical;
};

struct LearningRows {
  std::optional<Kernel> radial;  // unless a blend is learned
  bool intercept;
  bool has_classes;  // whose 0/1 columns share one unit and one noise

  ColumnCoding coding;  // of a blend, without bends
  RowMatrix values;     // its numeric columns, with their gaps filled
  Vector robust_scales;
  RowMatrix inputs;  // the kernel's, without bends

  Matrix y;                   // winsorized, with variance 1
  std::vector<bool> is_tied;  // most of a target's values are equal
  // A row's noise variance is a learned combination of these columns: 1; one over its weight, if weights
  // differ; and whether it has a gap, for each of `gappy`.
  RowMatrix noise_design;
  RowList gappy;
  double weight_unit;  // the weight that counts as 1 there

  [[nodiscard]] Index size() const { return y.rows(); }
  [[nodiscard]] Index warped_columns() const { return std::ssize(coding.numeric); }
  [[nodiscard]] Index gapless_noises() const { return noise_design.cols() - std::ssize(gappy); }
};

[[nodiscard]] LearningRows learning_rows(const Inputs& inputs, const Columns& y, const MetricPlan& plan);

}  // namespace gramian::detail
