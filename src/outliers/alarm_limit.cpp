#include "outliers/alarm_limit.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantile.hpp"

namespace gramian::detail {
namespace {

constexpr double kFewestBeyond = 3;  // rows beyond a limit, for their rank to set it within a third
constexpr double kMostTailRows = 30;
constexpr double kSlack = 1 + 1e-6;  // so that rounding cannot put a row that ties with the limit beyond it

}  // namespace

Vector observation_counts(const Vector& weights) { return weights / std::min(weights.maxCoeff(), 1.0); }

double alarm_limit(const Vector& scores, const Vector& counts, double chance) {
  const double n = counts.sum();
  const auto largest = [&](double rank) {
    return quantile(scores, counts, std::max(1 - (rank - 0.5) / n, 1e-9));
  };
  const double beyond = (n + 1) * chance;
  const double tail = std::floor(std::clamp(n / 4, std::min(n - 1, 2.0), kMostTailRows));
  if (beyond >= std::min(kFewestBeyond, tail + 1)) return kSlack * largest(std::floor(beyond));
  const double top = (counts.array() > 0).select(scores, 0.0).maxCoeff();
  if (tail < 1 || top == 0) return kSlack * top;
  const double start = std::max(largest(tail + 1), 1e-6 * top);
  const double excess =
      (counts.array() > 0).select(counts.array() * (scores / start).array().max(1).log(), 0.0).sum();
  return kSlack * start * std::exp(std::min(excess * (std::pow((tail + 1) / beyond, 1 / tail) - 1), 100.0));
}

}  // namespace gramian::detail
