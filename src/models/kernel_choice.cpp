#include "kernel/traits.hpp"
#include "metric/learn.hpp"
#include "models/regression_fit.hpp"
#include "select/bandwidth_search.hpp"

namespace gramian::detail {

void choose_metric(Inputs& inputs, const Columns& y, const RegressionOptions& options,
                   Diagnostics& diagnostics) {
  if (const auto plan = plan_metric(options)) {
    if (auto metric = learn_metric(inputs, y, *plan, diagnostics)) {
      inputs.base = std::move(metric->base);
      inputs.traits = traits_of(inputs.base.kernel);
      inputs.learned = std::move(metric->noise);
      return;
    }
  }
  if (const auto trial = plan_bandwidth_search(options, facts_of(inputs))) {
    const bool has_robust_scales = inputs.has_table() &&
                                   options.scale.value_or(Scale::learned) == Scale::learned &&
                                   inputs.base.analysis.size() == 0 && !inputs.base.function;
    if (has_robust_scales) review_scales(inputs, y, *trial, options.fit_intercept, diagnostics);
    const double hint =
        inputs.has_table() ? scan_common_weight(inputs, y, options.fit_intercept, trial->contamination) : 1;
    inputs.base.kernel = search_bandwidth(inputs, y, *trial, options.fit_intercept, hint, diagnostics);
  }
}

}  // namespace gramian::detail
