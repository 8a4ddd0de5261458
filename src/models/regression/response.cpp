#include "models/regression/response.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/names.hpp"
#include "core/quantile.hpp"
#include "core/random.hpp"
#include "models/regression/intervals.hpp"

namespace gramian::detail {

namespace {

// A row without exposure has no weight.
FeatureOptions exposed_features(const RegressionOptions& options) {
  FeatureOptions features = feature_part(options);
  if (!options.exposure) return features;
  const Vector& exposure = *options.exposure;
  const Sample given(exposure.size(), options.sample_weight, 0, options.resources.cluster);
  if (given.mean(exposure) == 0) throw DataError("every exposure is 0; at least one must be positive");
  features.sample_weight = Vector((exposure.array() > 0).select(given.weights(), 0.0));
  return features;
}

}  // namespace

Response response_of(const RegressionOptions& options) {
  Response response{.loss = options.loss, .has_exposure = options.exposure.has_value()};
  if (has_log_link(options.loss)) {
    response.power = options.loss == Loss::poisson ? 1 : options.loss == Loss::gamma ? 2 : options.power;
  }
  if (options.loss == Loss::quantile) {
    response.quantiles = Eigen::Map<const Vector>(options.quantile.data(), std::ssize(options.quantile));
  }
  return response;
}

std::string exposure_fault(double exposure) { return exposure < 0 ? "an exposure cannot be negative" : ""; }

std::string target_fault(const Response& response, double target, double exposure) {
  if (exposure == 0) return target == 0 ? "" : "the row's exposure is 0, so its total must be 0 too";
  if (!has_log_link(response.loss) || target > 0) return "";
  if (response.power == 2) {
    return fmt::format(
        "under loss = {} it must be above 0; leave out such rows, or use tweedie with a power below 2",
        name_of(response.loss));
  }
  return target == 0 ? "" : fmt::format("under loss = {} it cannot be negative", name_of(response.loss));
}

void check_exposure(const Values& exposure, Index rows) {
  if (exposure.size() != rows) {
    throw DataError(fmt::format("exposure has {} values, but x has {} rows", exposure.size(), rows));
  }
  for (Index row = 0; row < rows; ++row) {
    const std::string fault =
        std::isfinite(exposure(row)) ? exposure_fault(exposure(row)) : "it must be a finite number";
    if (!fault.empty()) {
      throw DataError(fmt::format("exposure is {} at row {}; {}", exposure(row), row + 1, fault));
    }
  }
}

void check_response(const Columns& y, const RegressionOptions& options) {
  if (!options.exposure && !has_log_link(options.loss)) return;
  if (options.exposure) check_exposure(*options.exposure, y.rows());
  const Response response = response_of(options);
  const auto& weights = options.sample_weight;
  for (Index row = 0; row < y.rows(); ++row) {
    if (weights && row < weights->size() && (*weights)(row) == 0) continue;
    for (Index t = 0; t < y.cols(); ++t) {
      const std::string fault =
          target_fault(response, y(row, t), options.exposure ? (*options.exposure)(row) : 1);
      if (fault.empty()) continue;
      throw DataError(fmt::format("y is {} at row {}{}; {}", y(row, t), row + 1,
                                  y.cols() > 1 ? fmt::format(", column {}", t + 1) : "", fault));
    }
  }
}

Rates::Rates(const AnyRows& x, const Columns& totals, const RegressionOptions& options,
             Diagnostics& diagnostics)
    : inputs(prepare_inputs(x, exposed_features(options), diagnostics, plan_inputs(options))),
      totals_(totals) {
  if (options.intervals) check_rows_for_intervals(inputs.sample);
  const Response response = response_of(options);
  if (response.loss != Loss::squared) diagnostics.loss.name = name_of(response.loss);
  if (response.loss == Loss::tweedie) diagnostics.loss.power = response.power;
  diagnostics.loss.quantiles.assign(response.quantiles.begin(), response.quantiles.end());
  if (const Index each = response.outputs_per_target(); each > 1) {
    changed_ = Matrix::NullaryExpr(totals.rows(), each * totals.cols(),
                                   [&](Index i, Index j) { return totals(i, j / each); });
  }
  if (!options.exposure) return;
  // Over the mean one, so that the exposure's unit changes nothing.
  const Vector& exposure = *options.exposure;
  const double mean = inputs.sample.mean(exposure);
  diagnostics.loss.total_exposure = mean * inputs.sample.total_weight();
  observed_ = std::exchange(inputs.sample,
                            inputs.sample.reweighted(inputs.sample.weights().cwiseProduct(exposure / mean)));
  changed_ = totals.array().colwise() / (exposure.array() > 0).select(exposure, 1.0).array();
  check_result(changed_, "a total over its exposure");
}

std::vector<RowLoss> losses_of(const Response& response, Index outputs) {
  std::vector<RowLoss> losses;
  for (Index j = 0; j < outputs && response.loss != Loss::squared; ++j) {
    losses.push_back(has_log_link(response.loss)
                         ? RowLoss(Deviance{response.power})
                         : Pinball{response.quantiles(j % response.quantiles.size())});
  }
  return losses;
}

// The variance follows mu^power, so that of y^(1 - power / 2) is constant. A short exposure is made up to the
// mean one at the mean rate. Zeros would have no noise, and every claim would be gross beside them, so they
// are spread over the range below a typical claim, as far as they are common.
Matrix stabilised(const Inputs& inputs, Matrix rates, const RegressionOptions& options) {
  const Sample& sample = inputs.sample;
  const double exponent = 1 - response_of(options).power / 2;
  const bool has_exposure = options.exposure && options.exposure->size() == rates.rows();
  const Vector exposure = has_exposure ? *options.exposure : Vector::Ones(rates.rows());
  // The sample's weights hold the exposure already.
  const Eigen::ArrayXd observed =
      (exposure * sample.mean((exposure.array() > 0).select(exposure.cwiseInverse(), 0.0))).cwiseMin(1);
  Vector draws = Vector::Zero(rates.rows());
  for (auto position = static_cast<std::uint64_t>(sample.first_live_row()); const Index row : sample.live()) {
    draws(row) = Random(sample.seed(), position++).uniform();
  }
  for (auto target : rates.colwise()) {
    const Vector values = (sample.weights().array() > 0).select(target, 1.0);
    const Vector is_zero = (values.array() == 0).cast<double>();
    const double usual = (1 - sample.mean(is_zero)) *
                         positive_median(sample.on_pilot(values), sample.on_pilot(sample.weights()));
    const Eigen::ArrayXd full = observed * values.array() + (1 - observed) * usual;
    target = exponent > 0 ? Vector(full.pow(exponent)) : Vector(full.log());
    const double claim = median(sample.on_pilot(target),
                                sample.on_pilot(sample.weights().cwiseProduct(Vector(1 - is_zero.array()))));
    target += sample.mean(is_zero) * claim * is_zero.cwiseProduct(draws);
  }
  return rates;
}

Matrix predictions_from(Matrix predictors, const Response& response, const Matrix& bounds) {
  if (has_log_link(response.loss)) {
    predictors = predictors.array().exp().max(std::numeric_limits<double>::min());
  }
  if (bounds.size() > 0) {
    for (auto row : predictors.rowwise()) row = row.cwiseMax(bounds.row(0)).cwiseMin(bounds.row(1));
  }
  check_result(predictors, "a prediction");
  const Index count = response.quantiles.size();
  if (count < 2) return predictors;
  // Sorting never raises the quantiles' error: Chernozhukov, Fernandez-Val and Galichon's rearrangement.
  const RowList order = ascending_order(response.quantiles);
  std::vector<double> sorted(order.size());
  for (auto row : predictors.rowwise()) {
    for (Index first = 0; first < row.size(); first += count) {
      std::ranges::copy(row.segment(first, count), sorted.begin());
      std::ranges::sort(sorted);
      for (Index rank = 0; rank < count; ++rank) row(first + order[rank]) = sorted[rank];
    }
  }
  return predictors;
}

}  // namespace gramian::detail
