#include "metric/ripples.hpp"

#include <algorithm>
#include <numeric>

#include "core/context.hpp"
#include "core/quantile.hpp"
#include "metric/constants.hpp"

namespace gramian::detail {
namespace {

// What a cubic in the column leaves of the target.
Vector detrended(const Vector& x, const Vector& y) {
  Matrix powers = Matrix::Ones(x.size(), 4);
  Vector left = y;
  for (Index k = 0; k < powers.cols(); ++k) {
    if (k > 0) powers.col(k) = powers.col(k - 1).cwiseProduct(x);
    for (Index before = 0; before < k; ++before) {
      powers.col(k) -= powers.col(before).dot(powers.col(k)) * powers.col(before);
    }
    powers.col(k).stableNormalize();
    left -= powers.col(k).dot(left) * powers.col(k);
  }
  return left;
}

// With the rows in the column's order, the mean of their covariances over L lags has a standard error of
// 1 / sqrt(n L) of their variance, if there is no structure. So a weak effect shows only over many lags.
std::optional<Ripple> ripple_along(const Rows& columns, Index j, const Vector& y) {
  using namespace learning;
  const Index n = y.size();
  const RowList order = ascending_order(Vector(columns.col(j).head(n)));
  const Vector x = columns.col(j)(order);
  const Vector left = detrended(x, y(order));
  Vector sums = left;
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  // Times n, and over the lags in (from, to].
  const auto covariance = [&](Index from, Index to) {
    return left.head(n - to).dot(sums.tail(n - to) - sums.segment(from, n - to)) /
           static_cast<double>(to - from);
  };
  const double error = left.squaredNorm() / std::sqrt(static_cast<double>(n));
  Index lags = 1;
  while (!(covariance(0, lags) > kRippleErrors * error / std::sqrt(static_cast<double>(lags)))) {
    if ((lags *= 2) > std::min(kMostRippleLags, n / 8)) return std::nullopt;
  }
  const double nearest = covariance(0, lags);
  Index lag = 2 * lags;
  while (2 * lag < n / 2 && covariance(lag / 2, lag) > nearest / 2) lag *= 2;
  const double distance = positive_median(x.tail(n - lag) - x.head(n - lag), Vector::Ones(n - lag));
  if (distance == 0 || -2 * std::log(distance) <= kShortLogWeight) return std::nullopt;
  const double steps = static_cast<double>((x.tail(n - 1).array() > x.head(n - 1).array()).count());
  return Ripple{j, -2 * std::log(distance), nearest / (y.array() - y.mean()).square().sum(),
                std::min(steps, static_cast<double>(n) / static_cast<double>(lag))};
}

}  // namespace

std::vector<Ripple> find_ripples(const LearningRows& rows, const Rows& columns) {
  const Index most =
      std::clamp<Index>(learning::kRippleCells / std::max<Index>(columns.cols(), 1), 5000, 40'000);
  const Vector y = rows.clipped.col(0).head(std::min(rows.training, most));
  std::vector<std::optional<Ripple>> found(y.size() < learning::kFewestRows ? 0 : columns.cols());
  parallel_for(std::ssize(found), [&](Index j) { found[j] = ripple_along(columns, j, y); });
  std::vector<Ripple> ripples;
  for (const auto& each : found) {
    if (each) ripples.push_back(*each);
  }
  std::ranges::stable_sort(ripples, std::greater(), &Ripple::share);
  return ripples;
}

}  // namespace gramian::detail
