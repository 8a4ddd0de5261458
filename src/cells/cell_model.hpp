// The cell stage: one model of the columns, which says what each cell should be, given the rest of its row.
//
// A warped row is a local mean plus a Gaussian offset e, of precision P. So a cell's fit from the others is
// e_j - (P e)_j / P_jj. With t its residual in standard deviations, and c the model's limit, it has weight
//
//     w = 1 / (1 + (max(t^2 / c^2 - 0.3, 0) / 0.7)^2)
//
// which is 1 for an ordinary cell and 1/2 at the limit, and becomes w of itself and 1 - w of its fit. A
// missing cell has weight 0. If most residuals of a row are large, it is a large row and no sound one with
// wild cells, so they are measured against their own median.
#pragma once

#include <functional>
#include <optional>

#include "cells/column_warps.hpp"
#include "cells/gaussian_law.hpp"
#include "core/random.hpp"

namespace gramian::detail {

// A row's local mean is the average of some centres, each weighted by exp(-its squared distance /
// temperature). That follows clusters and curves, which a Gaussian law cannot.
struct LocalMeans {
  Matrix centres{};  // warped; one in each row. Without any, the local mean is 0
  Vector unit{};     // of each column, in the distance
  double temperature = 1;

  [[nodiscard]] RowMatrix of(const RowMatrix& warped) const;
  // The weights of that average, in a column for each row.
  [[nodiscard]] Matrix shares_of(const RowMatrix& warped) const;
};

// How far a sound cell lies from its fit.
struct CellTolerance {
  Vector deviation;  // of each column's residuals
  Vector reach;      // of its offsets, to which they are clipped for the first fit of their neighbours
  Vector common;     // a warped value that so many of its cells have that it is never wild, or NaN
  double limit;      // c
};

// In warped units.
struct JudgedCells {
  RowMatrix values;
  RowMatrix weights;
  RowMatrix residuals;  // t, and 0 for a missing cell
};

struct CellModel {
  // Gives a row's own generator, by its number.
  using Noise = std::function<Random(Index)>;

  ColumnWarps warps;
  std::vector<GaussianLaw> laws{};  // for runs of columns, of which only the last may be shorter
  LocalMeans means{};
  std::optional<CellTolerance> tolerance{};  // without it, every cell that is there has weight 1

  // With `noise`, missing cells are drawn.
  [[nodiscard]] JudgedCells judge(const RowMatrix& warped, const Noise& noise = {}) const;

  // Wild and missing cells replaced. All others keep every bit.
  [[nodiscard]] RowMatrix repaired(RowMatrix x) const;
  [[nodiscard]] RowMatrix weights(RowMatrix x) const;
  // Missing cells alone: by expected values, which are the best to predict from.
  [[nodiscard]] RowMatrix filled(RowMatrix x) const;
  // By random draws. Expected values would vary too little and correlate too well for a covariance.
  [[nodiscard]] RowMatrix with_gaps_drawn(RowMatrix x, const Sample& sample) const;
};

}  // namespace gramian::detail
