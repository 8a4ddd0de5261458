// Which rows go out together, for every choice that is made on held-out rows: the kernel, lambda, the
// calibration of classes, intervals and PCA's alarm limits.
//
// A row of weight 2 must act as two rows, yet a copy left behind would make any held-out error look tiny. So
// rows that are equal in x and y, up to rounding, are one observation, and leave together. Rows that are
// equal in x alone are true replicates, and leave one observation at a time.
//
// If the sample has groups, a fold is made of whole ones; and if it has times, of one stretch.
#pragma once

#include "core/sample.hpp"
#include "gramian/regression.hpp"

namespace gramian::detail {

// Which of this process's rows a trial fits, and which it predicts.
struct Split {
  Eigen::ArrayX<bool> is_fitted;
  Eigen::ArrayX<bool> is_held;
};

// The distinct groups of the live rows, numbered by their first appearance in the whole sample. So their
// names change no result.
struct GroupNumbers {
  Vector ids;  // increasing
  Vector numbers;

  [[nodiscard]] static GroupNumbers of(const Sample& sample);
  // It is -1 for one that is not among them.
  [[nodiscard]] Vector operator()(const Values& groups) const;
};

class HeldOutPlan {
 public:
  // The rows, the targets and the sample must outlive it. `y` may have no columns. Copies are looked for when
  // a method first needs them, which all processes must then call.
  HeldOutPlan(AnyRows x, const Columns& y, const Sample& sample, FoldOrder order = FoldOrder::random)
      : x_(std::move(x)), y_(y), sample_(sample), order_(order) {}

  // Whether rows that a kernel can tell apart go out together, which no formula for single rows can imitate.
  [[nodiscard]] bool needs_folds() const { return sample_.is_dependent() || grouping().has_made_rows; }
  // The weight that leaves with each row, in a column for each target, or in one.
  [[nodiscard]] Matrix leaving_weights() const;
  // The number of a live row's observation, by their first appearance in the whole sample.
  [[nodiscard]] Index observation_of(Index live_position) const;
  [[nodiscard]] Index observation_count() const;
  // For each live position, the first row that it is a copy of, up to rounding. Empty if none is a copy, or
  // if some were made from others.
  [[nodiscard]] RowList originals() const;
  // Each row's fold, and -1 for a row without weight. The folds are equal runs of the live rows, in time if
  // they have any; or at random, each `count` neighbouring groups or observations being dealt one to a fold.
  [[nodiscard]] Vector folds(Index count) const;
  // Each fold against the others, the last first. No split is empty on either side.
  [[nodiscard]] std::vector<Split> fold_splits(Index count) const;
  // Trials that imitate a regression's use, the most telling first: those; but with times, each stretch of
  // the later half against the rows before it.
  [[nodiscard]] std::vector<Split> splits(Index count) const;
  // For rows in the `order` of some values: each fold is so many short runs of them, from end to end.
  [[nodiscard]] std::vector<Split> stretch_splits(const Values& order, Index count, Index runs) const;

 private:
  // Both are empty if no two rows are equal in x.
  struct Grouping {
    RowList observations;
    Matrix leaving_weights;
    bool has_made_rows = false;
  };
  [[nodiscard]] const Grouping& grouping() const;
  [[nodiscard]] Vector stretches(Index count) const;
  [[nodiscard]] std::vector<Split> splits_by(Index count, bool by_folds, bool by_origins) const;

  AnyRows x_;
  Columns y_;
  const Sample& sample_;
  FoldOrder order_;
  mutable std::optional<Grouping> grouping_;
};

// Five, unless a number is given. Refuses more than the rows.
[[nodiscard]] Index fold_count(const Sample& sample, std::optional<int> given = {});

}  // namespace gramian::detail
