// The features on which a detector judges a table's rows. In order, they are:
//
//     standard   each number, less its median, over its spread
//     levels     1 or 0 for each common level of each category
//     normal     each number's normal score, on which amounts, counts and flags have Gaussian tails
//     rarity     for each category, the normal score of how rare the row's level is
#pragma once

#include "core/context.hpp"
#include "core/sample.hpp"
#include "outliers/curve.hpp"

namespace gramian::detail {

struct TableFeatures {
  RowList numeric;  // the table's columns of each kind
  RowList categorical;
  Vector middle;  // for each numeric one
  Vector spread;
  Curves normal_scores;
  Vector ties;  // for the normal features and the rarities: the share of their variance that ties take away
  // Rows of (a column, a code, a number), in order. The number is a common level's share of the rows;
  RowMatrix common_levels;
  // or a level's rarity. Each column's last row is for the levels that were seen once or never.
  RowMatrix rarities;

  [[nodiscard]] Range standard() const { return {0, std::ssize(numeric)}; }
  [[nodiscard]] Range levels() const { return {std::ssize(numeric), common_levels.rows()}; }
  [[nodiscard]] Range normal() const { return {levels().begin + levels().size, std::ssize(numeric)}; }
  [[nodiscard]] Range rarity() const { return {normal().begin + normal().size, std::ssize(categorical)}; }
  [[nodiscard]] Index size() const { return rarity().begin + rarity().size; }
  // The table's column behind each feature.
  [[nodiscard]] RowList columns() const;

  // A missing code is like no level in particular.
  [[nodiscard]] Matrix operator()(const Rows& x) const;
};

// The code in the last of a column's rarities, above any that a user may give.
inline constexpr double kAnyOtherCode = 1e9;

// `counts` are observations.
[[nodiscard]] TableFeatures fit_table_features(const Rows& x, const Vector& counts,
                                               const RowList& categorical);

}  // namespace gramian::detail
