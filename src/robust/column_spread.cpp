#include "robust/column_spread.hpp"

#include "core/context.hpp"
#include "core/quantile.hpp"

namespace gramian::detail {

ColumnSpread column_spread(const Matrix& rows, const Vector& weights, bool centred) {
  ColumnSpread columns{Vector::Zero(rows.cols()), Vector(rows.cols())};
  parallel_ranges(rows.cols(), 16'384 / (rows.rows() + 1) + 1, [&](Range r) {
    for (Index j = r.begin; j < r.begin + r.size; ++j) {
      if (centred) columns.middle(j) = median(rows.col(j), weights);
      columns.spread(j) = positive_median((rows.col(j).array() - columns.middle(j)).abs().matrix(), weights);
    }
  });
  return columns;
}

}  // namespace gramian::detail
