#include "core/context.hpp"
#include "projection/features_state.hpp"
#include "projection/project.hpp"

namespace gramian {

KernelFeatures fit_kernel_features(const Rows& x, const FeatureOptions& options) {
  const detail::Context context(options.resources);
  detail::Problem problem(x, options);
  detail::FeatureMap map = detail::shown_coordinates(problem).map();
  return KernelFeatures(std::make_shared<const KernelFeatures::State>(
      KernelFeatures::State{std::move(map), std::move(problem.report)}));
}

Matrix KernelFeatures::transform(const Rows& x, const Resources& resources) const {
  const detail::Context context(resources);
  return state_->map.apply(x);
}

Index KernelFeatures::n_columns() const { return state_->map.n_columns(); }
Index KernelFeatures::rank() const { return state_->map.rank(); }
const Kernel& KernelFeatures::kernel() const { return state_->map.kernel; }
const Vector& KernelFeatures::column_scale() const { return state_->map.scale; }
const Report& KernelFeatures::report() const { return state_->report; }

}  // namespace gramian
