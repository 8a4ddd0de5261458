#include "gramian/theory/rates.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/checks.hpp"
#include "theory/power_law.hpp"

namespace gramian::theory {
namespace {

using detail::check_option;

// An eigensolver's values are noise below this share of the largest, and may be negative down to it.
constexpr double kEigenvalueNoise = 1e-12;

void check_spectrum(const Values& eigenvalues) {
  if (eigenvalues.size() == 0) throw DataError("there are no eigenvalues");
  detail::check_finite_columns(eigenvalues, "eigenvalues");
  Index least = 0;
  if (eigenvalues.minCoeff(&least) < -kEigenvalueNoise * eigenvalues.maxCoeff()) {
    throw DataError(
        fmt::format("eigenvalue {} is {}; they must be 0 or more", least + 1, eigenvalues(least)));
  }
}

void check_exponents(const Regularity& regularity) {
  check_option(regularity.smoothness > 0, "smoothness", regularity.smoothness, "must be positive");
  check_option(regularity.decay > 0 && regularity.decay <= 1, "decay", regularity.decay,
               "must be above 0 and at most 1");
}

// log(R^2 n / sigma^2)
double log_signal(Index n_rows, const Regularity& regularity) {
  detail::check_count("n_rows", n_rows);
  check_exponents(regularity);
  detail::check_positive("radius", regularity.radius);
  detail::check_positive("noise", regularity.noise);
  return std::log(static_cast<double>(n_rows)) + 2 * std::log(regularity.radius / regularity.noise);
}

}  // namespace

double effective_dimension(const Values& eigenvalues, double regularization) {
  check_spectrum(eigenvalues);
  detail::check_not_negative("regularization", regularization);
  double sum = 0;
  for (const double value : eigenvalues) sum += value > 0 ? value / (value + regularization) : 0;
  return sum;
}

Decay fit_decay(const Values& eigenvalues, std::optional<Index> count) {
  check_spectrum(eigenvalues);
  Vector sorted = eigenvalues;
  std::sort(sorted.begin(), sorted.end(), std::greater<>());
  const Index positive = (sorted.array() > 0).count();
  if (positive < 2) throw DataError("a decay needs at least 2 positive eigenvalues");
  const Index used =
      count.value_or(std::max<Index>((sorted.array() > kEigenvalueNoise * sorted(0)).count() / 2, 2));
  check_option(used >= 2 && used <= positive, "count", used,
               fmt::format("must be between 2 and the {} positive eigenvalues", positive));
  if (sorted(0) == sorted(used - 1)) {
    throw DataError(fmt::format("the {} largest eigenvalues are equal, so they do not decay", used));
  }
  const Vector ranks = Vector::LinSpaced(used, 1, static_cast<double>(used));
  const detail::PowerLaw law = detail::fit_power_law(ranks, sorted.head(used), ranks.cwiseInverse());
  return {-1 / law.exponent, law.scale};
}

double a_priori_regularization(Index n_rows, const Regularity& regularity) {
  detail::check_positive("smoothness", regularity.smoothness);
  return std::exp(-log_signal(n_rows, regularity) / (2 * regularity.smoothness + 1 + regularity.decay));
}

double predicted_slope(const Regularity& regularity, Norm norm, double qualification) {
  check_exponents(regularity);
  const double theta = norm == Norm::prediction ? 0.5 : 0;
  check_option(qualification >= theta && qualification > 0, "qualification", qualification,
               "must be positive, and at least 0.5 for the prediction error");
  const double r = std::min(regularity.smoothness, qualification - theta);
  return std::isinf(r) ? -1 : -2 * (r + theta) / (2 * r + 1 + regularity.decay);
}

double predicted_error(Index n_rows, const Regularity& regularity, Norm norm, double qualification) {
  return regularity.radius * regularity.radius *
         std::exp(predicted_slope(regularity, norm, qualification) * log_signal(n_rows, regularity));
}

double block_exponent(const Regularity& regularity) {
  check_exponents(regularity);
  return 2 * std::min(regularity.smoothness, 1.0) / (2 * regularity.smoothness + 1 + regularity.decay);
}

Index max_blocks(Index n_rows, const Regularity& regularity) {
  detail::check_count("n_rows", n_rows);
  return static_cast<Index>(std::pow(static_cast<double>(n_rows), block_exponent(regularity)) * (1 + 1e-12));
}

}  // namespace gramian::theory
