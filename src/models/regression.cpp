// fit_regression: learn the metric, project, count the rows, estimate Sigma and gamma, choose lambda and
// filter. If the projection falls short, the later stages run in the whole span instead; or, on a small
// sample, their lambda, weights and targets are solved again there.
#include "models/counting.hpp"
#include "models/intervals.hpp"
#include "models/loss_fit.hpp"
#include "options/validate.hpp"

namespace gramian {
namespace detail {
namespace {

void solve_on(Coordinates& z, const Inputs& inputs, const RegressionRoute& route, const FilterOptions& filter,
              std::vector<TargetGroup>& groups, const RowList& observations, Diagnostics& diagnostics) {
  require_square_memory(z.rank());
  const Stages& stages = route.stages;
  for (TargetGroup& group : groups) {
    count_rows(inputs, z, stages, group.rows, diagnostics, smoothing_for(group.given, filter.filter));
    const RegressionOperator gram =
        estimate_operator(z, group.rows, stages.estimator, !stages.policy_settings.solves_ridge, diagnostics);
    group.rows.forget_smoother();
    group.system = gram.system;
    const Evidence evidence{z, group.rows, gram, stages.policy_settings.centred, observations};
    group.fits = select_and_filter(evidence, filter, route.selection, group.given, diagnostics);
  }
  warn_of_far_rows(inputs, z, stages, diagnostics);
}

RegressionFit solve_in_span(Projected& rough, const Inputs& inputs, const RegressionRoute& route,
                            std::vector<TargetGroup>& groups, Diagnostics& diagnostics) {
  const Stages& stages = route.stages;
  WholeSpan span(inputs, rough.z, route.whole_span.value(), stages.policy_settings.centred);
  for (TargetGroup& group : groups) {
    count_rows(inputs, rough.z, stages, group.rows, diagnostics, smoothing_for(group.given, Tikhonov{}),
               [&](const Vector& weights) { return span.smoother(weights); });
    group.rows.forget_smoother();
    for (Index t = 0; t < group.rows.targets.count(); ++t) {
      const auto given = group.given.empty() ? std::nullopt : std::optional(group.given[t]);
      group.fits.push_back(
          select_and_solve(span, group.rows, t, route.selection.criterion, given, diagnostics));
    }
  }
  warn_of_far_rows(inputs, rough.z, stages, diagnostics);
  describe_exact_route(inputs.sample, rough.summary, diagnostics);
  return assemble(span, groups, inputs.sample, stages);
}

// Nothing if it cut the projection short for an exact solve, which then declined.
std::optional<RegressionFit> follow(const RegressionRoute& route, const Inputs& inputs, const Columns& y,
                                    const RegressionOptions& options, const std::vector<Strength>& given,
                                    Diagnostics& diagnostics) {
  const Stages& stages = route.stages;
  std::vector<TargetGroup> groups =
      group_targets(inputs, y, stages, route.parts_targets, given, route.whole_span.has_value());
  if (route.exact == ExactRoute::at_once) {
    return solve_exactly(inputs, groups, nullptr, stages, options.solver_tol, diagnostics);
  }
  Projected projected = project(inputs, route.projection, diagnostics);
  if (projected.fell_short && route.whole_span) {
    return solve_in_span(projected, inputs, route, groups, diagnostics);
  }
  projected.z = within_span(std::move(projected.z));
  const bool has_folds = given.empty() && route.selection.criterion == Criterion::folds;
  const RowList observations = has_folds ? observation_numbers(inputs.x, y, inputs.sample) : RowList();
  solve_on(projected.z, inputs, route, filter_part(options), groups, observations, diagnostics);

  if (projected.fell_short && route.exact == ExactRoute::if_needed) {
    auto exact = solve_exactly(inputs, groups, &projected, stages, options.solver_tol, diagnostics);
    if (exact || projected.stopped_early) return exact;
    warn_of_lost_energy(projected.summary, options.projection.tol, diagnostics);
  }
  return assemble(projected.z.shared_map(), groups, options.filter, inputs.sample, stages);
}

// The row policies are for the squared loss.
Stages stages_of(const Inputs& inputs, const RegressionOptions& options) {
  Robustness asked = robustness_part(options);
  if (options.loss != Loss::squared) asked.row_policy = "none";
  return resolve_stages(Task::regression, asked, inputs.traits);
}

}  // namespace

RegressionFit fit_whole(const Inputs& inputs, const Columns& y, const RegressionOptions& options,
                        const std::vector<Strength>& given, Diagnostics& diagnostics) {
  RegressionRoute route =
      plan_regression(options, facts_of(inputs), given.empty() ? std::nullopt : std::optional(given.front()));
  const Diagnostics before = diagnostics;
  if (auto fit = follow(route, inputs, y, options, given, diagnostics)) return std::move(*fit);
  diagnostics = before;
  return follow(without_exact_route(std::move(route)), inputs, y, options, given, diagnostics).value();
}

RegressionFit fit_at_metric(const Inputs& inputs, const Columns& y, const RegressionOptions& options,
                            const std::vector<Strength>& given, Diagnostics& diagnostics) {
  return options.n_blocks > 1 ? fit_blocks(inputs, y, options, given, diagnostics)
                              : fit_whole(inputs, y, options, given, diagnostics);
}

RegressionFit fit_least_squares(const Inputs& inputs, const Columns& y, const RegressionOptions& options,
                                Diagnostics& diagnostics) {
  std::vector<Strength> given;
  if (const auto strength = given_strength(filter_part(options), inputs.sample.total_weight())) {
    given.assign(y.cols(), *strength);
  }
  RegressionFit fit = fit_at_metric(inputs, y, options, given, diagnostics);
  if (options.learn_kernel) {
    fit.state.bounds = prediction_bounds(inputs.sample, y, fit.state.weights);
    fit.state.reference_rows = reference_rows_of(inputs);
  }
  return fit;
}

FittedRegression run_regression(const AnyRows& x, const Columns& totals, const RegressionOptions& options,
                                bool wants_held_out) {
  Diagnostics diagnostics;
  FeatureOptions features = feature_part(options);
  features.sample_weight = exposed_weights(options);
  Inputs inputs = prepare_inputs(x, features, diagnostics, plan_inputs(options));
  if (options.intervals) check_rows_for_intervals(inputs.sample);
  inputs.needs_held_out = wants_held_out;
  std::optional<Sample> observed;  // if the fit's own weights are not the user's
  if (options.exposure) {
    observed =
        std::exchange(inputs.sample, weighed_by_exposure(inputs.sample, *options.exposure, diagnostics));
  }
  const Matrix rates = options.exposure ? rates_of(totals, *options.exposure) : Matrix();
  const Columns y = options.exposure ? Columns(rates) : totals;

  const bool is_squared = options.loss == Loss::squared;
  if (is_squared) choose_metric(inputs, y, options, diagnostics);
  const Stages stages = stages_of(inputs, options);
  describe_stages(stages, diagnostics);
  RegressionFit fit = is_squared ? fit_least_squares(inputs, y, options, diagnostics)
                                 : fit_under_loss(inputs, y, options, diagnostics);
  fit.state.response = response_of(options);
  describe_response(fit.state.response, diagnostics);

  const bool has_own_errors = options.loss != Loss::quantile;
  Matrix held_out =
      wants_held_out && has_own_errors ? held_out_residuals(fit, inputs, y, options, diagnostics) : Matrix();
  std::optional<ErrorRows> error_rows;
  if (options.intervals && has_own_errors) {
    FittedErrors errors =
        fit_error_model(inputs, observed ? *observed : inputs.sample, y, held_out, options, diagnostics);
    fit.state.errors = std::move(errors.model);
    error_rows = std::move(errors.rows);
  }
  return {conclude(std::move(fit), inputs, y, options.filter, stages, diagnostics), std::move(held_out),
          std::move(error_rows)};
}

}  // namespace detail

Regressor fit_regression(const AnyRows& x, const Columns& y, const RegressionOptions& options) {
  const detail::Context context(options.resources);
  detail::validate(options);
  detail::check_targets(x, y);
  detail::check_response(y, options);
  return detail::run_regression(x, y, detail::suited_to(x, options), options.intervals).model;
}

}  // namespace gramian
