#include "models/response.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/names.hpp"
#include "core/quantile.hpp"

namespace gramian::detail {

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

void describe_response(const Response& response, Diagnostics& diagnostics) {
  if (response.loss != Loss::squared) diagnostics.loss.name = name_of(response.loss);
  if (response.loss == Loss::tweedie) diagnostics.loss.power = response.power;
  diagnostics.loss.quantiles.assign(response.quantiles.begin(), response.quantiles.end());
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

std::optional<Vector> exposed_weights(const RegressionOptions& options) {
  if (!options.exposure) return options.sample_weight;
  const Vector& exposure = *options.exposure;
  const Sample given(exposure.size(), options.sample_weight, 0, options.resources.cluster);
  if (given.mean(exposure) == 0) throw DataError("every exposure is 0; at least one must be positive");
  return (exposure.array() > 0).select(given.weights(), 0.0);
}

Sample weighed_by_exposure(const Sample& sample, const Vector& exposure, Diagnostics& diagnostics) {
  const double mean = sample.mean(exposure);
  diagnostics.loss.total_exposure = mean * sample.total_weight();
  return sample.reweighted(sample.weights().cwiseProduct(exposure / mean));
}

Matrix rates_of(const Columns& totals, const Vector& exposure) {
  Matrix rates = totals.array().colwise() / (exposure.array() > 0).select(exposure, 1.0).array();
  check_result(rates, "a total over its exposure");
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
