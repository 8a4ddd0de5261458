#include "gramian/theory/concentration.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "gramian/theory/rates.hpp"

namespace gramian::theory {
namespace {

using detail::check_option;

// The t at which `events` exp(-t) is the chance of failure.
double deviation_level(double confidence, double events) {
  detail::check_probability("confidence", confidence);
  return std::log(events / (1 - confidence));
}

}  // namespace

double bernstein_bound(Index n_rows, double bound, double deviation, double confidence) {
  detail::check_count("n_rows", n_rows);
  detail::check_not_negative("bound", bound);
  detail::check_not_negative("deviation", deviation);
  const auto n = static_cast<double>(n_rows);
  return 2 * deviation_level(confidence, 2) * (bound / n + deviation / std::sqrt(n));
}

Index effective_sample_size(Index n_rows, const std::function<double(Index lag)>& mixing, double bound,
                            double deviation) {
  detail::check_count("n_rows", n_rows);
  detail::check_not_negative("bound", bound);
  detail::check_not_negative("deviation", deviation);
  check_option(static_cast<bool>(mixing), "mixing", "empty", "it needs a function");
  // The sizes that share a lag are tried together, which takes at most 2 sqrt(n) calls.
  for (Index size = n_rows; size >= 1;) {
    const Index lag = n_rows / size;
    const Index next = n_rows / (lag + 1);
    const double dependence = mixing(lag);
    check_option(dependence >= 0, fmt::format("mixing({})", lag), dependence, "must be 0 or more");
    const double most =
        dependence > 0 ? std::max(bound / dependence, std::pow(deviation / dependence, 2)) : kUnlimited;
    if (most >= static_cast<double>(size)) return size;
    if (static_cast<Index>(most) > next) return static_cast<Index>(most);
    size = next;
  }
  return 0;
}

WhitenedDeviations caponnetto_de_vito_bounds(Index n_rows, const Values& eigenvalues, double regularization,
                                             double noise, double target_bound, double confidence) {
  detail::check_count("n_rows", n_rows);
  detail::check_positive("regularization", regularization);
  detail::check_not_negative("noise", noise);
  detail::check_not_negative("target_bound", target_bound);
  const auto n = static_cast<double>(n_rows);
  const double spread = std::sqrt(effective_dimension(eigenvalues, regularization) / n);
  if (eigenvalues.sum() > 1 + 1e-9) {
    throw DataError(fmt::format("the eigenvalues add up to {:.6g}, but the bounds assume |X| <= 1; rescale X",
                                eigenvalues.sum()));
  }
  const double range = 2 / (n * std::sqrt(regularization));
  const double factor = 2 * deviation_level(confidence, 12);
  return {factor * (noise * spread + target_bound * range), factor * (spread + range)};
}

}  // namespace gramian::theory
