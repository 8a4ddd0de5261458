#include "metric/start.hpp"

#include <algorithm>
#include <limits>

#include "core/context.hpp"
#include "metric/constants.hpp"
#include "metric/ripples.hpp"

namespace gramian::detail {
namespace {

struct Trial {
  Lengths lengths;
  double log_noise;
  double deviance = std::numeric_limits<double>::infinity();
};

// Short structure in one column is invisible at any common length, if the other columns are idle.
std::vector<Lengths> ripple_lengths(const LearningRows& rows, const KernelFamily& family) {
  const std::vector<Ripple> ripples = family.ripples(rows);
  if (ripples.empty()) return {};
  Vector own = Vector::Zero(family.columns().cols());
  for (const Ripple& each : ripples) {
    own(each.column) = each.log_weight + 2 - std::log(family.median_weight());
  }
  return {{-2, own, ripples.front().share}, {-3.5, own, ripples.front().share}};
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
