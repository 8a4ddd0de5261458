// fit_outlier_detector: scale the columns, find the core of the rows, and set the limit on the ordinary ones.
#include "gramian/outliers.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "models/counting.hpp"
#include "models/states.hpp"
#include "options/validate.hpp"
#include "outliers/alarm_limit.hpp"
#include "robust/rules.hpp"

namespace gramian {
namespace detail {
namespace {

// The share of rows that the core may leave out, unless the user says more. It then loses little to clean
// tails.
constexpr double kDoubtedShare = 0.2;
// With more, the ranking hardly improves, and each score costs more.
constexpr Index kNeighbourRows = 3000;
constexpr Index kMostReferenceCells = 3'000'000;
constexpr double kRowsBeyondLimit = 50;  // they set its rate within 15%
constexpr Index kScoredBlock = 4096;

// 1 for each row that the screen of a covariance keeps.
Vector screened(const Inputs& inputs, Coordinates& z, std::optional<double> contamination) {
  CountedRows rows(inputs.sample);
  Diagnostics unused;
  count_rows(inputs, z, resolve_stages(Task::covariance, {Method::automatic, contamination}, inputs.traits),
             rows, unused);
  return rows.influence.col(0);
}

// Unasked, only rows that stand apart are taken for faults: a trimmed tail would lower the limit.
Vector ordinary_rows(const Inputs& inputs, Coordinates& z, std::optional<double> contamination,
                     Diagnostics& diagnostics) {
  Vector kept = screened(inputs, z, contamination);
  if (!contamination) kept = rows_before_valley(z, kept, kDoubtedShare, true);
  const Index apart = diagnostics.rows.set_aside.emplace(count_set_aside(inputs.sample, kept));
  if (!contamination && apart > 0) {
    diagnostics.warn(
        Warning::Kind::data,
        "{} row(s) stand apart from the rest, so they and new rows like them are flagged, beyond the "
        "false alarms; set contamination to 0 if they are an ordinary mode of operation",
        apart);
  }
  return kept;
}

Matrix by_blocks(const FeatureMap& map, const AnyRows& x, Index width,
                 const std::function<Matrix(const Matrix&)>& of_scaled) {
  map.check_rows(x);
  Matrix all(x.rows(), width);
  const Partition blocks(x.rows(), kScoredBlock);
  for (Index b = 0; b < blocks.count(); ++b) {
    const Range r = blocks[b];
    all.middleRows(r.begin, r.size) = of_scaled(map.kernel_inputs(x.middleRows(r.begin, r.size)));
    Context::report(static_cast<double>(r.begin) / static_cast<double>(x.rows()));
  }
  check_result(all, "an outlier score");
  return all;
}

}  // namespace
}  // namespace detail

OutlierDetector fit_outlier_detector(const AnyRows& x, const OutlierOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  validate(options);
  refuse_wide_sparse(x, "an outlier detector", "for these, use the distances of a kernel PCA");
  Diagnostics diagnostics;
  const Inputs inputs = prepare_inputs(x, column_part(options, Scale::robust), diagnostics);
  if (inputs.sample.live_rows() < 2) throw DataError("outliers need at least 2 rows, but n_samples = 1");
  Coordinates z(inputs.x, inputs.sample, inputs.base);
  const Vector ordinary = ordinary_rows(inputs, z, options.contamination, diagnostics);
  const Vector in_core = options.contamination ? ordinary : screened(inputs, z, kDoubtedShare);

  Context::begin_stage("neighbours");
  const Sample clean =
      inputs.sample.reweighted(inputs.sample.weights().cwiseProduct(ordinary)).without_light_rows();
  // Rows that the user has said may be faulty must not vouch for each other.
  const Sample known = options.contamination ? clean : inputs.sample.without_light_rows();
  const RowList reference =
      known.draw(std::clamp<Index>(kMostReferenceCells / x.cols(), 1000, kNeighbourRows), Stream::anchors);
  Vector core = known.gather(in_core, reference);
  if (core.isZero(0)) core.setOnes();
  Detector detector =
      fit_detector(z.gather(reference), observation_counts(known.gather(known.weights(), reference)), core);

  Context::begin_stage("alarm limit");
  RowList trial = clean.draw(
      static_cast<Index>(std::clamp(kRowsBeyondLimit / options.false_alarms, 5e3, 3e4)), Stream::validation);
  if (const double window = detector.known.window; window > 0) {
    trial = reference;  // no other row has a known place, by which to leave out its window
    std::erase_if(trial, [&](Index row) { return clean.weights()(row) == 0; });
    diagnostics.notes.push_back(fmt::format(
        "rows resemble those before them, so a training row is scored without the {} kept rows on each side",
        window));
  }
  detector.limit =
      alarm_limit(clean.stack(detector.scores(z.own_rows(trial))),
                  observation_counts(clean.gather(clean.weights(), trial)), options.false_alarms);

  diagnostics.kernel.reset();
  diagnostics.stages.contamination = options.contamination;
  diagnostics.alarms = {options.false_alarms, {detector.limit}};
  return model_from<OutlierDetector>({inputs.base, std::move(detector), render(diagnostics)});
}

Vector OutlierDetector::scores(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  return detail::by_blocks(state_->map, x, 1,
                           [&](const Matrix& rows) { return state_->detector.scores(rows); });
}

Matrix OutlierDetector::contributions(const AnyRows& x, const Resources& resources) const {
  const detail::Context context(resources);
  const auto of_scaled = [&](const Matrix& rows) { return state_->detector.contributions(rows); };
  return detail::as_shares(detail::by_blocks(state_->map, x, n_columns(), of_scaled), detail::to_dense(x));
}

double OutlierDetector::limit() const { return state_->detector.limit; }
Index OutlierDetector::n_columns() const { return state_->map.n_columns(); }
const Vector& OutlierDetector::column_scale() const { return state_->map.scale; }
const Report& OutlierDetector::report() const { return state_->report; }

}  // namespace gramian
