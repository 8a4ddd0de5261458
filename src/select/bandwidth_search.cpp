// One pilot fit corrects the targets, which makes their likelihood safe under heavy tails. The search then
// walks downhill in its deviance, one decomposition a step.
#include "select/bandwidth_search.hpp"

#include <cmath>

#include "kernel/traits.hpp"
#include "robust/row_policy.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

constexpr Index kSearchTargets = 8;
constexpr int kFarthestPower = 3;  // the error is flat within a factor of 3

CountedRows corrected_rows(const Inputs& part, const Coordinates& z, const Columns& y, double contamination,
                           bool intercept) {
  const Sample& sample = part.sample;
  const Targets targets = normalised_targets(sample, y, intercept);
  const Matrix held = held_out_weights(part.x, targets.values, sample);
  CountedRows rows(sample, targets, held);
  // The targets share one decomposition, so a row that is gross for one leaves all, while a majority remains.
  for (Index t = 0; t < y.cols() && contamination > 0; ++t) {
    const Vector kept =
        find_inliers(z, targets.values.col(t), held.col(t), {contamination, intercept, part.traits.local});
    if (rows.weights().dot(kept) > sample.total_weight() / 2) rows.weigh(kept);
    rows.targets.values.col(t).array() *= kept.array();
  }
  const Smoother smoother(z, rows.weights(), intercept);
  for (Index t = 0; t < y.cols(); ++t) {
    auto target = rows.targets.values.col(t);
    target = bias_corrected_target(smoother, rows.observations(t), target, {}).target;
  }
  return rows;
}

double least_deviance(const Coordinates& z, const CountedRows& rows, bool intercept) {
  const NormalEquations equations =
      decompose(moments_of(z, rows.weights(), rows.targets.values, intercept), z.rank());
  double total = 0;
  for (Index t = 0; t < rows.targets.count(); ++t) {
    total += deviances(equations, t, regularization_grid(equations), rows.observations(t).count, intercept)
                 .minCoeff();
  }
  return total;
}

}  // namespace

Kernel search_bandwidth(const Inputs& inputs, const Columns& y, const ProjectionPlan& trial, bool intercept,
                        Diagnostics& diagnostics) {
  const Sample& sample = inputs.sample;
  const RowList drawn = sample.draw(kSearchRows, Stream::bandwidth);
  const RowMatrix x = inputs.base.kernel_inputs(sample.gather_rows(inputs.x, drawn));
  Inputs part = part_of(inputs, x, sample.gather(sample.weights(), drawn));

  const Leaf median = leaf_of(inputs.base.kernel);
  const auto factor = [&](int power) {
    return std::pow(3, power * median.definition.median_heuristic.power);
  };
  const auto kernel_at = [&](int power) {
    return with_gamma(inputs.base.kernel, factor(power) * median.parameters.at("gamma"));
  };
  const auto coordinates_at = [&](int power) {
    part.base.kernel = kernel_at(power);
    Diagnostics of_trial;
    return project(part, trial, of_trial).z;
  };

  std::optional<Coordinates> start = coordinates_at(0);
  const CountedRows rows =
      corrected_rows(part, *start, sample.gather(y.leftCols(std::min(y.cols(), kSearchTargets)), drawn),
                     trial.contamination, intercept);
  double least = least_deviance(*start, rows, intercept);
  start.reset();
  int best = 0;
  for (const int step : {1, -1}) {
    while (std::abs(best + step) <= kFarthestPower && best * step >= 0) {
      const double next = least_deviance(coordinates_at(best + step), rows, intercept);
      if (!(next < least - 0.01)) break;
      least = next;
      best += step;
    }
  }

  diagnostics.kernel = summary_of(kernel_at(best));
  if (best != 0) {
    diagnostics.notes.push_back(
        fmt::format("the marginal likelihood prefers a gamma {:.3g} times the one from the median distance",
                    factor(best)));
  }
  return kernel_at(best);
}

}  // namespace gramian::detail
