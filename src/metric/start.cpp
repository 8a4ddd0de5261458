#include "metric/start.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/context.hpp"
#include "core/quantile.hpp"
#include "kernel/bandwidth.hpp"
#include "kernel/evaluate.hpp"
#include "kernel/traits.hpp"
#include "metric/constants.hpp"

namespace gramian::detail {
namespace {

constexpr double kAbsent = -60;  // the logarithm of a term that is not there
// The ladder of weights starts at a sixteenth of the median distance's, and doubles the resolution at each
// rung.
constexpr double kLowestRung = -2;
constexpr double kMostRungs = 12;
constexpr double kLeastLogNoise = -11;
constexpr double kMostLogNoise = 5;
constexpr double kShortLogWeight =
    2;  // a third of a column's spread; the descent finds longer lengths itself

struct Trial {
  double log_weight;
  double log_noise;
  double deviance = std::numeric_limits<double>::infinity();
};

// The RBF kernel alone, or the given radial one, with these weights for the columns on their robust scales.
Hyperparameters single_term(const LearningRows& rows, const Vector& log_weights, double log_noise) {
  Hyperparameters at(rows);
  at.log_weights().setConstant(kAbsent);
  at.log_weights().col(0) = log_weights;
  at.log_noises().setConstant(log_noise - std::log(static_cast<double>(at.log_noises().size())));
  if (rows.radial) return at;
  at.log_variances().tail(kRadialTerms - 1).setConstant(kAbsent);
  at.bends().col(0).setOnes();
  for (Index j = 0; j < rows.warped_columns(); ++j) {
    at.log_weights()(j, 0) += 2 * std::log(rows.coding.warps[j].linear_unit / rows.robust_scales(j));
  }
  return at;
}

// For columns on their robust scales.
double median_log_weight(const LearningRows& rows) {
  if (rows.radial) return 0;
  const Index count = std::min(rows.size(), learning::block_rows(rows.size()));
  const RowMatrix scaled = rows.values.topRows(count) * rows.robust_scales.cwiseInverse().asDiagonal();
  const auto codes = static_cast<double>(rows.coding.categorical.size());
  if (scaled.cols() == 0) return -std::log(std::max(codes, 1.0));
  const Kernel rbf = with_median_gamma(Rbf{}, scaled, Vector::Ones(count));
  return -std::log(1 / leaf_of(rbf).parameters.at("gamma") + codes / 2);
}

class Scan {
 public:
  // `shape` is added to each trial's logarithmic weight.
  Scan(const LearningRows& rows, const Block& block, Vector shape)
      : rows_(rows), block_(block), shape_(std::move(shape)) {}

  [[nodiscard]] Hyperparameters at(const Trial& trial) const {
    return single_term(rows_, shape_.array() + trial.log_weight, trial.log_noise);
  }

  [[nodiscard]] Trial best_of(std::vector<Trial> trials) const {
    parallel_for(std::ssize(trials), [&](Index i) {
      const Hyperparameters parameters = at(trials[i]);
      trials[i].deviance = BlockFit(rows_, block_, parameters).deviance();
    });
    return std::ranges::min(trials, {}, &Trial::deviance);
  }

  // A compass search, in steps that halve.
  [[nodiscard]] Trial refined(Trial best) const {
    for (double step = 1; step > 0.3;) {
      std::vector<Trial> around;
      for (const double sign : {-1, 1}) {
        around.push_back({best.log_weight + sign * step, best.log_noise});
        around.push_back(
            {best.log_weight, std::clamp(best.log_noise + 1.5 * sign * step, kLeastLogNoise, kMostLogNoise)});
      }
      const Trial next = best_of(std::move(around));
      if (next.deviance < best.deviance - 1) {
        best = next;
      } else {
        step /= 2;
      }
    }
    return best;
  }

