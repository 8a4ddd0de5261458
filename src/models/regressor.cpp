// What a fitted Regressor can do.
#include "core/checks.hpp"
#include "core/context.hpp"
#include "models/intervals.hpp"

namespace gramian {
namespace {

void check_target(const Regressor::State& state, Index target) {
  detail::check_option(target >= 0 && target < state.intercept.size(), "target", target,
                       fmt::format("must be from 0 to {}", state.intercept.size() - 1));
}

const detail::SolutionPath& path_of(const Regressor::State& state, Index target) {
  check_target(state, target);
  return state.solutions.at(target);
}

void keep_within(const Matrix& bounds, Index target, Eigen::Ref<Matrix> predictions) {
  if (bounds.size() > 0) predictions = predictions.cwiseMax(bounds(0, target)).cwiseMin(bounds(1, target));
}

}  // namespace

Matrix Regressor::predict(const Rows& x, const Resources& resources) const {
  const detail::Context context(resources);
  Matrix predictions = state_->map.apply(x);
  predictions.rowwise() += state_->intercept.transpose();
  for (Index t = 0; t < predictions.cols(); ++t) keep_within(state_->bounds, t, predictions.middleCols(t, 1));
  return predictions;
}

Matrix Regressor::predict_interval(const Rows& x, double coverage, Index target,
                                   const Resources& resources) const {
  const detail::Context context(resources);
  if (!state_->errors) throw OptionError("this model has no intervals; fit it with intervals");
  detail::check_probability("coverage", coverage);
  check_target(*state_, target);
  return detail::interval_ends(*state_->errors, x, predict(x), coverage, target);
}

bool Regressor::has_intervals() const { return state_->errors.has_value(); }

Matrix Regressor::predict_path(const Rows& x, const Values& regularizations, Index target,
                               const Resources& resources) const {
  const detail::Context context(resources);
  const detail::SolutionPath& path = path_of(*state_, target);
  if (!path.predict) throw OptionError("this model has no path of predictions: " + path.missing);
  detail::check_option(regularizations.size() > 0, "regularizations", "[]", "at least one is needed");
  for (const double each : regularizations) detail::check_not_negative("regularizations", each);
  state_->map.check_rows(x);
  Matrix predictions = path.predict(x, regularizations);
  keep_within(state_->bounds, target, predictions);
  return predictions;
}

Vector Regressor::spectrum(Index target, const Resources& resources) const {
  const detail::Context context(resources);
  const detail::SolutionPath& path = path_of(*state_, target);
  if (!path.spectrum) throw OptionError("this model has no spectrum: " + path.missing);
  return path.spectrum();
}

Matrix Regressor::coef() const {
  const detail::Context context({});
  return state_->map.linear_form();
}

const Matrix& Regressor::dual_coef() const {
  detail::require_landmarks(state_->map);
  return state_->map.mixing;
}

RowMatrix Regressor::kernel_inputs(const Rows& x) const {
  const detail::Context context({});
  state_->map.check_rows(x);
  return state_->map.kernel_inputs(x);
}

const RowMatrix& Regressor::reference_rows() const { return state_->reference_rows; }
const RowMatrix& Regressor::landmarks() const { return state_->map.landmarks; }
const std::vector<Index>& Regressor::landmark_rows() const { return state_->map.landmark_rows; }
const Vector& Regressor::column_scale() const { return state_->map.scale; }
Index Regressor::n_columns() const { return state_->map.n_columns(); }
Index Regressor::n_targets() const { return state_->intercept.size(); }
const Vector& Regressor::regularization() const { return state_->regularization; }
const std::vector<RegularizationPath>& Regressor::paths() const { return state_->paths; }
const Matrix& Regressor::weights() const { return state_->weights; }
const Vector& Regressor::intercept() const { return state_->intercept; }
const Kernel& Regressor::kernel() const { return state_->map.kernel; }
const Report& Regressor::report() const { return state_->report; }

}  // namespace gramian
