#include "cells/column_warps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/quantile.hpp"
#include "kernel/bandwidth.hpp"

namespace gramian::detail {
namespace {

// 1 / b - 1 for each unit in the log of the ratio of the last decile to the first. That log is 1.28 sigma for
// a lognormal law, whose tail a b of 0.5 / sigma standard deviations makes as short as a Gaussian one.
constexpr double kSkewRate = 1 / (1.28 * 0.5 * ColumnWarps::kDeviation);

// From the deviations that are not 0, in robust standard deviations. The 0.3 keeps the ratio finite for a
// column that deviates to one side alone.
Eigen::RowVector2d linear_parts(const Vector& deviations, const Vector& weights) {
  const Vector counted = (deviations.array() != 0).select(weights, 0.0);
  const double below = std::max(-quantile(deviations, counted, 0.1), 0.0);
  const double above = std::max(quantile(deviations, counted, 0.9), 0.0);
  const double skew = kSkewRate * std::log((above + 0.3) / (below + 0.3));
  return {1 / (1 + std::max(-skew, 0.0)), 1 / (1 + std::max(skew, 0.0))};
}

// In spreads: about fifty times the long side's decile, which a lognormal law with sigma = 2 seldom passes.
double edge_of(double b) {
  return b < 1 ? 50 * ColumnWarps::kDeviation * std::exp((1 / b - 1) / kSkewRate)
               : std::numeric_limits<double>::infinity();
}

}  // namespace

RowMatrix ColumnWarps::forward(const Rows& x) const {
  RowMatrix v(x.rows(), x.cols());
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index j = 0; j < x.cols(); ++j) {
      const double u = spread(j) == 0 ? 0 : std::clamp((x(i, j) - centre(j)) / spread(j), -1e300, 1e300);
      const double b = linear_part(j, u > 0 ? 1 : 0);
      const double edge = std::abs(u) > 1 ? edge_of(b) : 1;
      v(i, j) = std::abs(u) > edge ? std::copysign(b * std::asinh(edge / b) + std::log(std::abs(u) / edge), u)
                                   : b * std::asinh(u / b);
    }
  }
  return v;
}

double ColumnWarps::backward(Index column, double v) const {
  const double b = linear_part(column, v > 0 ? 1 : 0);
  const double edge = edge_of(b);
  const double beyond = std::abs(v) - b * std::asinh(edge / b);
  return centre(column) +
         spread(column) * (beyond > 0 ? std::copysign(edge * std::exp(beyond), v) : b * std::sinh(v / b));
}

ColumnWarps fit_column_warps(const Rows& x, const Vector& weights, const RowList& categorical,
                             bool evens_skew) {
  const Vector zeros = Vector::Zero(x.cols());
  ColumnWarps warps{zeros, zeros, zeros, zeros, Matrix::Ones(x.cols(), 2)};
  parallel_for(x.cols(), [&](Index j) {
    if (std::ranges::count(categorical, j) > 0) return;
    const RowList seen = rows_with_weight((!x.col(j).array().isNaN()).cast<double>());
    const Vector values = x(seen, j);
    const Vector counts = weights(seen);
    warps.centre(j) = median(values, counts);
    warps.low(j) = values.minCoeff();
    warps.high(j) = values.maxCoeff();
    const Vector deviations = values.array() - warps.centre(j);
    // Wild cells inflate the median deviation less, and ties cannot shrink it.
    const bool takes_median = evens_skew && !is_constant(values);
    const double deviation =
        takes_median ? 1.4826 * positive_median(deviations.cwiseAbs(), counts) : robust_scale(values, counts);
    warps.spread(j) = deviation / ColumnWarps::kDeviation;
    if (takes_median) warps.linear_part.row(j) = linear_parts(deviations / deviation, counts);
  });
  check_result(warps.spread, "a column's scale");
  return warps;
}

}  // namespace gramian::detail
