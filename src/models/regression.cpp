// fit_regression: project, count the rows, estimate Sigma and gamma, choose lambda and filter. If the
// projection fell short, the same lambda, weights and targets are solved again in the whole span.
#include "models/counting.hpp"
#include "models/regression_fit.hpp"
#include "options/validate.hpp"
#include "select/bandwidth_search.hpp"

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

// Nothing if it cut the projection short for an exact solve, which then declined.
std::optional<RegressionFit> follow(const RegressionRoute& route, const Inputs& inputs, const Columns& y,
                                    const RegressionOptions& options, const std::vector<Strength>& given,
                                    Diagnostics& diagnostics) {
  const Stages& stages = route.stages;
  std::vector<TargetGroup> groups = group_targets(inputs, y, stages, route.parts_targets, given);
  if (route.exact == ExactRoute::at_once) {
    return solve_exactly(inputs, groups, nullptr, stages, options.solver_tol, diagnostics);
  }
  Projected projected = project(inputs, route.projection, diagnostics);
  projected.z = within_span(std::move(projected.z));
  const RowList observations = given.empty() ? observation_numbers(inputs.x, y, inputs.sample) : RowList();
  solve_on(projected.z, inputs, route, filter_part(options), groups, observations, diagnostics);

  if (projected.fell_short && route.exact == ExactRoute::if_needed) {
    auto exact = solve_exactly(inputs, groups, &projected, stages, options.solver_tol, diagnostics);
    if (exact || projected.stopped_early) return exact;
    warn_of_lost_energy(projected.summary, options.projection.tol, diagnostics);
  }
  return assemble(projected.z.shared_map(), groups, options.filter, inputs.sample, stages);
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

}  // namespace detail

Regressor fit_regression(const Rows& x, const Columns& y, const RegressionOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  validate(options);
  check_targets(x, y);
  Diagnostics diagnostics;
  Inputs inputs = prepare_inputs(x, feature_part(options), diagnostics);
  const Stages stages = resolve_stages(Task::regression, robustness_part(options), inputs.traits);
  describe_stages(stages, diagnostics);
  if (const auto trial = plan_bandwidth_search(options, facts_of(inputs))) {
    inputs.base.kernel = search_bandwidth(inputs, y, *trial, options.fit_intercept, diagnostics);
  }

  std::vector<Strength> given;
  if (const auto strength = given_strength(filter_part(options), inputs.sample.total_weight())) {
    given.assign(y.cols(), *strength);
  }
  RegressionFit fit = options.n_blocks > 1 ? fit_blocks(inputs, y, options, given, diagnostics)
                                           : fit_whole(inputs, y, options, given, diagnostics);
  return conclude(std::move(fit), inputs, y, options.filter, stages, diagnostics);
}

}  // namespace gramian
