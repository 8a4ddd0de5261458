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

namespace gramian::detail {
namespace {

// Under a kernel each row is costly, so only enough are taken for so many to pass the limits.
constexpr double kRowsBeyondLimits = 30;

// This and the next return the scores. A curve's error includes what the basis leaves out of it.
Matrix linear_squares(const KernelPca::State& state, const AnyRows& x, Eigen::Ref<Matrix> out) {
  const FeatureMap& map = state.map;
  const auto components = map.mixing.leftCols(state.variance.size());
  const Matrix features = map.kernel_inputs(x);
  const Matrix offsets = features.rowwise() - map.mixing.col(components.cols()).transpose();
  Matrix scores = linalg::times(offsets, components);
  out.col(0) = standard_scores(state, scores).rowwise().squaredNorm();
  out.col(1) = (offsets - linalg::times_transpose(scores * state.filter_weights.asDiagonal(), components))
                   .rowwise()
                   .squaredNorm();
  if (map.synthesis.size() == 0) return scores;
  const Matrix outside =
      (map.repaired(x) - as_data_rows(map, features)) * map.scale.cwiseInverse().asDiagonal();
  out.col(1) += linalg::times(outside.cwiseAbs2(), quadrature_weights(map));
  return scores;
}

// |phi - centre|^2, less what the filtered components take from it.
Matrix kernel_squares(const KernelPca::State& state, const Matrix& outputs, const Values& energies,
                      Eigen::Ref<Matrix> out) {
  const Index size = state.variance.size();
  Matrix scores = outputs.leftCols(size).rowwise() - state.offsets.head(size).transpose();
  const Vector taken = state.filter_weights.array() * (2 - state.filter_weights.array());
  out.col(0) = standard_scores(state, scores).rowwise().squaredNorm();
  out.col(1) = ((energies - 2 * outputs.col(size) - linalg::times(scores.cwiseAbs2(), taken)).array() +
                state.offsets(size))
                   .max(0);
  return scores;
}

// A radial kernel's k(x, x), which is the same for every row.
double radial_energy(const FeatureMap& map) {
  return kernel_diagonal(map.kernel, RowMatrix::Zero(1, map.input_size()))(0);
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

MapDistances squared_map_distances(const KernelPca::State& state, const FeatureMap& map, const AnyRows& x,
                                   const Values& diagonal, bool keeps_scores) {
  MapDistances found{Matrix(x.rows(), 2), Matrix(keeps_scores ? x.rows() : 0, state.variance.size())};
  parallel_ranges(x.rows(), map.block_rows(), [&](Range r) {
    const auto rows = x.middleRows(r.begin, r.size);
    auto out = found.squares.middleRows(r.begin, r.size);
    Matrix scores;
    if (map.kernel.is<Linear>()) {
      scores = linear_squares(state, rows, out);
    } else {
      Matrix outputs(r.size, map.rank());
      map.coordinates(rows, outputs);
      scores = kernel_squares(state, outputs,
                              diagonal.size() > 0 ? diagonal.segment(r.begin, r.size)
                                                  : kernel_diagonal(map.kernel, map.stored_inputs(rows)),
                              out);
    }
    if (keeps_scores) found.scores.middleRows(r.begin, r.size) = scores;
  });
  return found;
}

TrainingDistances::TrainingDistances(const KernelPca::State& state, const Inputs& inputs,
                                     const Coordinates& z, const Matrix& mixing, const Vector& weights,
                                     double false_alarms) {
  const Sample& sample = inputs.sample;
  const Kernel& kernel = state.map.kernel;
  const double wanted = kernel.is<Linear>() ? 3e4 : kRowsBeyondLimits / false_alarms;
  // Their scores stay within 80 MB, unless those of 3,000 rows do not.
  const double affordable = std::clamp(1e7 / static_cast<double>(state.variance.size()), 3e3, 3e4);
  rows = sample.draw(static_cast<Index>(std::clamp(wanted, 3e3, affordable)), Stream::validation);
  squares.resize(std::ssize(rows), 2);
  scores.resize(squares.rows(), state.variance.size());
  const Partition blocks(squares.rows(), 4 * state.map.block_rows());
  for (Index b = 0; b < blocks.count(); ++b) {
    const auto [begin, size] = blocks[b];
    const RowList part(rows.begin() + begin, rows.begin() + begin + size);
    if (z.is_stored() && z.rank() < z.map().raw_size() && inputs.traits.radial) {
      scores.middleRows(begin, size) =
          kernel_squares(state, linalg::times(z.own_rows(part), mixing),
                         Vector::Constant(size, radial_energy(state.map)), squares.middleRows(begin, size));
    } else {
      const Vector diagonal = kernel.is<Precomputed>() ? Pool(inputs, part).diagonal() : Vector();
      const MapDistances found =
          squared_map_distances(state, state.map, take_stored(inputs.x, part), diagonal, true);
      squares.middleRows(begin, size) = found.squares;
      scores.middleRows(begin, size) = found.scores;
    }
  }
  scores = sample.stack(scores);
  squares = sample.stack(squares);
  squares = (squares.array() < 1e300).select(squares, 1e300);
  counts = observation_counts(sample.gather(weights, rows));
}

double TrainingDistances::mean_error(bool clips) const {
  const Vector shares = counts / counts.sum();
  const Vector errors = (counts.array() > 0).select(squares.col(1), 0.0);
  if (!clips || counts.sum() < kFewestRobustRows) return shares.dot(errors);
  const double level =
      errors.cwiseProduct(shares.cwiseSqrt()).stableNorm() * std::sqrt(counts.sum() / kClippedRows);
  return shares.dot(errors.cwiseMin(level));
}

Matrix residual_kernel(const KernelPca::State& state, const Matrix& kernel, const Matrix& outputs) {
  const Index size = state.variance.size();
  const Matrix scores = outputs.leftCols(size).rowwise() - state.offsets.head(size).transpose();
  const Vector on_centre = outputs.col(size).array() - state.offsets(size) / 2;
  return ((kernel.colwise() - on_centre).rowwise() - on_centre.transpose()) -
         linalg::times_transpose(scores, scores);
}

Matrix squares_at_infinity(const KernelPca::State& state) {
  Matrix squares(1, 2);
  kernel_squares(state, Matrix::Zero(1, state.map.rank()), Vector::Constant(1, radial_energy(state.map)),
                 squares);
  return squares;
}

}  // namespace gramian::detail
