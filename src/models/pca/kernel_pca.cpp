// What a fitted KernelPca can do.
#include "core/checks.hpp"
#include "core/context.hpp"
#include "features/fitted_kernel.hpp"
#include "gram/moments.hpp"
#include "linalg/linalg.hpp"
#include "models/pca/outlier_map.hpp"

namespace gramian {
namespace {

using detail::as_data_rows;
using detail::FeatureMap;

Matrix checked_squares(const KernelPca::State& state, const AnyRows& x,
                       const std::optional<Vector>& diagonal) {
  const Kernel& kernel = state.map.kernel;
  detail::check_option(diagonal.has_value() == kernel.is<Precomputed>(), "kernel", kernel.name(),
                       diagonal ? "only a precomputed kernel takes a diagonal"
                                : "an outlier score needs the diagonal k(x, x) of each row");
  state.map.check_rows(x);
  if (state.map.repairs_cells) {
    return detail::squared_map_distances(state, state.map.as_given(), x, Vector()).squares;
  }
  if (!diagonal) return detail::squared_map_distances(state, state.map, x, Vector()).squares;
  if (diagonal->size() != x.rows()) {
    throw DataError(fmt::format("the diagonal has {} values, but x has {} rows", diagonal->size(), x.rows()));
  }
  detail::check_finite_columns(*diagonal, "the diagonal");
  return detail::squared_map_distances(state, state.map, x, *diagonal).squares;
}

// Without the relations' part.
Matrix own_distances(const KernelPca::State& state, const AnyRows& x, const std::optional<Vector>& diagonal) {
  Matrix both = checked_squares(state, x, diagonal).cwiseSqrt();
  if (const auto& field = state.far_field) {
    const detail::FeatureMap steps = state.map.base().as_given();
    detail::parallel_ranges(x.rows(), state.map.block_rows(), [&](detail::Range r) {
      both.col(1).segment(r.begin, r.size).array() *=
          field->factors(steps.kernel_inputs(x.middleRows(r.begin, r.size))).array();
    });
  }
  return both;
}

void require_limits(const KernelPca::State& state) {
  if (state.limits.size() > 0) return;
  throw OptionError(
      "this model has no limits or total variance: it was fitted by version 1.0, or by an operator on a "
      "precomputed kernel; fit it again");
}

// These two split each squared distance, over its limit's square, among the columns.
Matrix linear_contributions(const KernelPca& pca, const AnyRows& x, const Vector& per_limit) {
  const FeatureMap& map = pca.state().map;
  const auto axes = map.mixing.leftCols(pca.n_components());
  const Matrix offsets = map.kernel_inputs(x).rowwise() - map.mixing.col(pca.n_components()).transpose();
  const Matrix scores = linalg::times(offsets, axes);
  const Matrix within = linalg::times_transpose(detail::standard_scores(pca.state(), scores), axes);
  const Matrix outside = offsets - linalg::times_transpose(scores * pca.filter_weights().asDiagonal(), axes);
  return (per_limit(0) * within).cwiseAbs2() + (per_limit(1) * outside).cwiseAbs2();
}

// The score distance goes by the way from the centre's pre-image to the row's, and the orthogonal distance by
// the way from there to the row as it was given.
Matrix preimage_contributions(const KernelPca& pca, const AnyRows& x, const Vector& per_limit) {
  const Matrix rebuilt = pca.inverse_transform(pca.transform(x));
  const Matrix centre = pca.inverse_transform(RowMatrix::Zero(1, pca.n_components()));
  const Matrix sizes = (pca.distances(x) * per_limit.asDiagonal()).cwiseAbs2();
  const RowMatrix given = detail::to_dense(x);
  const auto split = [&](Index distance, Matrix way) -> Matrix {
    way = way.array().isNaN().select(0.0, way * pca.column_scale().cwiseInverse().asDiagonal());
    for (auto row : way.rowwise()) row /= std::max(row.cwiseAbs().maxCoeff(), 1e-300);
    return sizes.col(distance).asDiagonal() * detail::as_shares(way.cwiseAbs2(), given);
  };
  return split(0, rebuilt.rowwise() - centre.row(0)) + split(1, given - rebuilt);
}

}  // namespace

Matrix KernelPca::transform(const AnyRows& x, const Resources& resources) const {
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
  if (map.sparse_landmarks.is_sparse()) {
    throw OptionError("a fit to wide sparse rows has pre-images under the linear kernel only");
  }
  return state_->preimages->of(*this, scores);
}

RowMatrix KernelPca::cell_weights(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  detail::check_option(!kernel().is<Precomputed>(), "kernel", "precomputed",
                       "it has no columns, and so no cells");
  return state_->map.cell_weights(x);
}

Vector KernelPca::reconstruction_error(const AnyRows& x, const std::optional<Vector>& diagonal,
                                       const Resources& resources) const {
  const detail::Context context(resources);
  Vector errors = checked_squares(*state_, x, diagonal).col(1);
  detail::check_result(errors, "a reconstruction error");
  return errors;
}

Matrix KernelPca::distances(const AnyRows& x, const std::optional<Vector>& diagonal,
                            const Resources& resources) const {
  const detail::Context context(resources);
  Matrix both = own_distances(*state_, x, diagonal);
  if (const auto& relations = state_->relations) {
    both.col(1) = both.col(1).cwiseMax(state_->limits(1) *
                                       relations->scores(state_->map.base().as_given().kernel_inputs(x)));
  }
  detail::check_result(both, "a distance");
  return both;
}

const Vector& KernelPca::limits() const {
  require_limits(*state_);
  return state_->limits;
}

Matrix KernelPca::contributions(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  const Vector per_limit = detail::inverse_where_positive(limits());
  state_->map.check_rows(x);
  Matrix shares = detail::as_shares(state_->map.keeps_columns() ? linear_contributions(*this, x, per_limit)
                                                                : preimage_contributions(*this, x, per_limit),
                                    detail::to_dense(x));
  if (const auto& relations = state_->relations; relations && state_->map.input_size() == n_columns()) {
    relations->share_out(state_->map.base().as_given().kernel_inputs(x),
                         (own_distances(*state_, x, {}) * per_limit.asDiagonal()).rowwise().maxCoeff(),
                         shares);
    shares = detail::as_shares(shares, detail::to_dense(x));
  }
  detail::check_result(shares, "a contribution");
  return shares;
}

Vector KernelPca::explained_variance_ratio() const {
  require_limits(*state_);
  return state_->total_variance > 0 ? Vector(state_->variance / state_->total_variance) : state_->variance;
}

// Classical kernel PCA never looks beyond its components. What they leave of the kept rows' kernel matrix
// tells.
Vector KernelPca::later_variance(const Resources& resources) const {
  const RowMatrix& rows = state_->preimage_rows;
  if (state_->later_variance.size() > 0 || rows.rows() == 0) return state_->later_variance;
  const detail::Context context(resources);
  const RowMatrix inputs = state_->map.kernel_inputs(rows);
  const Matrix whole = kernel_matrix(kernel(), inputs, inputs);
  const double rounding = 1e-12 * whole.diagonal().mean();
  const Matrix left = detail::residual_kernel(*state_, whole, state_->map.apply(rows));
  const Vector values =
      (linalg::symmetric_eigenvalues(left) / rows.rows()).cwiseMin(state_->variance.minCoeff());
  return values.head(std::min((values.array() > rounding).count(), detail::kSpareDirections));
}

Matrix KernelPca::loadings() const {
  const detail::Context context({});
  detail::check_option(kernel().is<Linear>(), "kernel", kernel().name(),
                       "only the linear kernel has loadings");
  const FeatureMap& map = state_->map;
  const Matrix of_features = map.mixing.leftCols(n_components()) * state_->variance.cwiseSqrt().asDiagonal();
  return map.synthesis.size() > 0 ? linalg::times(map.synthesis, of_features) : of_features;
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
const AnyRows& KernelPca::sparse_landmarks() const { return state_->map.sparse_landmarks; }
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
FittedKernel KernelPca::fitted_kernel() const { return detail::fitted_kernel_of(state_->map); }
const Report& KernelPca::report() const { return state_->report; }

}  // namespace gramian
