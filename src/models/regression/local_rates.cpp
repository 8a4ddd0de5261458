// A log link, where no low rank holds the rates. Fisher's scoring turns it into least squares, which the
// usual stages then solve on all the rows: each step fits eta + (y - mu) / mu, with weights mu^(2 - power).
#include "models/regression/large.hpp"
#include "models/regression/response.hpp"

namespace gramian::detail {
namespace {

constexpr int kMostScoringSteps = 12;
constexpr double kLongestScoringStep = 1;  // in the logarithm; from below, a full one overshoots
// Of the mean square of a step's change, over that of the working residuals. The next would be about its
// square.
constexpr double kSettledScoring = 0.02;

}  // namespace

RegressionFit fit_local_rates(const Problem& problem, const std::vector<Strength>& given, RegressionFit start,
                              Diagnostics& diagnostics) {
  const auto& [inputs, y, options, plan] = problem;
  const double power = response_of(options).power;
  const Vector influence = start.outputs.front().influence;
  const Sample sample = inputs.sample.reweighted(inputs.sample.weights().cwiseProduct(influence));
  const Eigen::ArrayXd rates = (sample.weights().array() > 0).select(y.col(0), 0.0);
  const double mean = sample.mean(rates.matrix());
  RegressionOptions of_step = options;
  of_step.loss = Loss::squared;
  of_step.method = Method::empirical;
  of_step.row_policy = "none";
  of_step.contamination.reset();
  of_step.exposure.reset();

  Eigen::ArrayXd predictor = fitted_predictors(start, inputs);
  RegressionFit fit = std::move(start);
  std::vector<Strength> strengths = strengths_of(fit.outputs);
  double to_step = 1;  // from lambda to that of a step, whose weights have another total
  bool is_settled = false;
  Diagnostics of_fit;
  for (int step = 0; step < kMostScoringSteps && !is_settled; ++step) {
    const Eigen::ArrayXd means = means_of(predictor.matrix());
    Inputs weighted = inputs;
    weighted.sample = sample.reweighted(sample.weights().array() * (means / mean).pow(2 - power));
    to_step = sample.total_weight() / weighted.sample.total_weight();
    weighted.learned.value().regularization = to_step * strengths.front().regularization;
    const Eigen::ArrayXd residuals = rates / means - 1;
    const Matrix working = (predictor + residuals).matrix();
    if (given.empty()) strengths.clear();  // and chosen anew, from the last one on
    for (Strength& each : strengths) each.regularization *= to_step;
    of_fit = {};
    fit = fit_least_squares({weighted, working, of_step},
                            plan_large(of_step, facts_of(weighted, 1), strengths), strengths, of_fit);
    strengths = strengths_of(fit.outputs);
    strengths.front().regularization /= to_step;

    const Eigen::ArrayXd change = fitted_predictors(fit, inputs).array() - predictor;
    const double ratio =
        weighted.sample.mean(change.square().matrix()) / weighted.sample.mean(residuals.square().matrix());
    const Vector rises = (sample.weights().array() > 0).select(change.max(0), 0.0);
    is_settled = !(ratio > kSettledScoring) && !(sample.largest_size(rises) > kLongestScoringStep);
    predictor += change.min(kLongestScoringStep);
  }
  if (!is_settled) {
    diagnostics.warn(Warning::Kind::convergence, "Fisher's scoring did not converge; raise regularization");
  }

  OutputFit& output = fit.outputs.front();
  // The working residuals are Pearson's, of the rates over their mean.
  if (output.held_out && !diagnostics.loss.dispersion.empty()) {
    const double exposure = diagnostics.loss.total_exposure.value_or(sample.total_weight());
    diagnostics.loss.dispersion = {output.held_out->of_fit.raw / to_step * std::pow(mean, 2 - power) *
                                   exposure / static_cast<double>(sample.live_rows())};
  }
  output = {
      .solution = {{}, output.solution.intercept, strengths.front()},
      .influence = influence,
      .path = {.missing = "its rates were fitted by scoring on all the rows; fit again at each lambda"}};
  if (options.fit_intercept) restore_totals(fit, problem);
  for (Remark& remark : of_fit.warnings) diagnostics.warn(std::move(remark));
  diagnostics.projection = of_fit.projection;
  diagnostics.filter.solver = "Fisher's scoring";
  if (given.empty()) diagnostics.filter.selection = of_fit.filter.selection;
  diagnostics.loss.degrees_of_freedom.clear();
  return fit;
}

}  // namespace gramian::detail