 private:
  const LearningRows& rows_;
  const Block& block_;
  Vector shape_;
};

// The logarithmic weight at which the target decorrelates along one column alone: from the distance at which
// the covariance of rows that are close in it has halved. Nothing if there is no such covariance.
std::optional<double> marginal_log_weight(const Vector& column, const Vector& y) {
  const RowList order = ascending_order(column);
  const Vector x = column(order);
  const Vector centred = y(order).array() - y.mean();
  const Index n = x.size();
  const auto covariance = [&](Index lag) {
    return centred.head(n - lag).dot(centred.tail(n - lag)) / centred.squaredNorm();
  };
  const double nearest = covariance(1);
  if (!(nearest > 4 / std::sqrt(static_cast<double>(n)))) return std::nullopt;
  Index lag = 2;
  while (2 * lag < n / 2 && covariance(lag) > nearest / 2) lag *= 2;
  const double distance = positive_median(x.tail(n - lag) - x.head(n - lag), Vector::Ones(n - lag));
  return distance > 0 ? std::optional(-2 * std::log(distance)) : std::nullopt;
}

// Short structure in one column is invisible at any common length, if the other columns are idle.
std::optional<Vector> marginal_shape(const LearningRows& rows, Index available, double median) {
  Vector shape = Vector::Constant(rows.inputs.cols(), median - 2);
  const Index numeric = rows.radial ? rows.inputs.cols() : rows.warped_columns();
  const Index count = std::min<Index>(available, 5000);
  double own = 0;  // a radial kernel's weight, which its gamma already holds
  if (rows.radial) {
    const Leaf leaf = leaves_of(*rows.radial).front();
    own = std::log(leaf.parameters.at("gamma")) / leaf.definition.median_heuristic.power;
  }
  parallel_for(numeric, [&](Index j) {
    const Vector column = rows.radial ? Vector(rows.inputs.col(j).head(count))
                                      : Vector(rows.values.col(j).head(count) / rows.robust_scales(j));
    const auto weight = marginal_log_weight(column, rows.y.col(0).head(count));
    if (weight && *weight > kShortLogWeight) shape(j) = *weight - own;
  });
  return shape.maxCoeff() > shape.minCoeff() ? std::optional(shape) : std::nullopt;
}

// The rougher terms start weaker, and the noise high, so that the descent explains the broad shape first.
Hyperparameters spread_over_terms(const LearningRows& rows, const Vector& log_weights, double log_noise) {
  Hyperparameters at(rows);
  at.log_weights().colwise() = log_weights;
  const auto sources = static_cast<double>(at.log_noises().size());
  at.log_noises().setConstant(std::max(log_noise, -4.5) - std::log(sources));
  if (rows.radial) return at;
  at.log_weights().col(1).array() += 1;  // Matern's kernel then falls as fast near 0
  at.log_weights().col(kRadialTerms).setConstant(-2 - std::log(static_cast<double>(rows.inputs.cols())));
  at.log_variances() << 0, -1, -2.5;
  return at;
}

}  // namespace

Start find_start(const LearningRows& rows, Index available, Random& random) {
  const Index columns = rows.inputs.cols();
  const double median = median_log_weight(rows);
  const Vector even = Vector::Constant(columns, median);
  const Hyperparameters usual = single_term(rows, even, 0);
  if (available < 10) return {usual, std::exp(median), usual};
  const Block block = draw_block(rows, usual, available, random);

  // Neighbours lie n^(1/d) times closer than the median pair, but the columns may not fill their dimensions.
  const double dimension = std::min(static_cast<double>(columns), 3.0);
  const double rungs = std::min(std::log2(static_cast<double>(available)) / dimension, kMostRungs);
  std::vector<Trial> ladder;
  for (double rung = kLowestRung; rung < rungs; ++rung) {
    for (const double log_noise : {-4.0, 0.0}) ladder.push_back({rung * std::log(4.0), log_noise});
  }
  const Scan common(rows, block, even);
  const Trial plain = common.refined(common.best_of(std::move(ladder)));
  Start start{common.at(plain), std::exp(median + plain.log_weight),
              spread_over_terms(rows, even.array() + plain.log_weight, plain.log_noise)};

  if (const auto shape = marginal_shape(rows, available, median)) {
    const Scan marginal(rows, block, *shape);
    const Trial best = marginal.best_of({{0, -3}, {0, 0}, {-1.5, -3}, {-1.5, 0}});
    if (best.deviance < plain.deviance) {
      start.learned = spread_over_terms(rows, shape->array() + best.log_weight, best.log_noise);
    }
  }
  return start;
}

}  // namespace gramian::detail
