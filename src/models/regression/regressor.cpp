// What a fitted Regressor can do.
#include "core/checks.hpp"
#include "core/context.hpp"
#include "features/fitted_kernel.hpp"
#include "models/regression/intervals.hpp"
#include "models/regression/response.hpp"
#include "models/regression/uncertainty.hpp"

namespace gramian {
namespace {

void check_target(Index count, Index target) {
  detail::check_option(target >= 0 && target < count, "target", target,
                       fmt::format("must be from 0 to {}", count - 1));
}

const detail::SolutionPath& path_of(const Regressor::State& state, Index target) {
  check_target(state.intercept.size(), target);
  return state.solutions.at(target);
}

void check_new_exposure(const Regressor& model, const AnyRows& x, const Values& exposure) {
  detail::check_option(model.has_exposure() || has_log_link(model.loss()), "exposure", "given",
                       "the model was fitted without one, so its predictions are not rates");
  detail::check_exposure(exposure, x.rows());
}

Matrix interval_of(const Regressor& model, const detail::NewRows& rows, const Values& exposure,
                   double coverage, Index target) {
  if (!model.has_intervals()) throw OptionError("this model has no intervals; fit it with intervals");
  detail::check_probability("coverage", coverage);
  check_target(model.n_targets(), target);
  const auto& inner = model.state().inner;
  const Regressor::State& source = (inner && inner->gives_intervals ? inner->model : model).state();
  return detail::interval_ends(source, rows, detail::predictions_at(source, rows), exposure, coverage,
                               target);
}

}  // namespace

Regressor Regressor::given(Dependence known) const {
  Regressor same = *this;
  same.known_ = std::move(known);
  return same;
}

Matrix Regressor::predict(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  return detail::predictions_at(*state_, {*state_, x, known_});
}

Matrix Regressor::predict_std(const AnyRows& x, const std::optional<Vector>& exposure,
                              const Resources& resources) const {
  const detail::Context context(resources);
  if (exposure) {
    detail::check_option(has_exposure(), "exposure", "given",
                         "the model was fitted without one, so its errors cannot take one");
    detail::check_exposure(*exposure, x.rows());
  }
  return detail::deviations_at(*state_, {*state_, x, known_}, exposure.value_or(Vector::Ones(x.rows())));
}

Matrix Regressor::predict_total(const AnyRows& x, const Values& exposure, const Resources& resources) const {
  check_new_exposure(*this, x, exposure);
  Matrix totals = exposure.asDiagonal() * predict(x, resources);
  detail::check_result(totals, "a prediction");
  return totals;
}

Matrix Regressor::predict_interval(const AnyRows& x, double coverage, Index target,
                                   const Resources& resources) const {
  const detail::Context context(resources);
  return interval_of(*this, {*state_, x, known_}, Vector::Ones(x.rows()), coverage, target);
}

Matrix Regressor::predict_total_interval(const AnyRows& x, const Values& exposure, double coverage,
                                         Index target, const Resources& resources) const {
  const detail::Context context(resources);
  detail::check_option(has_exposure(), "exposure", "given",
                       "the model was fitted without one, so its intervals cannot take one");
  detail::check_exposure(exposure, x.rows());
  return interval_of(*this, {*state_, x, known_}, exposure, coverage, target);
}

bool Regressor::has_intervals() const {
  return state_->errors || (state_->inner && state_->inner->gives_intervals);
}
bool Regressor::has_exposure() const { return state_->response.has_exposure; }
Loss Regressor::loss() const { return state_->response.loss; }
const Vector& Regressor::quantiles() const { return state_->response.quantiles; }

Matrix Regressor::predict_path(const AnyRows& x, const Values& regularizations, Index target,
                               const Resources& resources) const {
  const detail::Context context(resources);
  const detail::SolutionPath& path = path_of(*state_, target);
  if (!path.predict) throw OptionError("this model has no path of predictions: " + path.missing);
  detail::check_option(regularizations.size() > 0, "regularizations", "[]", "at least one is needed");
  for (const double each : regularizations) detail::check_not_negative("regularizations", each);
  const detail::NewRows rows(*state_, x, known_);
  state_->map.check_rows(rows.x);
  Matrix predictors = path.predict(rows.x, regularizations);
  predictors.colwise() += detail::group_terms(*state_, rows).col(target);
  const Matrix& bounds = state_->bounds;
  return detail::predictions_from(
      std::move(predictors), {.loss = loss()},
      bounds.size() > 0 ? Matrix(bounds.col(target).replicate(1, regularizations.size())) : Matrix());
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

RowMatrix Regressor::kernel_inputs(const AnyRows& x) const {
  const detail::Context context({});
  const detail::NewRows rows(*state_, x, known_);
  state_->map.check_rows(rows.x);
  return state_->map.kernel_inputs(rows.x);
}

const RowMatrix& Regressor::reference_rows() const { return state_->reference_rows; }
const RowMatrix& Regressor::landmarks() const { return state_->map.landmarks; }
const AnyRows& Regressor::sparse_landmarks() const { return state_->map.sparse_landmarks; }
const std::vector<Index>& Regressor::landmark_rows() const { return state_->map.landmark_rows; }
const Vector& Regressor::column_scale() const { return state_->map.scale; }
Index Regressor::n_columns() const { return state_->map.n_columns() - state_->effects.added_columns(); }
Index Regressor::n_targets() const { return n_outputs() / state_->response.outputs_per_target(); }
Index Regressor::n_outputs() const { return state_->intercept.size(); }
const Vector& Regressor::alpha() const { return state_->alpha; }
const Vector& Regressor::held_out_loss() const { return state_->held_out_loss; }
const Vector& Regressor::regularization() const { return state_->regularization; }
const std::vector<RegularizationPath>& Regressor::paths() const { return state_->paths; }
const Matrix& Regressor::weights() const { return state_->weights; }
const Vector& Regressor::intercept() const { return state_->intercept; }
const Kernel& Regressor::kernel() const { return state_->map.kernel; }
FittedKernel Regressor::fitted_kernel() const {
  return detail::fitted_kernel_of(state_->effects.added_columns() > 0 ? detail::without_effects(*state_)
                                                                      : state_->map);
}
const Report& Regressor::report() const { return state_->report; }

}  // namespace gramian
