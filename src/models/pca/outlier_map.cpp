#include "models/pca/outlier_map.hpp"

#include <algorithm>
#include <cmath>

#include "core/context.hpp"
#include "features/basis.hpp"
#include "features/pool.hpp"
#include "gram/moments.hpp"
#include "kernel/evaluate.hpp"
#include "linalg/linalg.hpp"
#include "outliers/alarm_limit.hpp"
#include "robust/constants.hpp"
#include "select/held_out_plan.hpp"

namespace gramian::detail {
namespace {

// Under a kernel each row is costly, so only enough are taken for so many to pass the limits.
constexpr double kRowsBeyondLimits = 30;
constexpr double kLargestLeverage = 0.9;
// Of the rows. More copies of one than this are a common value, which new rows will repeat too.
constexpr double kCommonValue = 0.02;

// A curve's error includes what the basis leaves out of it.
void linear_squares(const KernelPca::State& state, const AnyRows& x, Eigen::Ref<Matrix> out) {
  const FeatureMap& map = state.map;
  const auto components = map.mixing.leftCols(state.variance.size());
  const Matrix features = map.kernel_inputs(x);
  const Matrix offsets = features.rowwise() - map.mixing.col(components.cols()).transpose();
  const Matrix scores = linalg::times(offsets, components);
  out.col(0) = standard_scores(state, scores).rowwise().squaredNorm();
  out.col(1) = (offsets - linalg::times_transpose(scores * state.filter_weights.asDiagonal(), components))
                   .rowwise()
                   .squaredNorm();
  if (map.synthesis.size() == 0) return;
  const Matrix outside =
      (map.filled(x) - as_data_rows(map, features)) * map.scale.cwiseInverse().asDiagonal();
  out.col(1) += linalg::times(outside.cwiseAbs2(), quadrature_weights(map));
}

// |phi - centre|^2, less what the filtered components take from it.
void kernel_squares(const KernelPca::State& state, const Matrix& outputs, const Values& energies,
                    Eigen::Ref<Matrix> out) {
  const Index size = state.variance.size();
  const Matrix scores = outputs.leftCols(size).rowwise() - state.offsets.head(size).transpose();
  const Vector taken = state.filter_weights.array() * (2 - state.filter_weights.array());
  out.col(0) = standard_scores(state, scores).rowwise().squaredNorm();
  out.col(1) = ((energies - 2 * outputs.col(size) - linalg::times(scores.cwiseAbs2(), taken)).array() +
                state.offsets(size))
                   .max(0);
}

}  // namespace

Matrix standard_scores(const KernelPca::State& state, const Matrix& scores) {
  const Vector per_variance =
      (state.filter_weights.array() != 0).select(inverse_where_positive(state.variance), 0.0);
  return scores * per_variance.cwiseSqrt().asDiagonal();
}

Matrix as_data_rows(const FeatureMap& map, const Columns& features) {
  const Matrix curves =
      map.synthesis.size() > 0 ? linalg::times_transpose(features, map.synthesis) : Matrix(features);
  return curves * map.scale.asDiagonal();
}

Matrix squared_map_distances(const KernelPca::State& state, const AnyRows& x, const Values& diagonal) {
  const FeatureMap& map = state.map;
  Matrix squares(x.rows(), 2);
  parallel_ranges(x.rows(), map.block_rows(), [&](Range r) {
    const auto rows = x.middleRows(r.begin, r.size);
    auto out = squares.middleRows(r.begin, r.size);
    if (map.kernel.is<Linear>()) return linear_squares(state, rows, out);
    Matrix outputs(r.size, map.rank());
    map.coordinates(rows, outputs);
    kernel_squares(state, outputs,
                   diagonal.size() > 0 ? diagonal.segment(r.begin, r.size)
                                       : kernel_diagonal(map.kernel, map.stored_inputs(rows)),
                   out);
  });
  return squares;
}

TrainingDistances::TrainingDistances(const KernelPca::State& state, const Inputs& inputs,
                                     const Coordinates& z, const Matrix& mixing, const Vector& weights,
                                     double false_alarms) {
  const Sample& sample = inputs.sample;
  const Kernel& kernel = state.map.kernel;
  const double wanted = kernel.is<Linear>() ? 3e4 : std::clamp(kRowsBeyondLimits / false_alarms, 3e3, 3e4);
  const RowList drawn = sample.draw(static_cast<Index>(wanted), Stream::validation);
  Matrix own(std::ssize(drawn), 2);
  const Partition blocks(own.rows(), 4 * state.map.block_rows());
  for (Index b = 0; b < blocks.count(); ++b) {
    const RowList rows(drawn.begin() + blocks[b].begin, drawn.begin() + blocks[b].begin + blocks[b].size);
    const Vector diagonal = kernel.is<Precomputed>() ? Pool(inputs, rows).diagonal() : Vector();
    const AnyRows x = take_stored(inputs.x, rows);
    auto out = own.middleRows(blocks[b].begin, blocks[b].size);
    if (z.is_stored() && z.rank() < z.map().raw_size() && inputs.traits.radial) {
      kernel_squares(state, linalg::times(z.own_rows(rows), mixing),
                     kernel_diagonal(kernel, state.map.stored_inputs(x)), out);
    } else {
      out = squared_map_distances(state, x, diagonal);
    }
  }
  squares = sample.stack(own);
  squares = (squares.array() < 1e300).select(squares, 1e300);
  counts = observation_counts(sample.gather(weights, drawn));
  const Sample part = sample.subset(drawn);
  const Matrix no_targets(part.rows(), 0);
  leaving = sample.stack(HeldOutPlan(take_stored(inputs.x, drawn), no_targets, part).leaving_weights()) /
            part.total_weight();
  leaving = leaving.cwiseMin(std::max(kCommonValue, 1 / counts.sum()));
}

double TrainingDistances::mean_error(bool clips) const {
  const Vector shares = counts / counts.sum();
  const Vector errors = (counts.array() > 0).select(squares.col(1), 0.0);
  if (!clips || counts.sum() < kFewestRobustRows) return shares.dot(errors);
  const double level =
      errors.cwiseProduct(shares.cwiseSqrt()).stableNorm() * std::sqrt(counts.sum() / kClippedRows);
  return shares.dot(errors.cwiseMin(level));
}

// The components lean towards the rows that they were fitted to. As in a regression on the scores, a row's
// residual would be larger without it, by 1 / (1 - its leverage).
Vector TrainingDistances::limits(const KernelPca::State& state, double false_alarms) const {
  const Eigen::ArrayXd leverages = leaving.array() * (1 + squares.col(0).array());
  const Matrix as_if_new = squares.array().sqrt().colwise() / (1 - leverages.min(kLargestLeverage));
  Vector both(2);
  for (Index j = 0; j < 2; ++j) both(j) = alarm_limit(as_if_new.col(j), counts, false_alarms / 2);
  both(1) = std::max(both(1), 1e-6 * std::sqrt(state.total_variance));
  return both;
}

}  // namespace gramian::detail
