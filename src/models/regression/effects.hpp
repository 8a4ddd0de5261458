// A regression's model of dependence. The Learned kernel takes a row's time and its group as two more
// columns. Each of its terms then splits into a part that all groups share and a part of each one's own; and
// one term starts with a short length in time, as noise that is correlated has. Both drop out for a new group
// or a late row.
//
// Any other kernel is the user's, and stays as it is. A group's effect is then its shrunken mean residual.
#pragma once

#include "models/states.hpp"

namespace gramian::detail {

inline constexpr double kNewGroup = -1;  // its code

// The rows and the options with those columns added. The given rows must outlive it.
class DependentRows {
 public:
  DependentRows(const AnyRows& given, const RegressionOptions& asked);

  // From the model of these rows to that of the user's.
  [[nodiscard]] Regressor finished(const Regressor& model, const Columns& totals) const;

  AnyRows x;
  RegressionOptions options;

 private:
  Effects effects_;
};

// New rows as the model's map takes them, and what their groups add to its linear predictors: nothing, if
// empty.
struct NewRows {
  NewRows(const Regressor::State& state, const AnyRows& given, const Dependence& known);
  explicit NewRows(AnyRows as_mapped) : x(std::move(as_mapped)) {}

  AnyRows x;
  Matrix offsets;
};

// What the rows add to the map's linear predictors, by their groups.
[[nodiscard]] Matrix group_terms(const Regressor::State& state, const NewRows& rows);

// Of the user's columns alone: the kernel between rows of one group and one time.
[[nodiscard]] FeatureMap without_effects(const Regressor::State& state);

}  // namespace gramian::detail
