#include "data/reservoir.hpp"

#include "core/quantile.hpp"
#include "core/random.hpp"

namespace gramian::detail {
namespace {

// The rows of the `count` highest positive priorities, in the order in which they stand.
RowList highest(const Vector& priorities, Index count) {
  RowList rows = ascending_order(-priorities);
  rows.resize(std::min(count, (priorities.array() > 0).count()));
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

void Reservoir::add(const Sample& sample, const AnyRows& rows, const Columns& numbers) {
  const Vector drawn = Vector::NullaryExpr(sample.rows(), [&](Index i) {
    return sample.weights()(i) / (1 - Random(sample.seed(), sample.first_row() + i).uniform());
  });
  const RowList offered = highest(drawn, capacity + 1);
  const Vector all = end_to_end(priorities, sample.gather(drawn, offered));
  const RowList kept = highest(all, capacity);
  if (all.size() > capacity) threshold = std::max(threshold, all(ascending_order(-all)[capacity]));
  x = take_stored(one_above_other(x, gather_stored(sample, rows, offered)), kept);
  beside = take_rows(one_above_other(beside, sample.gather(numbers, offered)), kept);
  weights = take(end_to_end(weights, sample.gather(sample.weights(), offered)), kept);
  priorities = take(all, kept);
}

void Reservoir::decay(double factor) {
  weights *= factor;
  priorities *= factor;
  if (!is_complete()) threshold = std::max(threshold * factor, 1e-300);
}

}  // namespace gramian::detail
