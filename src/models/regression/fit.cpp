// fit_regression, under any loss:
//
//     rows -> kernel -> projection -> row policies -> solver and filter -> intervals -> model
#include "metric/learn.hpp"
#include "models/counting.hpp"
#include "models/regression/effects.hpp"
#include "models/regression/feature_space.hpp"
#include "models/regression/held_out_rows.hpp"
#include "models/regression/intervals.hpp"
#include "models/regression/large.hpp"
#include "models/regression/response.hpp"
#include "options/validate.hpp"

namespace gramian {

Regressor fit_regression(const AnyRows& x, const Columns& y, const RegressionOptions& options) {
  const detail::Context context(options.resources);
  detail::validate(options);
  detail::check_targets(x, y);
  detail::check_response(y, options);
  const detail::DependentRows rows(x, options);
  return rows.finished(detail::run_regression(rows.x, y, rows.options).model, y);
}

namespace detail {
namespace {

RegressionRoute route_of(const Problem& problem, const std::vector<Strength>& given, bool low_rank_suffices,
                         Diagnostics& diagnostics) {
  Facts facts = facts_of(problem.inputs, problem.y.cols());
  facts.low_rank_suffices = low_rank_suffices;
  facts.needs_folds = given.empty() && problem.needs_folds();
  if (facts.needs_folds && !facts.is_dependent) diagnostics.held_out_rows = "near copies together";
  return plan_regression(problem.options, facts, given);
}

// The row policies, and then a step of the solver.
std::vector<OutputFit> for_each_group(std::vector<TargetGroup>& groups, FeatureSpace& space,
                                      decltype(&FeatureSpace::solve) step, Diagnostics& diagnostics) {
  std::vector<OutputFit> outputs;
  for (TargetGroup& group : groups) {
    space.apply_row_policies(group, diagnostics);
    std::ranges::move((space.*step)(group, diagnostics), std::back_inserter(outputs));
  }
  return outputs;
}

}  // namespace

FittedRegression run_regression(const AnyRows& x, const Columns& totals, const RegressionOptions& options,
                                bool of_errors) {
  Diagnostics diagnostics;
  Rates rates(x, totals, options, diagnostics);
  Inputs& inputs = rates.inputs;
  inputs.may_be_dependent = !of_errors && may_be_dependent(inputs, rates.y(), options);
  inputs.needs_held_out = of_errors || options.intervals || inputs.may_be_dependent;
  choose_kernel(inputs, rates.y(), options, diagnostics);

  const Stages stages = regression_stages(options, inputs.traits);
  describe_stages(stages, diagnostics);
  const Problem problem(inputs, rates.y(), options);
  const bool is_guided = options.loss == Loss::quantile &&
                         guides_quantiles(options, inputs.traits, problem.held_out.observation_count());
  RegressionFit fit = is_guided ? fit_guided_quantiles(problem, totals, diagnostics)
                                : fit_at_kernel(problem, {}, diagnostics);
  fit.between = fit_between_groups(fit, problem);
  limit_extrapolation(fit, problem);

  HeldOutRows held_out = assess_errors(fit, problem, rates, diagnostics);
  Regressor model =
      conclude(std::move(fit), inputs, problem.y, response_of(options), options.filter, stages, diagnostics);
  return {std::move(model), std::move(held_out), std::move(diagnostics)};
}

void choose_kernel(Inputs& inputs, const Columns& y, const RegressionOptions& options,
                   Diagnostics& diagnostics) {
  auto plan = plan_learning(options, inputs);
  if (!plan) return;
  plan->losses = losses_of(response_of(options), y.cols());
  if (has_log_link(options.loss) && plan->contamination > 0) plan->screened = stabilised(inputs, y, options);
  learn_kernel(inputs, y, *plan, diagnostics);
}

RegressionFit fit_at_kernel(const Problem& problem, std::vector<Strength> given, Diagnostics& diagnostics) {
  const auto own = given_strength(filter_part(problem.options), problem.inputs.sample.total_weight());
  if (given.empty() && own) given.assign(problem.y.cols(), *own);
  if (problem.options.n_blocks > 1) return fit_blocks(problem, given, diagnostics);
  const LargePlan plan = plan_large(problem.options, facts_of(problem.inputs, problem.y.cols()), given);
  if (plan.low_rank && low_rank_suffices(problem.inputs, *plan.low_rank)) {
    return fit_whole(problem, given, diagnostics, true);
  }
  if (problem.options.loss == Loss::squared) return fit_least_squares(problem, plan, given, diagnostics);
  RegressionFit on_coordinates = fit_whole(problem, given, diagnostics);
  return plan.low_rank ? fit_local_rates(problem, given, std::move(on_coordinates), diagnostics)
                       : on_coordinates;
}

RegressionFit fit_whole(const Problem& problem, const std::vector<Strength>& given, Diagnostics& diagnostics,
                        bool low_rank_suffices) {
  const RegressionRoute route = route_of(problem, given, low_rank_suffices, diagnostics);
  std::vector<TargetGroup> groups = group_targets(problem, route, given);
  FeatureSpace space(problem, route, diagnostics);
  std::vector<OutputFit> outputs = for_each_group(groups, space, &FeatureSpace::solve, diagnostics);
  space.warn_of_far_rows(diagnostics);
  return RegressionFit::of(space.map(), std::move(outputs));
}

std::vector<OutputFit> choose_strengths(const Problem& problem, Diagnostics& diagnostics) {
  const RegressionRoute route = route_of(problem, {}, false, diagnostics);
  std::vector<TargetGroup> groups = group_targets(problem, route, {});
  FeatureSpace space(problem, route, diagnostics);
  return for_each_group(groups, space, &FeatureSpace::choose, diagnostics);
}

}  // namespace detail
}  // namespace gramian
