#include "robust/bad_cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cells/fit_cells.hpp"
#include "core/quantile.hpp"
#include "features/subsample.hpp"
#include "gram/moments.hpp"
#include "linalg/linalg.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {
namespace {

struct CellLimits {
  Vector middle;
  Vector limit;  // infinite for a column that is left alone
  // For each column, the weights that give a cell's residual from the rest of its row, by least squares. The
  // cell model shrinks, and so cannot see that an index bears out a stock's crash exactly.
  Matrix residuals{};

  [[nodiscard]] Matrix beyond(const Columns& block) const {
    return (block.rowwise() - middle.transpose()).cwiseAbs() * limit.cwiseInverse().asDiagonal();
  }

  // Returns 1 for each cell that it took for an error.
  Matrix repair(const CellModel& model, Eigen::Ref<Matrix> block) const {
    const Matrix sizes = beyond(block);
    Matrix is_error = Matrix::Zero(block.rows(), block.cols());
    for (const Index i : rows_with_weight((sizes.array() > 1).rowwise().any().cast<double>())) {
      const RowMatrix repaired = model.repaired(block.row(i));
      const Vector offsets = block.row(i).transpose() - middle;
      for (Index j = 0; j < block.cols(); ++j) {
        if (sizes(i, j) <= 1 || std::abs(repaired(j) - middle(j)) > limit(j)) continue;
        if (std::abs(offsets.dot(residuals.col(j))) < std::abs(offsets(j)) / 4) continue;
        block(i, j) = repaired(j) + (block(i, j) - repaired(j)) * std::pow(sizes(i, j), -4);
        is_error(i, j) = 1;
      }
    }
    return is_error;
  }
};

// `counts` are observations, and `unseen` is the whole sample's number over theirs.
CellLimits limits_from(const Matrix& rows, const Vector& counts, double unseen, bool centred) {
  const Index k = rows.cols();
  const double fifth_largest = 1 - (kClippedRows - 0.5) / counts.sum();
  CellLimits limits{Vector::Zero(k), Vector::Constant(k, std::numeric_limits<double>::infinity())};
  parallel_ranges(k, 16'384 / (rows.rows() + 1) + 1, [&](Range r) {
    for (Index j = r.begin; j < r.begin + r.size; ++j) {
      if (centred) limits.middle(j) = median(rows.col(j), counts);
      const Vector sizes = (rows.col(j).array() - limits.middle(j)).abs();
      const double usual = median(sizes, counts);
      if (usual == 0) continue;  // in a column of mostly zeros, large values are the signal
      // Beyond the subsample, the tail may be as heavy as a finite variance allows.
      limits.limit(j) = quantile(sizes, counts, fifth_largest) * std::sqrt(unseen) *
                        std::max(bad_cells::kMargin, quantile(sizes, counts, 0.9) / usual);
    }
  });
  return limits;
}

Matrix residual_weights(const Matrix& offsets, const Vector& counts) {
  const Matrix rows = counts.cwiseSqrt().asDiagonal() * offsets;
  Matrix precision = linalg::transpose_times(rows, rows);
  const Vector per_scale = inverse_where_positive(precision.diagonal()).cwiseSqrt();
  precision = per_scale.asDiagonal() * precision * per_scale.asDiagonal();
  precision.diagonal().array() += bad_cells::kRidge;
  if (!precision.allFinite() || !linalg::invert_in_place(precision)) {
    return Matrix::Identity(rows.cols(), rows.cols());
  }
  precision = per_scale.asDiagonal() * precision * per_scale.asDiagonal();
  return precision * inverse_where_positive(precision.diagonal()).asDiagonal();
}

}  // namespace

RepairedCells repair_cells(const Coordinates& z, const Vector& weights, bool centred) {
  const Vector counts = (weights.array() > 0).select(weights.cwiseMax(1), 0.0);
  const double n = z.sample().sum(counts.sum());
  if (n < bad_cells::kFewestRows) return {z};
  const Subsample pilot(z, counts, kMedianRows);
  CellLimits limits =
      limits_from(pilot.z, pilot.weights, pilot.is_whole ? 1 : n / pilot.weights.sum(), centred);
  const auto count_in_columns = [&](const std::function<Matrix(const Columns&)>& marks) -> Vector {
    return z.sum_blocks(z.rank(), 1, [&](Range r, const Columns& block, Matrix& total) {
      total += linalg::transpose_times(marks(block), counts.segment(r.begin, r.size));
    });
  };
  const auto in_doubt = [&](const Columns& block) -> Matrix {
    return (limits.beyond(block).array() > 1).cast<double>();
  };
  if (count_in_columns(in_doubt).isZero(0)) return {z};

  const Vector is_sound = (in_doubt(pilot.z).rowwise().sum().array() == 0).cast<double>();
  limits.residuals =
      residual_weights(pilot.z.rowwise() - limits.middle.transpose(), pilot.weights.cwiseProduct(is_sound));
  const CellModel model =
      fit_cell_model(RowMatrix(pilot.z), Sample(pilot.z.rows(), pilot.weights, z.sample().seed()),
                     {.finds_wild_cells = true});
  const Vector found = count_in_columns([&](Matrix block) { return limits.repair(model, block); });
  const Eigen::ArrayX<bool> is_tail = found.array() >= kClippedRows;
  limits.limit = is_tail.select(std::numeric_limits<double>::infinity(), limits.limit);
  const auto count = static_cast<Index>(is_tail.select(0.0, found).sum());
  if (count == 0) return {z};
  return {z.edited([limits, model](Range, Eigen::Ref<Matrix> block) { limits.repair(model, block); }), count};
}

}  // namespace gramian::detail
