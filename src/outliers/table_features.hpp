// The features on which a detector judges a table's rows. In order, they are:
//
//     surprise   for each category, the normal score of how rare the row's level is
//     normal     each number's normal score, on which amounts, counts and flags have Gaussian tails
//     standard   each number, less its median, over its spread
//     levels     1 or 0 for each common level of each category
//     local      each number in units of its usual spacing: see local_heights()
//     rarity     for each category, minus the logarithm of the level's count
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
  Matrix local_heights;     // at the same knots
  RowMatrix common_levels;  // rows of a column, a code and its share of the rows
  // Rows of a column, a code, its surprise and its rarity, in order. A column's last is for levels seen once
  // or never, and the one before it for a missing code.
  RowMatrix rarities;

  [[nodiscard]] Range surprise() const { return {0, std::ssize(categorical)}; }
  [[nodiscard]] Range normal() const { return after(surprise(), std::ssize(numeric)); }
  [[nodiscard]] Range standard() const { return after(normal(), std::ssize(numeric)); }
  [[nodiscard]] Range levels() const { return after(standard(), common_levels.rows()); }
  [[nodiscard]] Range local() const { return after(levels(), std::ssize(numeric)); }
  [[nodiscard]] Range rarity() const { return after(local(), std::ssize(categorical)); }
  [[nodiscard]] Index size() const { return after(rarity(), 0).begin; }
  // The table's column behind each feature.
  [[nodiscard]] RowList columns() const;

  // A missing code is like no level in particular, and as rare as a level usually is.
  [[nodiscard]] Matrix operator()(const Rows& x) const;

  // The features that each distance reads.
  [[nodiscard]] Range for_extreme() const { return {0, standard().begin}; }
  [[nodiscard]] Range for_core() const { return {normal().begin, local().begin - normal().begin}; }
  [[nodiscard]] Range for_whole() const { return {standard().begin, local().begin - standard().begin}; }
  [[nodiscard]] Range for_neighbours() const { return {levels().begin, size() - levels().begin}; }

 private:
  [[nodiscard]] static Range after(Range last, Index size) { return {last.begin + last.size, size}; }
};

// `counts` are observations.
[[nodiscard]] TableFeatures fit_table_features(const Rows& x, const Vector& counts,
                                               const RowList& categorical);

}  // namespace gramian::detail
