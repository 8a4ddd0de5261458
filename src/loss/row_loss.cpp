#include "loss/row_loss.hpp"

#include <cmath>

namespace gramian::detail {
namespace {

constexpr double kLargestPredictor = 200;

// mu^exponent
Eigen::ArrayXd mean_to_the(double exponent, const Vector& predictor) {
  return (exponent * predictor.array().max(-kLargestPredictor).min(kLargestPredictor)).exp();
}

// (exp(a u) - 1) / a, which is u at a = 0. So one formula serves Poisson's law and the gamma law too.
double box_cox(double a, double u) { return a == 0 ? u : std::expm1(a * u) / a; }

double half_deviance(double power, double y, double predictor) {
  if (y == 0) return std::exp((2 - power) * predictor) / (2 - power);
  const double log_y = std::log(y);
  const double u = predictor - log_y;
  return std::exp((2 - power) * log_y) * (box_cox(2 - power, u) - box_cox(1 - power, u));
}

}  // namespace

Vector means_of(const Vector& predictor) { return mean_to_the(1, predictor); }

Vector loss_values(const RowLoss& loss, const Vector& y, const Vector& predictor) {
  if (const auto* pinball = std::get_if<Pinball>(&loss)) {
    const Eigen::ArrayXd r = y - predictor;
    return (pinball->level - 0.5) * r + (r.square() + pinball->width * pinball->width).sqrt() / 2;
  }
  const double power = std::get<Deviance>(loss).power;
  return y.binaryExpr(predictor.cwiseMax(-kLargestPredictor).cwiseMin(kLargestPredictor),
                      [&](double value, double eta) { return half_deviance(power, value, eta); });
}

Slopes loss_slopes(const RowLoss& loss, const Vector& y, const Vector& predictor) {
  if (const auto* pinball = std::get_if<Pinball>(&loss)) {
    const double square = pinball->width * pinball->width;
    const Eigen::ArrayXd r = y - predictor;
    const Eigen::ArrayXd length = (r.square() + square).sqrt();
    return {0.5 - pinball->level - r / (2 * length), square / (2 * length.cube())};
  }
  const double power = std::get<Deviance>(loss).power;
  const Eigen::ArrayXd expected = mean_to_the(2 - power, predictor);
  const Eigen::ArrayXd observed = y.array() * mean_to_the(1 - power, predictor);
  return {expected - observed, (2 - power) * expected + (power - 1) * observed};
}

Vector pearson_squares(const Deviance& loss, const Vector& y, const Vector& predictor) {
  return (y - means_of(predictor)).array().square() * mean_to_the(-loss.power, predictor);
}

}  // namespace gramian::detail
