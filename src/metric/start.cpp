#include "metric/start.hpp"

#include <algorithm>
#include <limits>

#include "core/context.hpp"
#include "core/quantile.hpp"
#include "metric/constants.hpp"

namespace gramian::detail {
namespace {

struct Trial {
  Lengths lengths;
  double log_noise;
  double deviance = std::numeric_limits<double>::infinity();
};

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

struct Ripple {
  double log_weight;
  double share;  // of the target's variance
};

// Structure along one column alone, beside its trend. Its length is the distance at which the covariance of
// rows that are close in that column has halved. Nothing if there is no such covariance.
std::optional<Ripple> ripple_along(const Vector& column, const Vector& y) {
  const RowList order = ascending_order(column);
  const Vector x = column(order);
  const Vector left = detrended(x, y(order));
  const Index n = x.size();
  const auto covariance = [&](Index lag) { return left.head(n - lag).dot(left.tail(n - lag)); };
  const double nearest = covariance(1);
  if (!(nearest > 4 * left.squaredNorm() / std::sqrt(static_cast<double>(n)))) return std::nullopt;
  Index lag = 2;
  while (2 * lag < n / 2 && covariance(lag) > nearest / 2) lag *= 2;
  const double distance = positive_median(x.tail(n - lag) - x.head(n - lag), Vector::Ones(n - lag));
  if (distance == 0) return std::nullopt;
  return Ripple{-2 * std::log(distance), nearest / (y.array() - y.mean()).square().sum()};
}

// Short structure in one column is invisible at any common length, if the other columns are idle.
std::vector<Lengths> ripple_lengths(const LearningRows& rows, const KernelFamily& family) {
  const Rows columns = family.columns();
  const Index count = std::min<Index>(rows.training, 5000);
  Vector own = Vector::Zero(columns.cols());
  Vector shares = own;
  parallel_for(own.size(), [&](Index j) {
    const auto ripple = ripple_along(columns.col(j).head(count), rows.clipped.col(0).head(count));
    if (!ripple || ripple->log_weight <= learning::kShortLogWeight) return;
    own(j) = ripple->log_weight + 2 - std::log(family.median_weight());
    shares(j) = ripple->share;
  });
  if (own.isZero(0)) return {};
  return {{-2, own, shares.maxCoeff()}, {-3.5, own, shares.maxCoeff()}};
}

// A robust scale may be that of a sensor at rest, whose far values are the signal.
std::vector<Lengths> standardising_lengths(const KernelFamily& family) {
  const Matrix columns = family.columns();
  if (columns.size() == 0) return {};
  const Eigen::ArrayXd variances =
      (columns.rowwise() - columns.colwise().mean()).cwiseAbs2().colwise().mean();
  if (!(variances.maxCoeff() > std::pow(learning::kAmbiguousScale, 2)) || !variances.allFinite()) return {};
  return {{0, -(2 * static_cast<double>(columns.cols()) * family.median_weight() * variances.max(1)).log()}};
}

}  // namespace

Start find_start(const LearningRows& rows, const KernelFamily& family, Random& random) {
  const Index sources = rows.noise_design.cols();
  const auto at = [&](const Trial& trial) {
    return Hyperparameters{
        family.at_lengths(trial.lengths),
        Vector::Constant(sources, trial.log_noise - std::log(static_cast<double>(sources)))};
  };
  if (rows.size() < learning::kFewestRows || rows.clipped.isZero(0)) return {at({{}, 0}), 0};

  // Each step halves the length. Neighbours lie n^(1/d) times closer than the median pair, but the columns
  // may not fill their dimensions.
  const double halvings =
      std::log2(static_cast<double>(rows.training)) / static_cast<double>(std::min<Index>(rows.x.cols(), 3));
  const std::vector<Lengths> ripples = ripple_lengths(rows, family);
  std::vector<Lengths> candidates = ripples;
  std::ranges::move(standardising_lengths(family), std::back_inserter(candidates));
  for (int step = -2; step < halvings; ++step) candidates.push_back({step * std::log(4.0)});
  std::vector<Trial> trials;
  for (const Lengths& lengths : candidates) {
    for (const double log_noise : {-3.0, -1.0, 1.0}) {
      trials.push_back({lengths, log_noise + std::log(lengths.share)});
    }
  }
  // Without noise, a block holds neighbourhoods. Rows that are close in one column alone seldom meet in those
  // of the usual lengths, so a ripple has a block of its own, on which all the trials are judged too.
  std::vector<Block> blocks{draw_block(rows, family, at({{}, -10}), rows.training, true, random)};
  if (!ripples.empty() && rows.training > block_rows(rows)) {
    blocks.push_back(draw_block(rows, family, at({ripples.back(), -10}), rows.training, false, random));
  }
  parallel_for(std::ssize(trials), [&](Index i) {
    const Hyperparameters trial = at(trials[i]);
    const double surprise = (trials[i].lengths.common - learning::kUsualLogWeight) / learning::kLengthPrior;
    trials[i].deviance = caution(rows, family, trial) * surprise * surprise;
    for (const Block& block : blocks) {
      trials[i].deviance += BlockFit(rows, family, block, trial, true).deviance();
    }
  });
  const Trial best = std::ranges::min(trials, {}, &Trial::deviance);
  return {at(best), best.lengths.common, best.lengths.share < 1};
}

}  // namespace gramian::detail
