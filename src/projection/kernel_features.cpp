#include "core/context.hpp"
#include "linalg/linalg.hpp"
#include "projection/features_state.hpp"
#include "projection/project.hpp"

namespace gramian {
namespace {

constexpr Index kLargestTurnedRank = 200;

// The whole span has no preferred basis, and the pivots' depends on the order of the rows. Its principal
// axes do not, once each is signed so that the coordinate of largest magnitude is positive.
detail::FeatureMap on_principal_axes(const detail::Coordinates& z) {
  const detail::Sample& sample = z.sample();
  Matrix axes = linalg::symmetric_eigen(z.gram(sample.weights(), Matrix())).vectors;
  const Matrix turned = linalg::times(z.gather(sample.pilot()), axes);
  for (Index j = 0; j < axes.cols(); ++j) {
    if (turned.col(j).maxCoeff() < -turned.col(j).minCoeff()) axes.col(j) *= -1;
  }
  return z.map().then(axes);
}

}  // namespace

KernelFeatures fit_kernel_features(const Rows& x, const FeatureOptions& options) {
  const detail::Context context(options.resources);
  detail::Problem problem(x, options);
  const detail::Coordinates z = detail::project(problem).z;
  const bool turns = problem.report.text("projection") == "exact" && !options.kernel.is<Linear>() &&
                     z.rank() <= kLargestTurnedRank;
  detail::FeatureMap map = turns ? on_principal_axes(z) : z.map();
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
