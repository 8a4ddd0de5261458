#include "plan/kernel_plan.hpp"

#include "kernel/traits.hpp"
#include "select/bandwidth_search.hpp"

namespace gramian::detail {

constexpr Index kTrialRankCap = 800;     // a trial only compares kernels
constexpr Index kFewestSearchRows = 50;  // with fewer, the likelihood cannot tell bandwidths apart

// Standardising leaves the functions that such a kernel can fit as they are, and changes only their penalty.
InputPlan plan_inputs(const RegressionOptions& options) {
  const Projection& projection = options.projection;
  const bool has_own_units =
      projection.kind == ProjectionKind::basis || projection.subspace || projection.function;
  const bool is_open = !options.scale && options.fit_intercept && !given_strength(filter_part(options), 1) &&
                       options.regularization.index() == 0 && !has_own_units;
  return {options.categorical, true, is_open && is_open_to_standardising(options.kernel), false, false};
}

RegressionOptions suited_to(const AnyRows& x, RegressionOptions options) {
  options.learn_kernel = options.learn_kernel && !is_wide_sparse(x);
  return options;
}

std::optional<MetricPlan> plan_metric(const RegressionOptions& options) {
  if (!options.learn_kernel && options.scale != Scale::learned) return std::nullopt;
  return MetricPlan{options.learn_kernel, options.fit_intercept, options.contamination.value_or(0),
                    options.categorical};
}

// A learned kernel is rough, so it needs the whole span, which is for Tikhonov's filter and leave-one-out.
bool suits_learned_kernel(const RegressionOptions& options) {
  const Projection& projection = options.projection;
  return robustness_part(options).is_automatic() && options.row_policy.index() == 0 &&
         std::holds_alternative<Tikhonov>(options.filter) && options.regularization.index() == 0 &&
         !options.alpha && !options.steps && !options.n_components && !options.folds &&
         options.fold_order == FoldOrder::random && options.n_blocks == 1 &&
         projection.kind == ProjectionKind::automatic && !projection.rank && !projection.landmarks &&
         !projection.landmark_rows && !projection.subspace && !projection.function;
}

std::optional<ProjectionPlan> plan_bandwidth_search(const RegressionOptions& options, Facts facts) {
  const bool is_open = is_leaf(options.kernel) && facts.traits.radial && needs_gamma(options.kernel);
  if (!is_open || facts.rows < kFewestSearchRows || !robustness_part(options).is_automatic()) {
    return std::nullopt;
  }
  facts.rows = std::min(facts.rows, kSearchRows);
  const Projection asked{.kind = ProjectionKind::nystrom,
                         .rank = projection_of_part(options.projection).rank};
  ProjectionPlan trial = plan_projection(asked, options.contamination, facts);
  if (!trial.is_fixed) trial.largest_rank = std::min(trial.largest_rank, kTrialRankCap);
  trial.cheap_rank = static_cast<Index>(std::sqrt(2.5e8 / static_cast<double>(facts.rows)));
  return trial;
}

}  // namespace gramian::detail
