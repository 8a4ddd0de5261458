#include "regression/targets.hpp"

#include "core/quantile.hpp"

namespace gramian::detail {

TargetUnits::TargetUnits(const Sample& sample, const Columns& y, bool intercept)
    : origin(Vector::Zero(y.cols())), unit(y.cols()), normalised(y.rows(), y.cols()) {
  const Vector weights = sample.on_pilot(sample.weights());
  for (Index t = 0; t < y.cols(); ++t) {
    const Vector values = sample.on_pilot(y.col(t));
    if (intercept) origin(t) = median(values, weights);
    const double typical = positive_median((values.array() - origin(t)).abs().matrix(), weights);
    unit(t) = typical > 0 ? typical : 1;
    normalised.col(t) = (sample.weights().array() > 0).select((y.col(t).array() - origin(t)) / unit(t), 0.0);
  }
}

Vector TargetUnits::means(const Sample& sample) const {
  Vector result = origin;
  for (Index t = 0; t < result.size(); ++t) result(t) += unit(t) * sample.mean(normalised.col(t));
  return result;
}

void report_targets(Report& report, std::string_view name, const Vector& values) {
  report.set(name, values.size() == 1 ? Report::Value(values(0))
                                      : std::vector<double>(values.begin(), values.end()));
}

}  // namespace gramian::detail
