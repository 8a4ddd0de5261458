#include "robust/bad_cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/quantile.hpp"
#include "features/subsample.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {
namespace {

struct CellLimits {
  Vector middle;
  Vector usual;                                               // the median size of each column's offsets
  Vector limit;                                               // infinite for a column that is left alone
  double wild_row = std::numeric_limits<double>::infinity();  // a row's level beyond which its limits widen

  // The median of a row's offsets, each in units of its column's.
  [[nodiscard]] double level_of(const Vector& offsets) const {
    std::vector<double> sizes;
    for (Index j = 0; j < offsets.size(); ++j) {
      if (usual(j) > 0) sizes.push_back(std::abs(offsets(j)) / usual(j));
    }
    if (sizes.empty()) return 0;
    const auto half = sizes.begin() + (std::ssize(sizes) - 1) / 2;
    std::ranges::nth_element(sizes, half);
    return *half;
  }

  // Calls visit(row, column, its repaired value) for each bad cell.
  template <class Visit>
  void for_bad_cells(const Columns& block, const Visit& visit) const {
    Eigen::Array<bool, Eigen::Dynamic, 1> is_suspect =
        Eigen::Array<bool, Eigen::Dynamic, 1>::Zero(block.rows());
    for (Index j = 0; j < block.cols(); ++j) {
      is_suspect = is_suspect || (block.col(j).array() - middle(j)).abs() > limit(j);
    }
    for (Index i = 0; i < block.rows(); ++i) {
      if (!is_suspect(i)) continue;
      const Vector offsets = block.row(i).transpose() - middle;
      const Vector kept =
          (limit * std::max(level_of(offsets) / wild_row, 1.0)).cwiseQuotient(offsets.cwiseAbs());
      for (Index j = 0; j < block.cols(); ++j) {
        if (kept(j) < 1) visit(i, j, middle(j) + offsets(j) * std::pow(kept(j), 4));
      }
    }
  }
};

// `counts` are observations, and `unseen` is the whole sample's number over theirs.
CellLimits limits_from(const Matrix& rows, const Vector& counts, double unseen, bool centred) {
  const Index k = rows.cols();
  const double fifth_largest = 1 - (kClippedRows - 0.5) / counts.sum();
  CellLimits limits{Vector::Zero(k), Vector(k), Vector::Constant(k, std::numeric_limits<double>::infinity())};
  parallel_ranges(k, 16'384 / (rows.rows() + 1) + 1, [&](Range r) {
    for (Index j = r.begin; j < r.begin + r.size; ++j) {
      if (centred) limits.middle(j) = median(rows.col(j), counts);
      const Vector sizes = (rows.col(j).array() - limits.middle(j)).abs();
      const double usual = limits.usual(j) = median(sizes, counts);
      if (usual == 0) continue;  // in a column of mostly zeros, large values are the signal
      // Beyond the subsample, the tail may be as heavy as a finite variance allows.
      limits.limit(j) = quantile(sizes, counts, fifth_largest) * std::sqrt(unseen) *
                        std::max(bad_cells::kMargin, quantile(sizes, counts, 0.9) / usual);
    }
  });
  Vector levels(rows.rows());
  for (Index i = 0; i < rows.rows(); ++i) {
    levels(i) = limits.level_of(rows.row(i).transpose() - limits.middle);
  }
  limits.wild_row = std::max(quantile(levels, counts, fifth_largest), 1.0);
  return limits;
}

}  // namespace

RepairedCells repair_cells(const Coordinates& z, const Vector& weights, bool centred) {
  const Vector counts = (weights.array() > 0).select(weights.cwiseMax(1), 0.0);
  const double n = z.sample().sum(counts.sum());
  if (n < bad_cells::kFewestRows) return {z};
  const Subsample pilot(z, counts, kMedianRows);
  CellLimits limits =
      limits_from(pilot.z, pilot.weights, pilot.is_whole ? 1 : n / pilot.weights.sum(), centred);

  Vector found = z.sum_blocks(z.rank(), 1, [&](Range r, const Columns& block, Matrix& total) {
    limits.for_bad_cells(block, [&](Index i, Index j, double) { total(j) += counts(r.begin + i); });
  });
  const Eigen::ArrayX<bool> is_tail = found.array() >= kClippedRows;
  limits.limit = is_tail.select(std::numeric_limits<double>::infinity(), limits.limit);
  const auto count = static_cast<Index>(is_tail.select(0.0, found).sum());
  if (count == 0) return {z};
  return {z.edited([limits = std::move(limits)](Range, Eigen::Ref<Matrix> block) {
            limits.for_bad_cells(block, [&](Index i, Index j, double value) { block(i, j) = value; });
          }),
          count};
}

}  // namespace gramian::detail
