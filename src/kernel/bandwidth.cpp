#include "kernel/bandwidth.hpp"

#include <cmath>
#include <set>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/quantile.hpp"
#include "data/sparse.hpp"
#include "kernel/pooled_scales.hpp"
#include "kernel/traits.hpp"

namespace gramian::detail {
namespace {

// Measured from one of the rows and in `unit`s, so that a constant column gives exactly 0 and squares
// cannot overflow. A gap counts as the origin.
Vector standard_deviations(const AnyRows& x, const Sample& sample, const Vector& origin, const Vector& unit) {
  Matrix mean = Matrix::Zero(x.cols(), 1);
  Matrix variance = mean;
  Vector offsets(x.cols());
  const auto offset = [&](Index i) -> const Vector& {
    for (Index j = 0; j < x.cols(); ++j) offsets(j) = (x(i, j) - origin(j)) / unit(j);
    return offsets = offsets.array().isNaN().select(0.0, offsets);
  };
  for (Index i = 0; i < x.rows(); ++i) mean += sample.weights()(i) / sample.total_weight() * offset(i);
  sample.sum(mean);
  for (Index i = 0; i < x.rows(); ++i) {
    variance += sample.weights()(i) * (offset(i) - mean.col(0)).cwiseAbs2();
  }
  sample.sum(variance);
  check_result(variance, "a column's variance");
  return (variance / sample.total_weight()).cwiseSqrt().cwiseProduct(unit);
}

// Each column is its stored values, and one zero with the weight of all its others.
Vector sparse_column_scales(Scale scale, const AnyRows& x, const Sample& sample) {
  const RowList drawn = scale == Scale::robust ? sample.pilot() : sample.live();
  const AnyRows columns = transposed(gather_stored(sample, x, drawn));
  const Vector row_weights = sample.gather(sample.weights(), drawn);
  const double total = row_weights.sum();
  Vector scales(x.cols());
  parallel_ranges(x.cols(), 256, [&](Range r) {
    for (Index j = r.begin; j < r.begin + r.size; ++j) {
      const Index stored = stored_values(columns.middleRows(j, 1)).size();
      Vector values = Vector::Zero(std::min(stored + 1, columns.cols()));
      Vector weights = values;
      for (Index i = 0; const auto [row, value] : SparseRow(columns, j)) {
        values(i) = value;
        weights(i++) = row_weights(row);
      }
      if (stored < values.size()) weights(stored) = std::max(total - weights.sum(), 1e-16 * total);
      scales(j) = robust_scale(values, weights);
      if (scale == Scale::robust || is_constant(values)) continue;
      const Vector offsets = values.array() - values.dot(weights / total);
      scales(j) = offsets.cwiseProduct((weights / total).cwiseSqrt()).stableNorm();
    }
  });
  check_result(scales, "a column's scale");
  return scales;
}

double median_distance(simd::Pairing pairing, const AnyRows& rows, const Vector& weights,
                       double contamination) {
  const Index n = rows.rows();
  Vector distances(n * (n - 1) / 2);
  Vector pair_weights(distances.size());
  parallel_ranges(n, 64, [&](Range r) {
    Matrix tile(r.begin + r.size, r.size);
    evaluate_formula({pairing}, rows.middleRows(0, tile.rows()), rows.middleRows(r.begin, r.size), tile);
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

// Rounding leaves a few values that agree to five digits, and differ by small multiples of a power of two.
// Close values that someone measured or counted are many, or far apart, or differ by any amount.
bool is_constant(const Vector& values) {
  const double range = values.maxCoeff() - values.minCoeff();
  if (range > std::min(1e-5 * std::abs(values(0)), 1e-3)) return false;
  int exponent = 0;
  const double digits = 4096 * std::frexp(range, &exponent);
  return digits == std::floor(digits) && std::set<double>(values.begin(), values.end()).size() <= 32;
}

double robust_scale(const Vector& values, const Vector& weights) {
  const Vector deviations = values.array() - median(values, weights);
  const double typical = 1.4826 * positive_median(deviations.cwiseAbs(), weights);
  if (typical == 0) return 1;
  if (is_constant(values)) return std::abs(values(0));
  const Vector near = (deviations.array().abs() <= 10 * typical).select(weights, 0.0);
  const Vector relative = (deviations / typical).cwiseMax(-10).cwiseMin(10);
  const double mean = relative.dot(near) / near.sum();
  return typical * std::sqrt((relative.array() - mean).square().matrix().dot(near) / near.sum());
}

Vector column_scales(Scale scale, const AnyRows& x, const Sample& sample,
                     const std::function<RowMatrix(const RowMatrix&)>& repair) {
  Vector scales = Vector::Ones(x.cols());
  if (scale == Scale::none) return scales;
  if (is_wide_sparse(x)) {
    return sparse_column_scales(scale == Scale::pooled ? Scale::robust : scale, x, sample);
  }
  // Fewer rows than the pilot's if they are very wide, so that their copy stays within 128 MB.
  const bool is_pooled = scale == Scale::pooled;
  const Index size = std::clamp<Index>(16'000'000 / x.cols(), 1000, is_pooled ? kPooledRows : 30'000);
  const RowList drawn = sample.draw(size, Stream::pilot);
  RowMatrix rows = gather_dense(sample, x, drawn);
  if (is_pooled && repair) rows = repair(rows);
  const Vector weights = sample.gather(sample.weights(), drawn);
  Vector origin = Vector::Zero(x.cols());
  Vector rounding = Vector::Zero(x.cols());  // a smaller deviation is that of a constant
  parallel_for(x.cols(), [&](Index j) {
    const RowList seen = rows_with_weight((!rows.col(j).array().isNaN()).cast<double>());
    if (seen.empty()) return;
    const Vector values = rows(seen, j);
    scales(j) = robust_scale(values, weights(seen));
    origin(j) = values.size() < rows.rows() ? median(values, weights(seen)) : values(0);
    if (is_constant(values)) rounding(j) = 1e-5 * std::abs(values(0));
  });
  check_result(scales, "a column's scale");
  if (is_pooled) return pooled_scales(scales, rows, weights);
  if (scale == Scale::robust) return scales;
  const Vector deviations = standard_deviations(x, sample, origin, scales);
  return (deviations.array() > rounding.array()).select(deviations, scales);
}

Kernel with_median_gamma(const Kernel& kernel, const AnyRows& rows, const Vector& weights,
                         double contamination) {
  return map_leaves(kernel, [&](const Kernel& part) {
    if (!needs_gamma(part)) return part;
    Leaf leaf = leaf_of(part);
    const MedianHeuristic& rule = leaf.definition.median_heuristic;
    const double gamma =
        1 / std::pow(median_distance(rule.distance, rows, weights, contamination), rule.power);
    if (!std::isfinite(gamma)) {
      throw NumericalError("distances between rows underflowed, so rescale the data");
    }
    leaf.parameters["gamma"] = gamma;
    return named_kernel(leaf.definition.name, leaf.parameters);
  });
}

}  // namespace gramian::detail
