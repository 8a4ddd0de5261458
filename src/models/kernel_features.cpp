#include "core/checks.hpp"
#include "features/fitted_kernel.hpp"
#include "models/states.hpp"
#include "options/validate.hpp"
#include "plan/route.hpp"

namespace gramian {

KernelFeatures fit_kernel_features(const AnyRows& x, const FeatureOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  validate(options);
  Diagnostics diagnostics;
  const Inputs inputs = prepare_inputs(x, options, diagnostics);
  const ProjectionPlan plan = plan_projection(options.projection, options.contamination, facts_of(inputs));
  FeatureMap map = shown_coordinates(inputs, plan, diagnostics).map();
  return model_from<KernelFeatures>({std::move(map), render(diagnostics)});
}

Matrix KernelFeatures::transform(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  return state_->map.apply(x);
}

Index KernelFeatures::n_columns() const { return state_->map.n_columns(); }
Index KernelFeatures::rank() const { return state_->map.rank(); }
const Kernel& KernelFeatures::kernel() const { return state_->map.kernel; }
const Vector& KernelFeatures::column_scale() const { return state_->map.scale; }
const RowMatrix& KernelFeatures::landmarks() const { return state_->map.landmarks; }
const AnyRows& KernelFeatures::sparse_landmarks() const { return state_->map.sparse_landmarks; }
const std::vector<Index>& KernelFeatures::landmark_rows() const { return state_->map.landmark_rows; }
FittedKernel KernelFeatures::fitted_kernel() const { return detail::fitted_kernel_of(state_->map); }
const Report& KernelFeatures::report() const { return state_->report; }

void detail::require_landmarks(const FeatureMap& map) {
  check_option(map.raw == FeatureMap::Raw::landmarks, "kernel", map.coding ? "learned" : map.kernel.name(),
               "this model has no landmarks: it works on the columns, or on Fourier or additive features");
}

}  // namespace gramian
