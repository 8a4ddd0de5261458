// fit_outlier_detector: set rows aside, fit the distances to the others, and set the limit on held-out
// ones.
#include <algorithm>

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "core/quantile.hpp"
#include "gram/sample_size.hpp"
#include "gramian/outliers.hpp"
#include "models/counting.hpp"
#include "models/states.hpp"
#include "options/validate.hpp"
#include "outliers/alarm_limit.hpp"
#include "plan/detector_plan.hpp"
#include "select/held_out_plan.hpp"
#include "select/serial.hpp"

namespace gramian {
namespace detail {
namespace {

// Codes are no sizes, so the row policies see the numbers alone, as they were given.
Vector kept_weights(const Inputs& inputs, const RowList& categorical, const Stages& stages,
                    Diagnostics& diagnostics) {
  FeatureMap unscaled = inputs.base;
  unscaled.scale.setOnes();
  Coordinates numbers =
      Coordinates(inputs.x, inputs.sample, unscaled).edited([&](Range, Eigen::Ref<Matrix> block) {
        block(Eigen::indexing::all, categorical).setZero();
      });
  CountedRows rows(inputs.sample);
  count_rows(inputs, numbers, stages, rows, diagnostics);
  diagnostics.rows.set_aside = count_set_aside(inputs.sample, rows.influence);
  return rows.weights();
}

// The rows' weights, scaled to add up to the number of independent draws behind them. Copies of a continuous
// row are one draw, but values that rows repeat very often are discrete.
Vector as_observations(const Coordinates& z, const Sample& kept) {
  const Vector& weights = kept.weights();
  const double most = kept.total_weight() / std::min(kept.largest_size(weights), 1.0);
  const Coordinates known =
      z.edited([](Range, Eigen::Ref<Matrix> block) { block = block.array().isNaN().select(0.5, block); });
  constexpr double kMostCopies = 4;
  const double draws =
      std::max(sample_size(known, weights).counts.sum(), static_cast<double>(kept.live_rows()) / kMostCopies);
  return weights * (std::min(draws, most) / kept.total_weight());
}

// Rows that every process has.
struct DrawnRows {
  RowMatrix x;
  Vector counts;

