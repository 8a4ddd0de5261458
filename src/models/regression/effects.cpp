#include "models/regression/effects.hpp"
#include "kernel/learned.hpp"

#include "cells/fit_cells.hpp"
#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "models/regression/response.hpp"
#include "plan/kernel_plan.hpp"

namespace gramian::detail {
namespace {

constexpr double kUsualHorizon = 0.05;  // of the span: the middle of the stretches that are held out

void check_for_rows(const Vector& values, const char* name, Index rows) {
  if (values.size() != rows) {
    throw DataError(fmt::format("{} has {} values, but x has {} rows", name, values.size(), rows));
  }
  check_finite_columns(values, name);
}

AnyRows with_columns(const AnyRows& x, const Effects& effects, const Dependence& known) {
  if (effects.added_columns() == 0) return x;
  require_memory(matrix_bytes(2 * x.rows(), x.cols()), "a copy of the rows with their groups and times",
                 "pass fewer rows");
  RowMatrix all(x.rows(), x.cols() + effects.added_columns());
  if (x.rows() == 0) return all;
  all.leftCols(x.cols()) = to_dense(x);
  if (effects.later_time) {
    all.col(x.cols()) = known.time.value_or(Vector::Constant(x.rows(), *effects.later_time));
  }
  if (effects.groups) {
    all.rightCols(1) =
        known.groups ? (*effects.groups)(*known.groups) : Vector::Constant(x.rows(), kNewGroup);
  }
  return all;
}

// The best linear predictor of each group's mean residual, with the variances within and between the groups
// from the analysis of variance. `weights` are the residuals' precisions, up to a factor.
Vector shrunken_means(const Sample& sample, const Vector& numbers, Index groups, const Vector& residuals,
                      const Vector& weights) {
  Matrix sums = Matrix::Zero(groups, 4);
  for (const Index i : rows_with_weight(weights)) {
    const double r = residuals(i);
    sums.row(static_cast<Index>(numbers(i))) +=
        Eigen::RowVector4d(weights(i), weights(i) * r, weights(i) * r * r, 1);
  }
  sample.sum(sums);
  const Eigen::ArrayXd sizes = sums.col(0).array() + 1e-300;
  const Eigen::ArrayXd means = sums.col(1).array() / sizes;
  const auto present = static_cast<double>((sums.col(3).array() > 0).count());
  const double rows = sums.col(3).sum();
  if (rows <= present || present < 2) return Vector::Zero(groups);
  const double within = std::max(sums.col(2).sum() - (sizes * means.square()).sum(), 0.0) / (rows - present);
  const Eigen::ArrayXd offsets = means - sums.col(1).sum() / sizes.sum();
  const double between = std::max((sizes * offsets.square()).sum() - (present - 1) * within, 0.0) /
                         (sizes.sum() - sizes.square().sum() / sizes.sum());
  return offsets * between / (between + within / sizes + 1e-300);
}

Matrix group_offsets(const Regressor& model, const AnyRows& x, const Columns& totals,
                     const RegressionOptions& options, const GroupNumbers& groups) {
  const Sample sample = Sample(x.rows(), options.sample_weight, 0, options.resources.cluster);
  const Response& response = model.state().response;
  const Vector exposure = options.exposure.value_or(Vector::Ones(x.rows()));
  const Vector numbers = groups(options.groups.value());
  Matrix offsets = Matrix::Zero(groups.ids.size(), model.n_outputs());
  if (response.loss == Loss::quantile) return offsets;
  const Matrix fitted = model.predict(x, options.resources);
  for (Index j = 0; j < fitted.cols(); ++j) {
    const Eigen::ArrayXd rates = totals.col(j).cwiseQuotient(exposure);
    const Eigen::ArrayXd mean = fitted.col(j);
    const Eigen::ArrayXd weights =
        sample.weights().cwiseProduct(exposure).cwiseProduct(model.weights().col(j));
    const auto shrunken = [&](const Vector& residuals, const Vector& precisions) {
      return shrunken_means(sample, numbers, offsets.rows(), residuals, precisions);
    };
    offsets.col(j) =
        has_log_link(response.loss)
            ? Vector(
                  shrunken(rates / mean, weights * mean.pow(2 - response.power)).array().max(-0.999).log1p())
            : shrunken(rates - mean, weights);
  }
  return offsets;
}

}  // namespace

DependentRows::DependentRows(const AnyRows& given, const RegressionOptions& asked)
    : x(given), options(suited_to(given, asked)) {
  if (!options.dates.empty()) refuse_wide_sparse(x, "dates", "turn them into numbers");
  for (const Index column : options.dates) {
    check_option(column >= 0 && column < x.cols(), "dates", column,
                 fmt::format("must be from 0 to {}", x.cols() - 1));
  }
  if (const auto column = options.time_column) {
    check_option(!options.kernel.is<Precomputed>(), "time", *column,
                 "a precomputed kernel has no columns; give a value for each row");
    check_option(*column >= 0 && *column < x.cols(), "time", *column,
                 fmt::format("a column must be from 0 to {}", x.cols() - 1));
    options.time = column_of(x, *column);
  }
  if (!options.groups && !options.time && !options.resources.cluster) return;
  const Sample sample = Sample(x.rows(), options.sample_weight, 0, options.resources.cluster)
                            .dependent(options.groups, options.time);
  if (options.groups) effects_.groups = GroupNumbers::of(sample);
  if (options.time && !options.time_column) {
    const Vector times = sample.gather(*options.time, sample.live());
    effects_.later_time = times.maxCoeff() + kUsualHorizon * (times.maxCoeff() - times.minCoeff());
  }
  effects_.are_inputs = is_still_to_learn(options.kernel);
  if (!effects_.are_inputs) return;
  x = with_columns(given, effects_, {options.groups, options.time});
  if (effects_.later_time) options.time_column = given.cols();
  if (effects_.groups) options.categorical.push_back(x.cols() - 1);
}

Regressor DependentRows::finished(const Regressor& model, const Columns& totals) const {
  if (!effects_.groups && !effects_.later_time) return model;
  Regressor::State state = model.state();
  state.effects = effects_;
  if (effects_.groups && !effects_.are_inputs) {
    state.effects.offsets = group_offsets(model, x, totals, options, *effects_.groups);
  }
  const Index width = x.cols() - effects_.added_columns();
  if (state.reference_rows.rows() > 0) state.reference_rows = RowMatrix(state.reference_rows.leftCols(width));
  state.report.set("n_features", width);
  return model_from<Regressor>(std::move(state));
}

NewRows::NewRows(const Regressor::State& state, const AnyRows& given, const Dependence& known) : x(given) {
  const Effects& effects = state.effects;
  check_option(effects.groups || !known.groups, "groups", "given", "the model was fitted without them");
  check_option(effects.later_time || !known.time, "time", "given",
               "the model was fitted without one, or reads it from a column");
  if (known.groups) check_for_rows(*known.groups, "groups", x.rows());
  if (known.time) check_for_rows(*known.time, "time", x.rows());
  if (const Index width = state.map.n_columns() - effects.added_columns();
      effects.added_columns() > 0 && x.cols() != width) {
    throw DataError(fmt::format("x has {} columns, but the model was fitted on {}", x.cols(), width));
  }
  x = with_columns(given, effects, known);
  if (!known.groups || effects.are_inputs) return;
  check_option(
      state.response.loss != Loss::quantile, "groups", "given",
      "under a named kernel, the quantiles are those of a new group; leave the kernel to be learned");
  offsets.setZero(x.rows(), effects.offsets.cols());
  for (Index i = 0; const double number : effects.groups.value()(*known.groups)) {
    if (number >= 0 && number < static_cast<double>(effects.offsets.rows())) {
      offsets.row(i) = effects.offsets.row(static_cast<Index>(number));
    }
    ++i;
  }
}

Matrix group_terms(const Regressor::State& state, const NewRows& rows) {
  Matrix terms = rows.offsets.size() > 0 ? rows.offsets : Matrix::Zero(rows.x.rows(), state.intercept.size());
  if (!state.between || terms.rows() == 0) return terms;
  const RowList of_new =
      rows_with_weight((column_of(rows.x, rows.x.cols() - 1).array() == kNewGroup).cast<double>());
  if (!of_new.empty()) {
    terms(of_new, Eigen::indexing::all) = state.between->predict(take_rows(rows.x, of_new));
  }
  return terms;
}

FeatureMap without_effects(const Regressor::State& state) {
  const Index added = state.effects.added_columns();
  const Index width = state.map.n_columns() - added;
  FeatureMap base;
  base.scale = Vector::Ones(width);
  ColumnCoding coding = *state.map.coding;
  RowList kept;
  std::vector<Warp> warps;
  Index input = 0;
  for (RowList* columns : {&coding.numeric, &coding.categorical, &coding.gappy}) {
    for (const Index column : std::exchange(*columns, {})) {
      if (column < width || column >= width + added) {
        columns->push_back(column < width ? column : column - added);
        kept.push_back(input);
        if (columns == &coding.numeric) warps.push_back(coding.warps[input]);
      }
      ++input;
    }
  }
  check_option(!kept.empty(), "kernel", "learned", "no column of x varies");
  coding.warps = std::move(warps);
  base.kernel = on_some_inputs(state.map.kernel, kept);
  // The model's own imputer needs the added columns.
  if (const RowMatrix& rows = state.reference_rows; state.map.fills_gaps && rows.rows() > 0) {
    const Context context({});
    base.fills_gaps = true;
    base.cells = std::make_shared<const CellModel>(
        fit_cell_model(rows, Sample(rows.rows(), {}, 0),
                       {.categorical = coding.own_categorical(width), .has_gaps = rows.hasNaN()}));
  }
  base.coding = std::make_shared<const ColumnCoding>(std::move(coding));
  return base;
}

}  // namespace gramian::detail
