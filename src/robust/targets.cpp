#include "robust/targets.hpp"

#include "core/quantile.hpp"

namespace gramian::detail {

Targets normalised_targets(const Sample& sample, const Columns& y, bool intercept) {
  Targets targets{Vector::Zero(y.cols()), Vector(y.cols()), Matrix(y.rows(), y.cols())};
  const Vector weights = sample.on_pilot(sample.weights());
  for (Index t = 0; t < y.cols(); ++t) {
    const Vector values = sample.on_pilot(y.col(t));
    const double origin = targets.origin(t) = intercept ? median(values, weights) : 0;
    const double typical = positive_median((values.array() - origin).abs().matrix(), weights);
    const double unit = targets.unit(t) = typical > 0 ? typical : 1;
    targets.values.col(t) = (sample.weights().array() > 0).select((y.col(t).array() - origin) / unit, 0.0);
  }
  return targets;
}

}  // namespace gramian::detail
