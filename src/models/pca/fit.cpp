// fit_kernel_pca: project, count the rows, estimate the directions, measure and filter them.
#include "models/counting.hpp"
#include "models/pca/alarm_limits.hpp"
#include "models/pca/components.hpp"
#include "options/validate.hpp"
#include "plan/route.hpp"

namespace gramian {
namespace detail {
namespace {

// Without a low rank, classical PCA iterates, and gets coordinates on little more than the wanted directions.
Coordinates pca_coordinates(const Inputs& inputs, const PcaRoute& route, Diagnostics& diagnostics) {
  if (!route.skips_projection) {
    Projected projected = project(inputs, route.projection, diagnostics);
    if (!projected.fell_short || !route.projection.has_fallback) return within_span(std::move(projected.z));
    if (route.krylov) return krylov_span(inputs, projected.z, *route.krylov, diagnostics);
  }
  describe_exact_projection(inputs.sample, !route.skips_projection, diagnostics);
  return lanczos_span(inputs, route.lanczos.value());
}

KernelPca::State fit_components(const Inputs& inputs, const PcaOptions& options, Diagnostics& diagnostics) {
  const PcaRoute route = plan_pca(options, facts_of(inputs));
  const Stages& stages = route.stages;
  Coordinates z = pca_coordinates(inputs, route, diagnostics);
  require_square_memory(z.rank());
  describe_stages(stages, diagnostics);
  CountedRows rows(inputs.sample);
  count_rows(inputs, z, stages, rows, diagnostics);
  describe_rows(inputs.sample, stages, rows.influence, diagnostics);
  const Estimate estimate = stages.estimator(z, rows.weights(), diagnostics);
  return components_from(inputs, z, rows, estimate, stages, component_part(options), diagnostics);
}

// The refits keep the kernel and the number of components.
void hold_out_dependent_rows(KernelPca::State& state, const Inputs& inputs, PcaOptions options,
                             Diagnostics& diagnostics) {
  if (options.variance_share || options.choose_components) options.n_components = state.variance.size();
  options.variance_share.reset();
  options.choose_components = false;
  const auto refit = [&](const Sample& fewer) {
    Inputs rest = inputs;
    rest.sample = fewer;
    Diagnostics unheard;
    return fit_components(rest, options, unheard);
  };
  set_limits_by_folds(state, inputs, state.weights, refit, options.false_alarms);
  diagnostics.alarms.limits = {state.limits(0), state.limits(1)};
}

}  // namespace
}  // namespace detail

KernelPca fit_kernel_pca(const AnyRows& x, const PcaOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  validate(options);
  Diagnostics diagnostics;
  const Inputs inputs = prepare_inputs(x, feature_part(options), diagnostics, plan_inputs(options));
  check_component_count(inputs.sample, options.n_components);
  KernelPca::State state = fit_components(inputs, options, diagnostics);
  if (inputs.sample.is_dependent()) hold_out_dependent_rows(state, inputs, options, diagnostics);
  state.report = render(diagnostics);
  return model_from<KernelPca>(std::move(state));
}

}  // namespace gramian
