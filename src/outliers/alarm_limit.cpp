#include "outliers/alarm_limit.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantile.hpp"
#include "select/held_out_plan.hpp"

namespace gramian::detail {
namespace {

constexpr double kFewestBeyond = 3;  // rows beyond a limit, for their rank to set it within a third
constexpr double kMostTailRows = 30;
constexpr double kFewestDraws =
    40;  // a quarter of them are the tail, and fewer would leave its exponent unbounded
constexpr double kSlack = 1 + 1e-6;  // so that rounding cannot put a row that ties with the limit beyond it

}  // namespace

Vector observation_counts(const Vector& weights) { return weights / std::min(weights.maxCoeff(), 1.0); }

double share_of_draws(const Vector& scores, const Sample& sample) {
  const Index n = sample.rows();
  if (!sample.is_dependent() || n < 3) return 1;
  RowMatrix keys = RowMatrix::Zero(n, 2);
  if (sample.groups() != nullptr) keys.col(0) = GroupNumbers::of(sample)(*sample.groups());
  if (sample.times() != nullptr) keys.col(1) = *sample.times();
  const Vector ranks = (sample.ranks(scores) - sample.ranks(-scores))(lexicographic_order(keys));
  const double rho = std::max(ranks.head(n - 1).dot(ranks.tail(n - 1)) / (ranks.squaredNorm() + 1e-300), 0.0);
  return std::min(std::max((1 - rho) / (1 + rho), kFewestDraws / static_cast<double>(n)), 1.0);
}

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
