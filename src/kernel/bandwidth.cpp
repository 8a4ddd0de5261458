#include "kernel/bandwidth.hpp"

#include <cmath>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/quantile.hpp"
#include "kernel/evaluate.hpp"
#include "kernel/traits.hpp"

namespace gramian::detail {
namespace {

// The standard deviation of the values within ten robust sigmas of the median, so that a light-tailed column
// is standardised as usual. That sigma comes from the non-zero deviations, and so survives ties.
double robust_scale(const Vector& values, const Vector& weights) {
  const Vector deviations = values.array() - median(values, weights);
  const double typical = 1.4826 * positive_median(deviations.cwiseAbs(), weights);
  if (typical == 0) return 1;
  const Vector near = (deviations.array().abs() <= 10 * typical).select(weights, 0.0);
  const Vector relative = (deviations / typical).cwiseMax(-10).cwiseMin(10);
  const double mean = relative.dot(near) / near.sum();
  return typical * std::sqrt((relative.array() - mean).square().matrix().dot(near) / near.sum());
}

// Measured from one of the rows and in `unit`s, so that a constant column gives exactly 0 and squares
// cannot overflow.
Vector standard_deviations(const Rows& x, const Sample& sample, const Vector& origin, const Vector& unit) {
  Matrix mean = Matrix::Zero(x.cols(), 1);
  Matrix variance = mean;
  const auto offset = [&](Index i) { return (x.row(i).transpose() - origin).cwiseQuotient(unit); };
  for (Index i = 0; i < x.rows(); ++i) mean += sample.weights()(i) / sample.total_weight() * offset(i);
  sample.sum(mean);
  for (Index i = 0; i < x.rows(); ++i) {
    variance += sample.weights()(i) * (offset(i) - mean.col(0)).cwiseAbs2();
  }
  sample.sum(variance);
  check_result(variance, "a column's variance");
  const Vector deviations = (variance / sample.total_weight()).cwiseSqrt().cwiseProduct(unit);
  return (deviations.array() > 0).select(deviations, 1.0);
}

double median_distance(simd::Pairing pairing, const Rows& rows, const Vector& weights, double contamination) {
  const Index n = rows.rows();
  Vector distances(n * (n - 1) / 2);
  Vector pair_weights(distances.size());
  parallel_ranges(n, 64, [&](Range r) {
    Matrix tile(r.begin + r.size, r.size);
    evaluate_formula({pairing}, rows.topRows(tile.rows()), rows.middleRows(r.begin, r.size), tile);
    for (Index j = r.begin; j < r.begin + r.size; ++j) {
      distances.segment(j * (j - 1) / 2, j) = tile.col(j - r.begin).head(j);
      pair_weights.segment(j * (j - 1) / 2, j) = weights(j) * weights.head(j);
    }
  });
  double middle = positive_median(distances, pair_weights);
  if (contamination > 0) {  // up to 44% of the pairs may hold a gross row, which drags even the median
    const double far = pairing == simd::Pairing::l1_distance ? 5 : 25;
    middle = positive_median(distances, (distances.array() <= far * middle).select(pair_weights, 0.0));
  }
  if (!std::isfinite(middle)) throw NumericalError("distances between rows overflowed, so rescale the data");
  return middle > 0 ? middle : 1;
}

}  // namespace

Vector column_scales(Scale scale, const Rows& x, const Sample& sample) {
  Vector scales = Vector::Ones(x.cols());
  if (scale == Scale::none) return scales;
  // Fewer rows than the pilot's if they are very wide, so that their copy stays within 128 MB.
  const Index size = std::clamp<Index>(16'000'000 / x.cols(), 1000, 30'000);
  const RowList drawn = sample.draw(size, Stream::pilot);
  const RowMatrix rows = sample.gather_rows(x, drawn);
  const Vector weights = sample.gather(sample.weights(), drawn);
  parallel_for(x.cols(), [&](Index j) { scales(j) = robust_scale(rows.col(j), weights); });
  check_result(scales, "a column's scale");
  return scale == Scale::robust ? scales : standard_deviations(x, sample, rows.row(0).transpose(), scales);
}

Kernel with_median_gamma(const Kernel& kernel, const Rows& rows, const Vector& weights,
                         double contamination) {
  return map_leaves(kernel, [&](const Kernel& leaf) {
    if (!needs_gamma(leaf)) return leaf;
    const MedianHeuristic& rule = leaf_of(leaf).definition.median_heuristic;
    return with_gamma(leaf,
                      1 / std::pow(median_distance(rule.distance, rows, weights, contamination), rule.power));
  });
}

}  // namespace gramian::detail
