// From the outputs' fits to a model: how far it may extrapolate, and what it says of its own reliability.
#include <limits>
#include <sstream>

#include "core/checks.hpp"
#include "features/subsample.hpp"
#include "models/counting.hpp"
#include "models/regression/fit.hpp"
#include "models/regression/response.hpp"

namespace gramian::detail {
namespace {

// Of the range of the targets: how far beyond them a prediction may lie.
constexpr double kOvershoot = 0.5;
// Under a log link, a prediction stays within this factor of the fitted ones.
constexpr double kLargestExtrapolation = 3;
constexpr double kReachOfTrend = 25;  // both grow by this factor if there is a trend in time
// They give a column's importance to within about a tenth of itself.
constexpr Index kReferenceRows = 256;
constexpr Index kSearchedCells = 1'000'000;  // for a rare value to put among them
// Observations times the logarithm of the ratio of held-out losses. Pure noise rarely gains more by chance.
constexpr double kLeastGain = 4;
// Raw losses can be ruled by a few rows, so they count only if the mean wins clearly.
constexpr double kClearlyWorse = 1.05;

bool is_no_better(const HeldOutLoss& loss) {
  if (loss.count < 10 || !(loss.of_mean.fitted > 0)) return false;
  return loss.count * std::log(loss.of_mean.fitted / loss.of_fit.fitted) < kLeastGain ||
         loss.of_fit.raw > kClearlyWorse * loss.of_mean.raw;
}

// Of the rows that count, on any process.
Eigen::Vector2d range_of(const Sample& sample, const Vector& values, const Vector& influence) {
  constexpr double kFar = std::numeric_limits<double>::max();
  const RowList rows = rows_with_weight(sample.weights().cwiseProduct(influence));
  return {sample.least(rows.empty() ? kFar : values(rows).minCoeff()),
          -sample.least(rows.empty() ? kFar : -values(rows).maxCoeff())};
}

// The sum of the fitted values over that of the targets: 1 for a classical fit with an intercept, and
// otherwise a measure of the bias that robustness left.
void describe_totals(const RegressionFit& fit, const Inputs& inputs, const Columns& y, Loss loss,
                     const Stages& stages, Diagnostics& diagnostics) {
  if (loss == Loss::quantile || y.cols() == 0) return;
  const bool is_least_squares = stages.is_classical() && loss == Loss::squared;
  if (is_least_squares && !stages.policy_settings.centred && !diagnostics.stages.n_blocks) return;
  const bool knows_means =
      std::ranges::all_of(fit.outputs, [](const OutputFit& each) { return each.mean.has_value(); });
  const Matrix fitted = knows_means ? Matrix() : fitted_predictors(fit, inputs);
  Vector ratios = Vector::Ones(y.cols());
  for (Index t = 0; t < y.cols() && !(is_least_squares && knows_means); ++t) {
    const double mean = knows_means ? fit.outputs[t].mean.value_or(0)
                                    : inputs.sample.mean(has_log_link(loss) ? means_of(fitted.col(t))
                                                                            : Vector(fitted.col(t)));
    ratios(t) = mean / inputs.sample.mean(y.col(t));
  }
  if (ratios.allFinite()) diagnostics.total_ratio.assign(ratios.begin(), ratios.end());
}

// Returns the expected loss of each output that has one.
PerTarget describe_held_out(RegressionFit& fit, const Inputs& inputs, Diagnostics& diagnostics) {
  const double optimism = inputs.learned ? inputs.learned->optimism : 1;
  constexpr double kLargest = std::numeric_limits<double>::max();
  PerTarget expected;
  for (Index t = 0; OutputFit & output : fit.outputs) {
    ++t;
    if (!output.held_out) continue;
    const HeldOutLoss& loss = *output.held_out;
    output.losses.error = (optimism * output.losses.error).cwiseMin(kLargest);
    expected.push_back(expected_loss(loss, inputs));
    if (!is_no_better(loss)) continue;
    diagnostics.warn(
        Warning::Kind::data,
        "on held-out rows the fit{} is no better than the mean: its squared error is {:.3g} times the "
        "mean's, so these columns may not predict it",
        fit.outputs.size() > 1 ? fmt::format(" of target {}", t) : "",
        optimism * loss.of_fit.raw / loss.of_mean.raw);
  }
  if (!expected.empty()) diagnostics.held_out_loss = expected;
  return expected;
}

}  // namespace

RegressionFit RegressionFit::of(const FeatureMap& features, std::vector<OutputFit> outputs) {
  Matrix coefficients(features.rank(), std::ssize(outputs));
  for (Index j = 0; OutputFit & output : outputs) {
    coefficients.col(j++) = std::exchange(output.solution.coefficients, {});
    if (output.path.bytes > largest_path_bytes()) output.path = path_too_large(output.path.bytes);
  }
  return {features.then(coefficients), std::move(outputs)};
}

std::vector<Strength> strengths_of(const std::vector<OutputFit>& outputs) {
  std::vector<Strength> all;
  all.reserve(outputs.size());
  for (const OutputFit& output : outputs) all.push_back(output.solution.strength);
  return all;
}

Matrix fitted_predictors(const RegressionFit& fit, const Inputs& inputs) {
  Matrix predictors = fit.map.apply(inputs.x);
  for (Index j = 0; const OutputFit& output : fit.outputs) {
    predictors.col(j++).array() += output.solution.intercept;
  }
  return predictors;
}

bool is_never_negative(const Sample& sample, const Vector& target) {
  return sample.everywhere((target.array() >= 0 || sample.weights().array() == 0).all());
}

bool has_rates(const Sample& sample, const Columns& y) {
  Matrix totals = sample.weights().transpose().lazyProduct(y);
  sample.sum(totals);
  return totals.minCoeff() > 0;
}

double observations_of(const RegressionFit& fit, const Sample& sample) {
  const auto& loss = fit.outputs.front().held_out;
  return loss && loss->count > 0 ? loss->count : static_cast<double>(sample.live_rows());
}

double expected_loss(const HeldOutLoss& loss, const Inputs& inputs) {
  return std::min((inputs.learned ? inputs.learned->optimism : 1) * loss.of_fit.raw,
                  std::numeric_limits<double>::max());
}

void limit_extrapolation(RegressionFit& fit, const Problem& problem) {
  constexpr double kFar = std::numeric_limits<double>::max();
  const Inputs& inputs = problem.inputs;
  const Loss loss = problem.options.loss;
  if (!inputs.traits.tabular) return;
  fit.reference_rows = reference_rows_of(inputs);
  const double reach = inputs.effects.has_trend() ? kReachOfTrend : 1;
  fit.bounds.resize(2, problem.y.cols());
  const Matrix predictors = has_log_link(loss) ? fitted_predictors(fit, inputs) : Matrix();
  for (Index j = 0; j < problem.y.cols(); ++j) {
    const Vector values = has_log_link(loss) ? means_of(predictors.col(j)) : Vector(problem.y.col(j));
    const Eigen::Vector2d range = range_of(inputs.sample, values, fit.outputs[j].influence);
    const double margin = reach * (kOvershoot * range(1) - kOvershoot * range(0));
    const double least = loss == Loss::quantile && range(0) >= 0 ? 0 : -kFar;
    if (has_log_link(loss)) {
      fit.bounds.col(j) << range(0) / (reach * kLargestExtrapolation),
          range(1) * reach * kLargestExtrapolation;
    } else {
      fit.bounds.col(j) << std::max(range(0) - margin, least), std::min(range(1) + margin, kFar);
    }
  }
}

RowMatrix reference_rows_of(const Inputs& inputs) {
  const Sample& sample = inputs.sample;
  const RowList drawn =
      sample.draw(std::max(kSearchedCells / inputs.x.cols(), kReferenceRows), Stream::pilot);
  return varied_rows(gather_dense(sample, inputs.x, drawn), kReferenceRows);
}

void pass_on_convergence(const Diagnostics& inner, std::string_view what, Diagnostics& diagnostics) {
  for (const auto& [warning, topic] : inner.warnings) {
    if (warning.kind != Warning::Kind::convergence) continue;
    diagnostics.warn(
        {{warning.kind, fmt::format("in learning {}, {}", what, warning.message)}, std::string(what)});
  }
}

// In order of rank. A cluster carries numbers, so each character travels as one.
void share_warnings(const Sample& sample, const std::vector<Remark>& own, std::string_view where,
                    Diagnostics& diagnostics) {
  std::string text;
  for (const auto& [warning, topic] : own) {
    text += fmt::format("{}\n{}\n{}, {}\n", static_cast<int>(warning.kind), topic, where, warning.message);
  }
  RowMatrix codes(std::ssize(text), 1);
  std::copy(text.begin(), text.end(), codes.data());
  codes = sample.stack(std::move(codes));
  std::istringstream lines(std::string(codes.data(), codes.data() + codes.size()));
  for (std::string kind, topic, message;
       std::getline(std::getline(std::getline(lines, kind), topic), message);) {
    diagnostics.warn({{static_cast<Warning::Kind>(std::stoi(kind)), message}, topic});
  }
}

// A mean of logarithms lies below the logarithm of the mean.
void restore_totals(RegressionFit& fit, const Problem& problem) {
  const Sample& sample = problem.inputs.sample;
  const Matrix predictors = fitted_predictors(fit, problem.inputs);
  for (Index t = 0; OutputFit & output : fit.outputs) {
    const auto total = [&](const Vector& rates) {
      return sample.mean((output.influence.array() > 0).select(rates, 0.0));
    };
    output.solution.intercept += std::log(total(problem.y.col(t)) / total(means_of(predictors.col(t))));
    ++t;
  }
}

Regressor::State state_of(RegressionFit fit, const Response& response) {
  const Index count = std::ssize(fit.outputs);
  Regressor::State state{.map = std::move(fit.map),
                         .intercept = Vector(count),
                         .regularization = Vector(count),
                         .paths = {},
                         .weights = Matrix(fit.outputs.front().influence.size(), count),
                         .report = {},
                         .solutions = {},
                         .bounds = std::move(fit.bounds),
                         .reference_rows = std::move(fit.reference_rows),
                         .errors = std::move(fit.errors),
                         .response = response,
                         .inner = std::move(fit.inner),
                         .between = std::move(fit.between),
                         .uncertainty = std::move(fit.uncertainty)};
  for (Index j = 0; OutputFit & output : fit.outputs) {
    state.intercept(j) = output.solution.intercept;
    state.regularization(j) = output.solution.strength.regularization;
    state.weights.col(j++) = output.influence;
    state.paths.push_back(std::move(output.losses));
    state.solutions.push_back(std::move(output.path));
  }
  check_result(state.map.mixing, "the fit");
  check_result(state.intercept, "the fit");
  return state;
}

Regressor conclude(RegressionFit fit, const Inputs& inputs, const Columns& y, const Response& response,
                   const Filter& filter, const Stages& stages, Diagnostics& diagnostics, Report earlier) {
  describe_filter(filter, strengths_of(fit.outputs), diagnostics.filter);
  const PerTarget held_out_loss = describe_held_out(fit, inputs, diagnostics);
  describe_totals(fit, inputs, y, response.loss, stages, diagnostics);
  Regressor::State state = state_of(std::move(fit), response);
  state.held_out_loss = Eigen::Map<const Vector>(held_out_loss.data(), std::ssize(held_out_loss));
  if (definition_of(filter).is_ridge) state.alpha = state.regularization * inputs.sample.total_weight();
  diagnostics.filter.alpha.assign(state.alpha.begin(), state.alpha.end());
  describe_rows(inputs.sample, stages, state.weights, diagnostics);
  if (inputs.is_linear_in_span) state.map = state.map.on_columns();
  state.report = render(diagnostics, std::move(earlier));
  return model_from<Regressor>(std::move(state));
}

}  // namespace gramian::detail
