// Which columns a regression uses, and how. Both functions ask the model about altered rows, so they work for
// any kernel. They describe the model and not the world: of two columns that say the same, it may use either.
//
// `cells` are rows to average over, such as a schema's `cells_of` the `reference_rows()`; at most 256 are
// used. With a schema, they have its columns; without one, the model's own. For a Classifier, the targets are
// the classes' probabilities.
#pragma once

#include "gramian/model_file.hpp"

namespace gramian {

/// columns x targets. Each target's sum to 1, or are all 0 for a constant model. A column's is in proportion
/// to the mean squared change of the prediction when its value is taken from another row (Sobol's total
/// index).
[[nodiscard]] Matrix column_importances(const Regressor& model, const Rows& cells, const Schema& schema = {},
                                        const Resources& resources = {});
[[nodiscard]] Matrix column_importances(const Classifier& model, const Rows& cells, const Schema& schema = {},
                                        const Resources& resources = {});

/// The mean prediction with one column set to each of some values: its partial dependence.
struct ColumnEffect {
  /// Increasing: up to 40 across the column's range, or its most frequent levels. Then NaN, if it has gaps.
  Vector values;
  Matrix predictions;  ///< values x targets
};
[[nodiscard]] ColumnEffect column_effect(const Regressor& model, const Rows& cells, Index column,
                                         const Schema& schema = {}, const Resources& resources = {});
[[nodiscard]] ColumnEffect column_effect(const Classifier& model, const Rows& cells, Index column,
                                         const Schema& schema = {}, const Resources& resources = {});

}  // namespace gramian
