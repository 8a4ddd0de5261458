// fit_classifier: least squares on the classes' 0/1 columns, then a calibration of its held-out scores. Under
// `contamination`, the labels that the calibration distrusts are set aside, and the scores are fitted again.
#include "gramian/classifier.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/checks.hpp"
#include "core/names.hpp"
#include "core/quantile.hpp"
#include "models/counting.hpp"
#include "models/regression/effects.hpp"
#include "models/regression/held_out_rows.hpp"
#include "options/validate.hpp"
#include "select/interpolated.hpp"

namespace gramian {
namespace detail {
namespace {

constexpr Index kMostClassNames = 200;
// Observations times the gain in log loss over the classes' shares. Pure noise rarely gains more by chance.
constexpr double kLeastClassGain = 2;

void check_labels(const Labels& labels, Index rows) {
  const Index classes = std::ssize(labels.classes);
  if (std::ssize(labels.codes) != rows) {
    throw DataError(fmt::format("x has {} rows, but there are {} labels", rows, labels.codes.size()));
  }
  if (classes > kMostClassNames) {
    throw DataError(fmt::format("there are {} classes, and the limit is {}; for a number, use regression",
                                classes, kMostClassNames));
  }
  if (std::ssize(std::set(labels.classes.begin(), labels.classes.end())) != classes) {
    throw DataError("two classes have the same name");
  }
  for (Index row = 0; row < rows; ++row) {
    if (labels.codes[row] >= 0 && labels.codes[row] < classes) continue;
    throw DataError(fmt::format("the label at row {} is {}, but there are {} classes", row + 1,
                                labels.codes[row], classes));
  }
}

Matrix indicators_of(const Labels& labels) {
  return Matrix::NullaryExpr(std::ssize(labels.codes), std::ssize(labels.classes),
                             [&](Index i, Index c) { return labels.codes[i] == c ? 1.0 : 0.0; });
}

Vector class_shares(const Sample& sample, const Matrix& indicators, const Labels& labels) {
  Vector shares(indicators.cols());
  for (Index c = 0; c < shares.size(); ++c) shares(c) = sample.mean(indicators.col(c));
  const RowList present = rows_with_weight(shares);
  if (present.size() > 1) return shares;
  throw DataError(fmt::format(
      "every row that counts, of the {} given, is of one class, \"{:.60}\"; at least 2 classes are needed",
      sample.total_rows(), labels.classes.at(present.at(0))));
}

// Of two classes, the second one's column says all.
Matrix scores_of_all(const Matrix& scores) {
  if (scores.cols() > 1) return scores;
  Matrix both(scores.rows(), 2);
  both << 1 - scores.array(), scores;
  return both;
}

// A 0/1 target has no outliers in value, and far from Gaussian noise: so no row policy, and no likelihood.
RegressionOptions options_for_scores(RegressionOptions options) {
  options.row_policy = "none";
  options.contamination.reset();
  options.method = Method::empirical;
  return options;
}

void count_interpolated_rows_as_weights(Inputs& inputs, const Labels& labels, Diagnostics& diagnostics) {
  if (!inputs.has_table() || inputs.sample.is_dependent()) return;
  const Vector classes = Vector::NullaryExpr(std::ssize(labels.codes),
                                             [&](Index i) { return static_cast<double>(labels.codes[i]); });
  const auto weights = weights_of_originals(inputs.x, classes, inputs.sample);
  if (!weights) return;
  const Index before = inputs.sample.live_rows();
  inputs.sample = inputs.sample.reweighted(*weights);
  diagnostics.notes.push_back(
      fmt::format("{} rows lie between two others of their class, as oversampling makes them, and were "
                  "counted as more weight for the nearest original",
                  before - inputs.sample.live_rows()));
}

struct ScoreFit {
  RegressionFit fit;
  Matrix held_out;      // scores; NaN where they were not found
  double observations;  // however the rows are weighted or copied
};

// Of the rows as they are weighted in `counted`. One without weight is held out as it is.
ScoreFit fit_scores(Inputs inputs, const Sample& counted, const Matrix& y, const RegressionOptions& options,
                    Diagnostics& diagnostics) {
  inputs.sample = counted;
  inputs.needs_held_out = inputs.has_classes = true;
  choose_kernel(inputs, y, options, diagnostics);
  const Problem problem(inputs, y, options);
  RegressionFit fit = fit_at_kernel(problem, {}, diagnostics);
  fit.between = fit_between_groups(fit, problem);
  limit_extrapolation(fit, problem);
  Matrix residuals = held_out_residuals(fit, problem, false, diagnostics).residuals;
  if (diagnostics.stretch_ratio.empty() && may_be_dependent(inputs, y, options)) {
    compare_with_stretches(fit, problem, residuals, diagnostics);
  }
  // Leaving a row out moves the intercept against its label, and without a signal the calibration would read
  // the label from that. So the row keeps its share in the intercept.
  const Matrix leaving = problem.held_out.leaving_weights();
  if (fit.outputs.front().residuals && !problem.held_out.needs_folds()) {
    residuals.array() *= 1 - leaving.array() / counted.total_weight();
  }
  Matrix held_out = y - residuals;
  const RowList unused = rows_with_weight((inputs.sample.weights().array() == 0).cast<double>());
  held_out(unused, Eigen::indexing::all) =
      model_from<Regressor>(state_of(fit, {})).predict(take_stored(inputs.x, unused));
  return {std::move(fit), scores_of_all(held_out),
          Observations(counted, counted.weights(), leaving.rowwise().minCoeff()).count};
}

CalibrationRows calibration_rows(const Sample& sample, const Matrix& scores, double observations,
                                 const Labels& labels) {
  const Vector counts = sample.weights() * (observations / sample.total_weight());
  return {sample, scores.array().isNaN().select(0.0, scores), labels.codes,
          scores.array().isNaN().rowwise().any().select(0.0, counts)};
}

// 0 for the rows whose label is more likely wrong than right, but for `contamination` of them at most.
Vector trusted_rows(const CalibrationRows& rows, const Vector& trust, double contamination) {
  const Sample& sample = rows.sample;
  const double least =
      std::min(quantile(sample.on_pilot(trust), sample.on_pilot(rows.counts), contamination), 0.5);
  return (trust.array() >= least || rows.counts.array() == 0).cast<double>();
}

Vector log_class_weights(const ClassifierOptions& options, const Vector& shares) {
  Vector weights = options.class_weight.value_or(Vector::Ones(shares.size()));
  check_option(weights.size() == shares.size(), "class_weight", fmt::format("{} values", weights.size()),
               fmt::format("there are {} classes", shares.size()));
  if (options.balanced) weights = shares.cwiseInverse();
  return (shares.array() > 0).select(weights, 0.0).array().max(1e-300).log();
}

void describe_calibration(const Calibrated& calibrated, double count, Diagnostics& diagnostics) {
  diagnostics.classes.count = calibrated.calibration.biases.size();
  diagnostics.classes.held_out_error = calibrated.error_rate;
  diagnostics.held_out_loss = {calibrated.log_loss};
  if (!calibrated.has_converged) {
    diagnostics.warn(Warning::Kind::convergence, "the calibration of the probabilities did not converge");
  }
  if (count < 10 || count * (calibrated.log_loss_of_shares - calibrated.log_loss) > kLeastClassGain) return;
  diagnostics.warn(Warning::Kind::data,
                   "on held-out rows the fit is no better than the classes' shares, so these columns may not "
                   "predict them");
}

Classifier::State run_classifier(const AnyRows& x, const Labels& labels, const ClassifierOptions& asked) {
  const DependentRows table(x, options_for_scores(asked.scores));
  const RegressionOptions& options = table.options;
  Diagnostics diagnostics;
  Inputs inputs = prepare_inputs(table.x, feature_part(options), diagnostics, plan_inputs(options));
  count_interpolated_rows_as_weights(inputs, labels, diagnostics);
  const Sample& sample = inputs.sample;
  const Matrix indicators = indicators_of(labels);
  const Vector tilt = log_class_weights(asked, class_shares(sample, indicators, labels));
  const Matrix y = indicators.rightCols(indicators.cols() == 2 ? 1 : indicators.cols());

  ScoreFit scores = fit_scores(inputs, sample, y, options, diagnostics);
  const double observations = scores.observations;
  const CalibrationRows rows = calibration_rows(sample, scores.held_out, observations, labels);
  const double contamination = asked.scores.contamination.value_or(0);
  const double wrong_share = std::min(share_of_wrong_labels(rows), contamination);
  Calibrated calibrated = calibrate(rows, wrong_share);
  const Vector kept = trusted_rows(rows, calibrated.trust, contamination);
  if (!sample.everywhere(kept.isOnes())) {
    scores =
        fit_scores(inputs, sample.reweighted(sample.weights().cwiseProduct(kept)), y, options, diagnostics);
    // Each label had a say in which of its neighbours were kept, so these scores are not truly held out, and
    // their calibration would be too sure. It may be no surer than the first.
    const CalibrationRows cleaned = calibration_rows(sample, scores.held_out, observations, labels);
    calibrated.calibration = tempered(calibrate(cleaned, wrong_share).calibration, cleaned,
                                      mean_entropy(calibrated.calibration, rows));
  }

  Stages stages = resolve_stages(Task::regression, robustness_part(options), inputs.traits);
  stages.summary.method = name_of(asked.scores.method);
  stages.summary.contamination = stages.policy_settings.contamination = asked.scores.contamination;
  describe_stages(stages, diagnostics);
  if (contamination > 0) diagnostics.classes.wrong_labels = wrong_share;
  describe_calibration(calibrated, sample.sum(rows.counts.sum()), diagnostics);
  RegressionFit& fit = scores.fit;
  for (OutputFit& output : fit.outputs) {
    output.held_out.reset();
    output.influence = kept;
  }
  calibrated.calibration.biases += tilt;
  return {
      table.finished(conclude(std::move(fit), inputs, Matrix(), {}, options.filter, stages, diagnostics), y),
      labels.classes, std::move(calibrated.calibration), calibrated.log_loss, calibrated.error_rate};
}

}  // namespace
}  // namespace detail

Labels Labels::of(const std::vector<std::string>& names) {
  const std::set<std::string> distinct(names.begin(), names.end());
  Labels labels{{}, {distinct.begin(), distinct.end()}};
  for (const std::string& name : names) {
    labels.codes.push_back(std::ranges::lower_bound(labels.classes, name) - labels.classes.begin());
  }
  return labels;
}

Classifier Classifier::given(Dependence known) const {
  State state = *state_;
  state.scores = scores().given(std::move(known));
  return detail::model_from<Classifier>(std::move(state));
}

Matrix Classifier::predict_log_proba(const AnyRows& x, const Resources& resources) const {
  return state_->calibration.log_probabilities(detail::scores_of_all(scores().predict(x, resources)));
}

Matrix Classifier::predict_proba(const AnyRows& x, const Resources& resources) const {
  return predict_log_proba(x, resources).array().exp();
}

std::vector<Index> Classifier::predict(const AnyRows& x, const Resources& resources) const {
  const Matrix logarithms = predict_log_proba(x, resources);
  std::vector<Index> positions(logarithms.rows());
  for (Index i = 0; i < logarithms.rows(); ++i) logarithms.row(i).maxCoeff(&positions[i]);
  return positions;
}

const std::vector<std::string>& Classifier::classes() const { return state_->classes; }
const Regressor& Classifier::scores() const { return state_->scores; }
Index Classifier::n_columns() const { return scores().n_columns(); }
Vector Classifier::weights() const {
  return scores().weights().rows() > 0 ? Vector(scores().weights().col(0)) : Vector();
}
double Classifier::held_out_loss() const { return state_->held_out_loss; }
double Classifier::held_out_error() const { return state_->held_out_error; }
const Report& Classifier::report() const { return scores().report(); }

Classifier fit_classifier(const AnyRows& x, const Labels& labels, const ClassifierOptions& options) {
  const detail::Context context(options.scores.resources);
  detail::validate(options);
  detail::check_labels(labels, x.rows());
  return detail::model_from<Classifier>(detail::run_classifier(x, labels, options));
}

}  // namespace gramian