  [[nodiscard]] DrawnRows part(const RowList& rows) const {
    return {x(rows, Eigen::indexing::all), counts(rows)};
  }
};

// Scores have an exponential tail, which alarm_limit() knows as the power law of their exponentials.
double limit_of_scores(const Vector& scores, const Vector& counts, double chance) {
  constexpr double kUnit = 100;  // any will do that cannot overflow
  return kUnit * std::log(alarm_limit((scores / kUnit).cwiseMin(500).array().exp(), counts, chance));
}

// Each fold of the rows is scored by a fit to the others. As many whole ones as `contamination` allows may
// be faulty episodes, and the highest do not count.
double limit_by_folds(const DrawnRows& rows, const Sample& sample, const HeldOutPlan& plan,
                      const std::function<Detector(const DrawnRows&)>& fit,
                      std::optional<double> contamination, double chance) {
  const std::vector<Split> splits = plan.fold_splits(kLimitFolds);
  if (splits.empty()) throw DataError("there are too few groups or times to hold any rows out");
  Vector scores = Vector::Zero(rows.x.rows());
  Vector means(std::ssize(splits));
  for (Index k = 0; const Split& split : splits) {
    const Detector detector = fit(rows.part(rows_with_weight(split.is_fitted.cast<double>())));
    const RowList held = rows_with_weight(split.is_held.cast<double>());
    parallel_ranges(std::ssize(held), 256, [&](Range r) {
      const RowList block(held.begin() + r.begin, held.begin() + r.begin + r.size);
      scores(block) = detector.scores(take_rows(rows.x, block));
    });
    means(k++) = scores(held).mean();
  }
  Vector counts = rows.counts;
  const RowList highest = ascending_order(-means);
  for (Index k = 0; k < static_cast<Index>(contamination.value_or(0) * static_cast<double>(means.size()));
       ++k) {
    counts = splits[highest[k]].is_held.select(0.0, counts);
  }
  return limit_of_scores(scores, share_of_draws(scores, sample) * counts, chance);
}

}  // namespace
}  // namespace detail

OutlierDetector fit_outlier_detector(const AnyRows& x, const OutlierOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  validate(options);
  refuse_wide_sparse(x, "an outlier detector", "for these, use the distances of a kernel PCA");
  Diagnostics diagnostics;
  Inputs inputs =
      prepare_inputs(x, column_part(options, Scale::robust), diagnostics,
                     {.categorical = options.categorical, .groups = options.groups, .time = options.time});
  if (inputs.sample.live_rows() < 2) throw DataError("outliers need at least 2 rows, but n_samples = 1");
  inputs.base.scale(options.categorical).setOnes();
  const DetectorPlan plan = plan_detector(options, inputs.traits, x.cols());
  const Coordinates z(inputs.x, inputs.sample, inputs.base);
  const Sample kept =
      inputs.sample.reweighted(kept_weights(inputs, options.categorical, plan.stages, diagnostics))
          .without_light_rows();
  const Vector counts = as_observations(z, kept);

  Context::begin_stage("distances");
  const RowList drawn = kept.draw(plan.feature_rows, Stream::anchors);
  const Index widest = 3 * x.cols() + 50 * std::ssize(options.categorical);
  require_memory(matrix_bytes(std::min(plan.feature_rows, kept.live_rows()), 2 * x.cols()) +
                     matrix_bytes(std::min(plan.reference_rows, kept.live_rows()), 4 * widest),
                 "the rows behind a detector", "leave out some columns");
  const DrawnRows rows{z.gather(drawn), kept.gather(counts, drawn)};
  const auto fit = [&](const DrawnRows& some) {
    const RowList reference =
        Sample(some.x.rows(), {}, options.random_state).draw(plan.reference_rows, Stream::pool);
    return fit_detector(some.x, some.counts, options.categorical, reference);
  };
  Detector detector = fit(rows);

  Context::begin_stage("alarm limit");
  const Sample whole = kept.gathered(drawn).reweighted(rows.counts);
  auto relations =
      fit_relations(rows.x, whole, options.categorical, kShareOfRelations * options.false_alarms);
  const double chance = (relations ? 1 - kShareOfRelations : 1) * options.false_alarms;
  const RowMatrix first_rows = rows.x.topRows(std::min(rows.x.rows(), plan.reference_rows));
  const Range normal = detector.features.normal();
  const bool seems_serial =
      !whole.is_dependent() && is_series(detector.features(first_rows).middleCols(normal.begin, normal.size));
  if (seems_serial) {
    diagnostics.notes.emplace_back(
        "rows resemble those before them, so the limit comes from stretches of rows that were left out "
        "together");
  }
  const Matrix no_targets(rows.x.rows(), 0);
  const HeldOutPlan held_out(rows.x, no_targets, whole,
                             seems_serial ? FoldOrder::consecutive : FoldOrder::random);
  double limit = 0;
  if (seems_serial || held_out.needs_folds()) {
    limit = limit_by_folds(rows, whole, held_out, fit, options.contamination, chance);
    // In a series that nobody declared, one episode, such as a stop for maintenance, must not blind the
    // detector.
    if (seems_serial) limit = std::min(limit, 3 * std::max(-std::log(chance), 1.0));
  } else {
    const RowList trial = kept.draw(plan.trial_rows, Stream::validation);
    Vector scores(std::ssize(trial));
    parallel_ranges(scores.size(), inputs.base.block_rows(), [&](Range r) {
      const RowList block(trial.begin() + r.begin, trial.begin() + r.begin + r.size);
      scores.segment(r.begin, r.size) = detector.scores(RowMatrix(z.own_rows(block)));
    });
    limit = limit_of_scores(kept.stack(scores), kept.gather(counts, trial), options.false_alarms);
  }

  diagnostics.kernel.reset();
  diagnostics.stages.contamination = options.contamination;
  diagnostics.alarms = {options.false_alarms, {limit}};
  return model_from<OutlierDetector>(
      {inputs.base, std::move(detector), limit, render(diagnostics), std::move(relations)});
}

}  // namespace gramian
