#include "gram/sample_size.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantile.hpp"
#include "features/subsample.hpp"

namespace gramian::detail {
namespace {

constexpr Index kComparedRows = 5000;  // with more, a few copies make no difference
constexpr Index kFewestContinuousRows = 10;
constexpr double kDistinctShare = 0.9;  // of a continuous column's values, which may be rounded
constexpr double kBinsPerHalving = 4;
constexpr Index kWeightBins = 512;

bool has_continuous_column(const Matrix& distinct) {
  if (distinct.rows() < kFewestContinuousRows) return false;
  for (Vector column : distinct.colwise()) {
    std::ranges::sort(column);
    const auto values = std::unique(column.begin(), column.end()) - column.begin();
    if (static_cast<double>(values) >= kDistinctShare * static_cast<double>(column.size())) return true;
  }
  return false;
}

// For each bin of a draw's weight: the number of draws, and their weight.
Matrix binned(const Vector& weights, double top, bool are_frequencies) {
  Matrix bins = Matrix::Zero(kWeightBins, 2);
  for (const double weight : weights) {
    if (weight == 0) continue;
    const double draws = are_frequencies ? std::max(weight, 1.0) : 1;
    const double halvings = std::log2((are_frequencies ? std::min(top, 1.0) : top) * draws / weight);
    const auto bin =
        static_cast<Index>(std::clamp<double>(kBinsPerHalving * halvings + 1e-9, 0, kWeightBins - 1));
    bins(bin, 0) += draws;
    bins(bin, 1) += weight;
  }
  return bins;
}

}  // namespace

SampleSize SampleSize::centred() const {
  SampleSize rest = *this;
  if (counts.sum() >= 2) rest.counts(0) -= 1;
  rest.shares /= rest.counts.dot(shares);
  return rest;
}

SampleSize sample_size(const Coordinates& z, const Vector& weights) {
  const Subsample rows(z, weights, kComparedRows);
  RowList distinct;
  Vector merged = Vector::Zero(rows.z.rows());
  for (const Index row : lexicographic_order(RowMatrix(rows.z))) {
    if (rows.weights(row) == 0) continue;
    if (distinct.empty() || rows.z.row(row) != rows.z.row(distinct.back())) distinct.push_back(row);
    merged(std::ssize(distinct) - 1) += rows.weights(row);
  }
  // In a wide table, even discrete rows are too many to repeat by chance.
  const bool are_frequencies =
      std::ssize(distinct) > z.rank() && !has_continuous_column(take(rows.z, distinct));
  Matrix bins;
  if (rows.is_whole) {
    bins = binned(merged, merged.maxCoeff(), are_frequencies);
  } else {
    bins = binned(weights, z.sample().largest_size(weights), are_frequencies);
    z.sample().sum(bins);
  }
  bins = take(bins, rows_with_weight(bins.col(0)));
  return {bins.col(0), bins.col(1).cwiseQuotient(bins.col(0)) / bins.col(1).sum()};
}

}  // namespace gramian::detail
