// What a fitted KernelPca can do.
#include "core/checks.hpp"
#include "core/context.hpp"
#include "features/basis.hpp"
#include "gramian/regression.hpp"
#include "kernel/evaluate.hpp"
#include "linalg/linalg.hpp"
#include "models/states.hpp"

namespace gramian {
namespace {

using detail::FeatureMap;

// For the linear kernel: points of the feature space as rows of the data.
Matrix as_data_rows(const FeatureMap& map, const Columns& features) {
  const Matrix curves =
      map.synthesis.size() > 0 ? linalg::times_transpose(features, map.synthesis) : Matrix(features);
  return curves * map.scale.asDiagonal();
}

// A curve's error includes what the basis leaves out of it.
Vector linear_errors(const KernelPca::State& state, const Rows& x) {
  const FeatureMap& map = state.map;
  const auto components = map.mixing.leftCols(state.variance.size());
  const Matrix features = map.kernel_inputs(x);
  const Matrix offsets = features.rowwise() - map.mixing.col(components.cols()).transpose();
  const Matrix scores = linalg::times(offsets, components) * state.filter_weights.asDiagonal();
  Vector errors = (offsets - linalg::times_transpose(scores, components)).rowwise().squaredNorm();
  if (map.synthesis.size() > 0) {
    const Matrix outside = (x - as_data_rows(map, features)) * map.scale.cwiseInverse().asDiagonal();
    errors += linalg::times(outside.cwiseAbs2(), detail::quadrature_weights(map));
  }
  return errors;
}

// |phi - centre|^2, less what the filtered components take from it.
Vector kernel_errors(const KernelPca::State& state, const Rows& x, const Values& energies) {
  const Index size = state.variance.size();
  Matrix outputs(x.rows(), size + 1);
  state.map.coordinates(x, outputs);
  const Matrix scores = outputs.leftCols(size).rowwise() - state.offsets.head(size).transpose();
  const Vector taken = state.filter_weights.array() * (2 - state.filter_weights.array());
  return ((energies - 2 * outputs.col(size) - linalg::times(scores.cwiseAbs2(), taken)).array() +
          state.offsets(size))
      .max(0);
}

}  // namespace

Matrix KernelPca::transform(const Rows& x, const Resources& resources) const {
  const detail::Context context(resources);
  Matrix scores = state_->map.apply(x);
  scores.conservativeResize(Eigen::NoChange, n_components());
  for (Index j = 0; j < scores.cols(); ++j) {
    // Adding 0 turns -0 into 0.
    scores.col(j) = (scores.col(j).array() - state_->offsets(j)) * state_->filter_weights(j) + 0.0;
  }
  return scores;
}

Matrix KernelPca::inverse_transform(const Rows& scores, const Resources& resources) const {
  const detail::Context context(resources);
  detail::check_option(!kernel().is<Precomputed>(), "kernel", "precomputed",
                       "there are no rows to map back to, so it has no pre-images");
  if (scores.cols() != n_components()) {
    throw DataError(fmt::format("the scores have {} columns, but the model has {} components", scores.cols(),
                                n_components()));
  }
  detail::check_finite(scores, "scores");
  const FeatureMap& map = state_->map;
  if (kernel().is<Linear>() && !map.function) {
    const Matrix offsets = linalg::times_transpose(scores, map.mixing.leftCols(n_components()));
    return as_data_rows(map, offsets.rowwise() + map.mixing.col(n_components()).transpose());
  }
  const RowMatrix& rows = state_->preimage_rows;
  const RegressionOptions options{
      .scale = Scale::none, .projection = {.kind = ProjectionKind::exact}, .method = Method::empirical};
  return fit_regression(transform(rows), rows, options).predict(scores);
}

Vector KernelPca::reconstruction_error(const Rows& x, const std::optional<Vector>& diagonal,
                                       const Resources& resources) const {
  const detail::Context context(resources);
  const FeatureMap& map = state_->map;
  detail::check_option(
      diagonal.has_value() == kernel().is<Precomputed>(), "kernel", kernel().name(),
      diagonal ? "it knows its own diagonal" : "an outlier score needs the diagonal k(x, x) of each row");
  map.check_rows(x);
  if (diagonal) {
    if (diagonal->size() != x.rows()) {
      throw DataError(
          fmt::format("the diagonal has {} values, but x has {} rows", diagonal->size(), x.rows()));
    }
    detail::check_finite_columns(*diagonal, "the diagonal");
  }
  Vector errors(x.rows());
  detail::parallel_ranges(x.rows(), map.block_rows(), [&](detail::Range r) {
    const auto rows = x.middleRows(r.begin, r.size);
    auto out = errors.segment(r.begin, r.size);
    if (kernel().is<Linear>()) {
      out = linear_errors(*state_, rows);
    } else if (diagonal) {
      out = kernel_errors(*state_, rows, diagonal->segment(r.begin, r.size));
    } else {
      out = kernel_errors(*state_, rows, detail::kernel_diagonal(kernel(), map.kernel_inputs(rows)));
    }
  });
  detail::check_result(errors, "a reconstruction error");
  return errors;
}

Matrix KernelPca::components() const {
  const detail::Context context({});
  return state_->map.linear_form().leftCols(n_components()).transpose();
}

Vector KernelPca::mean() const {
  const detail::Context context({});
  detail::check_option(kernel().is<Linear>(), "kernel", kernel().name(),
                       "only the linear kernel has a mean in the columns");
  const Vector centre = state_->map.mixing.rightCols(1);
  return state_->map.function ? centre : Vector(as_data_rows(state_->map, centre.transpose()).transpose());
}

Matrix KernelPca::dual_coef() const {
  detail::require_landmarks(state_->map);
  return state_->map.mixing.leftCols(n_components());
}

const RowMatrix& KernelPca::landmarks() const { return state_->map.landmarks; }
const std::vector<Index>& KernelPca::landmark_rows() const { return state_->map.landmark_rows; }
Vector KernelPca::offsets() const { return state_->offsets.head(n_components()); }
const Vector& KernelPca::column_scale() const { return state_->map.scale; }

Index KernelPca::n_columns() const { return state_->map.n_columns(); }
Index KernelPca::n_components() const { return state_->variance.size(); }
const Vector& KernelPca::explained_variance() const { return state_->variance; }
Vector KernelPca::eigenvalues() const { return state_->total_weight * state_->variance; }
const Vector& KernelPca::empirical_variance() const { return state_->empirical_variance; }
const Vector& KernelPca::filter_weights() const { return state_->filter_weights; }
const Vector& KernelPca::weights() const { return state_->weights; }
const Kernel& KernelPca::kernel() const { return state_->map.kernel; }
const Report& KernelPca::report() const { return state_->report; }

}  // namespace gramian
