// The rows that a kernel is learned from: one for each observation, the same on every process, and in an
// order that does not depend on the order or the units in which they came. The validation rows are last.
#pragma once

#include "features/inputs.hpp"
#include "gramian/regression.hpp"
#include "loss/row_loss.hpp"

namespace gramian::detail {

struct LearningPlan {
  bool learns_lengths = false;  // of a named kernel: one for each column
  bool learns_parameters = false;
  bool learns_gamma = false;  // even if no other parameter
  bool intercept = true;

  double contamination = 0;
  RowList categorical{};
  EffectColumns effects{};
  FoldOrder order = FoldOrder::random;
  std::vector<RowLoss> losses{};  // one for each target; none under the squared loss
  bool has_classes = false;       // the targets are their 0/1 columns
  Matrix screened{};  // the targets on the scale where gross errors are sought, if that is another
};

struct LearningRows {
  const LearningPlan& plan;
  RowList outputs;  // those that `y` holds
  AnyRows x;
  Matrix y;        // with variance 1; under a log link, with mean 1
  Matrix clipped;  // the same without its largest values
  Index training;  // the rows before the validation rows

  // A row's noise variance is a learned combination of these columns: 1, one over its weight, or both; and
  // then whether it has a gap, for each of `gappy`.
  RowMatrix noise_design{};
  RowList gappy{};
  double weight_unit = 1;  // the weight that counts as 1 there

  // If the rows are dependent: the group or the stretch of time that each goes out with.
  Vector units{};
  RowList mates{};         // the next row of each one's group, in a cycle
  bool is_series = false;  // the units are stretches, numbered in order

  [[nodiscard]] Index size() const { return y.rows(); }
  [[nodiscard]] bool is_dependent() const { return units.size() > 0; }
  [[nodiscard]] Index gapless_noises() const { return noise_design.cols() - std::ssize(gappy); }
  [[nodiscard]] bool has_log_link() const {
    return !plan.losses.empty() && std::holds_alternative<Deviance>(plan.losses.front());
  }
};

// The plan must outlive the result.
[[nodiscard]] LearningRows learning_rows(const Inputs& inputs, const Columns& y, const LearningPlan& plan);

}  // namespace gramian::detail
