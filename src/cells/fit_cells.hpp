// Fits the cell model to a subsample of the rows.
#pragma once

#include "cells/cell_model.hpp"
#include "data/rows.hpp"
#include "gramian/method.hpp"

namespace gramian::detail {

// A wild cell can be told from a real one only among enough rows, and by the other cells of its row. Wide
// rows that are nearly all zeros have little to tell, however they are stored.
[[nodiscard]] bool can_judge_cells(const AnyRows& x, const Sample& sample);

struct CellPlan {
  bool finds_wild_cells = false;  // or else the model is for missing ones alone
  double contamination = 0;       // a group of no more rows than this share does not vouch for its cells
  RowList categorical{};          // these columns hold codes, and are left as they are
  GramEstimator estimator{};      // in place of the empirical one
  bool has_gaps = true;
};

// It has no tolerance if the rows are too few.
[[nodiscard]] CellModel fit_cell_model(const AnyRows& x, const Sample& sample, const CellPlan& plan);

}  // namespace gramian::detail
