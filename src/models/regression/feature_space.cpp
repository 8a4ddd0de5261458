#include "models/regression/feature_space.hpp"

#include "models/counting.hpp"

namespace gramian::detail {

FeatureSpace::FeatureSpace(const Problem& problem, const RegressionRoute& route, Diagnostics& diagnostics)
    : problem_(problem), route_(route) {
  const Inputs& inputs = problem.inputs;
  const bool intercept = problem.options.fit_intercept;
  if (!route.skips_projection) {
    Projected projected = project(inputs, route.projection, diagnostics);
    if (!route.whole_span || !projected.fell_short) {
      const Coordinates& z = z_.emplace(within_span(std::move(projected.z)));
      require_square_memory(z.rank());
      if (problem.options.loss != Loss::squared) principal_ = principal_coordinates(z, intercept);
      return;
    }
    z_ = std::move(projected.z);
  }
  const SpanPlan& plan = route.whole_span.value();
  span_.emplace(inputs, plan, intercept, plan.solver_tol ? RowList() : problem.held_out.originals());
  describe_exact_projection(inputs.sample, z_.has_value(), diagnostics);
}

void FeatureSpace::apply_row_policies(TargetGroup& group, Diagnostics& diagnostics) {
  if (!z_) return;
  count_rows(problem_.inputs, *z_, route_.stages, group.rows, diagnostics,
             smoothing_for(group.given, problem_.options), span_ ? span_->smoothers() : SmootherSource());
}

std::vector<OutputFit> FeatureSpace::solve(TargetGroup& group, Diagnostics& diagnostics) {
  if (!principal_ && !span_) return solve_on_coordinates(problem_, route_, z_.value(), group, diagnostics);
  group.rows.forget_smoother();
  if (principal_) return {solve_by_newton(problem_, *principal_, group, diagnostics)};
  return solve_in_span(problem_, route_, span_.value(), group, diagnostics);
}

std::vector<OutputFit> FeatureSpace::choose(TargetGroup& group, Diagnostics& diagnostics) {
  return span_ ? choose_in_span(problem_, route_, *span_, group, diagnostics) : solve(group, diagnostics);
}

void FeatureSpace::warn_of_far_rows(Diagnostics& diagnostics) const {
  if (z_) detail::warn_of_far_rows(problem_.inputs, *z_, route_.stages, diagnostics);
}

FeatureMap FeatureSpace::map() const {
  if (principal_) return principal_->z.map();
  return span_ ? span_->map() : z_.value().map();
}

}  // namespace gramian::detail
