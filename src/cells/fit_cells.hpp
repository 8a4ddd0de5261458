// Fits the cell model to a subsample of the rows.
#pragma once

#include "cells/cell_model.hpp"
#include "data/rows.hpp"
#include "gramian/method.hpp"

namespace gramian::detail {

// With fewer distinct rows, a wild cell cannot be told from a real one.
inline constexpr Index kFewestCellRows = 20;

struct CellPlan {
  bool finds_wild_cells = false;  // or else the model is for missing ones alone
  double contamination = 0;       // a group of no more rows than this share does not vouch for its cells
  RowList categorical{};          // these columns hold codes, and are left as they are
  GramEstimator estimator{};      // in place of the empirical one
};

// It has no tolerance if the rows are too few. Throws DataError for a column without any value.
[[nodiscard]] CellModel fit_cell_model(const AnyRows& x, const Sample& sample, const CellPlan& plan);

}  // namespace gramian::detail
