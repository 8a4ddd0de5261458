// Method::automatic for regression: fit the bulk robustly, then pay back what the tail is owed.
#include <algorithm>
#include <cmath>

#include "regression/cleaning.hpp"

namespace gramian::detail {
namespace {

// From 0 below `low` to 1 above `high`, so that no choice jumps with the data.
struct Ramp {
  double low;
  double high;
  double operator()(double value) const { return std::clamp((value - low) / (high - low), 0.0, 1.0); }
};

constexpr int kBulkSteps = 10;       // symmetric noise needs 4; uneven skewed noise still gains at 10
constexpr double kLeastSlope = 0.5;  // a step multiplies an inlier's error by 1 - 1 / slope
// On this many rows a step is two passes that may recompute the kernel, and five come within 2% of ten.
constexpr double kManyRows = 100'000;
constexpr int kBulkStepsOnManyRows = 5;
// Variance gains. Light-tailed real data show 1.3, yet prefer the plain fit.
constexpr Ramp kWorthwhile{1.3, 2};
constexpr Ramp kRealTail{2, 3};   // z-scores; a symmetric tail rarely passes 2
constexpr Ramp kPlainWins{1, 2};  // z-scores on held-out loss; low, because the plain fit is the safe side
// Times sqrt(n): the largest rows, whose size does not shape the tail's fit.
constexpr double kUnshapedRows = 0.6;
// The deviance, 2 sigma squared, that a shaped tail must gain over a constant.
constexpr double kShapeEvidence = 4;

struct Width {
  double value = std::numeric_limits<double>::infinity();
  double slope = 1;  // the mean of psi'
  double variance;   // E psi^2 / slope^2
};

// Among widths from 32 median residuals down to 0.7, the one of least asymptotic variance.
Width best_width(const Observations& rows, const Vector& sizes, double unit) {
  const Eigen::ArrayXd shares = rows.sample.on_pilot(rows.shares).array();
  const Eigen::ArrayXd squares = (shares > 0).select(rows.sample.on_pilot(sizes).array().square(), 0.0);
  Width best{.variance = rows.mean(sizes.cwiseAbs2())};
  for (int step = 10; step >= -1; --step) {
    const double width = unit * std::pow(2, step / 2.0);
    const Eigen::ArrayXd pull = 1 / (1 + squares / (width * width));
    const double slope = (shares * pull * (2 * pull - 1)).sum() / shares.sum();
    if (!(slope >= kLeastSlope)) break;
    const double variance = (shares * pull.square() * squares).sum() / shares.sum() / (slope * slope);
    if (variance < best.variance) best = {width, slope, variance};
  }
  return best;
}

// No single observation may move the mean by more than one standard error of all the others.
double single_row_limit(const Observations& rows, const Vector& excess) {
  const Vector sizes = (rows.shares.array() > 0).select(excess.cwiseAbs(), 0.0);
  const double top = rows.sample.largest_size(sizes);
  const auto is_top = sizes.array() >= top * (1 - 1e-12);
  // How many observations are that large.
  const double tops = rows.mean(is_top.select(rows.held.cwiseInverse(), 0.0));
  const double others = rows.mean(is_top.select(0.0, sizes.cwiseAbs2()));
  return std::sqrt(others * rows.count + std::max(tops - 1, 0.0) * top * top);
}

struct Tail {
  Vector target;    // what to add to the bulk's target
  Vector held_out;  // and to its leave-one-out predictions
  double paid = 1;
};

// `excess` is what the bulk left out of y; it comes back clipped as it was counted. If most of y is tied,
// the tail is the whole signal, and `expected` keeps large but predictable values from being capped.
Tail fit_tail(const Smoother& smoother, const Observations& rows, Vector& excess, const Vector& expected,
              bool tied, const Smoothing& smoothing) {
  const double cap = rows.quantile((excess - expected).cwiseAbs(), 1 - kUnshapedRows / std::sqrt(rows.count));
  const Vector clipped = expected + (excess - expected).cwiseMax(-cap).cwiseMin(cap);
  const SmoothFit shape = smoother.fit(
      rows, clipped,
      tied ? smoothing : Smoothing{.least = smoothing.fixed.value_or(0), .head_start = kShapeEvidence});
  Tail tail;
  if (!tied) {
    const double limit = std::max(cap, single_row_limit(rows, excess));
    excess = excess.cwiseMax(-limit).cwiseMin(limit);
    // Three signs of a real tail: many rows on one side, a few huge ones on one side, or a shape.
    tail.paid = kRealTail(std::max({std::abs(rows.z_score(clipped)), std::abs(rows.z_score(excess)),
                                    std::sqrt(std::max(shape.evidence, 0.0))}));
  }
  // What the cap removed comes back through two numbers only: a stretch of the shape, and a shift.
  const double size = rows.mean(shape.fitted.cwiseAbs2());
  const double stretch =
      1 + (size > 0 ? std::max(0.0, rows.mean((excess - clipped).cwiseProduct(shape.fitted)) / size) : 0);
  const double shift = smoother.has_intercept() ? rows.mean(excess - stretch * clipped) : 0;
  tail.target = tail.paid * (stretch * (tied ? clipped : shape.fitted).array() + shift);
  tail.held_out = tail.paid * (stretch * shape.held_out(clipped).array() + shift);
  return tail;
}

}  // namespace

// Newton's method, with the Hessian taken as the mean of psi' times the plain one.
Bulk fit_bulk(const Smoother& smoother, const Observations& rows, const Vector& y, SmoothFit plain,
              const Smoothing& smoothing) {
  Bulk bulk{y, std::move(plain)};
  const int steps = rows.count > kManyRows ? kBulkStepsOnManyRows : kBulkSteps;
  for (int step = 0; step < steps; ++step) {
    Context::begin_stage("robust fit");
    // Held out and studentised, or the scale would implode when the fit is flexible.
    const Vector sizes =
        (y - bulk.fit.held_out(bulk.target)).cwiseAbs().cwiseProduct(bulk.fit.room.cwiseSqrt());
    const double unit = rows.quantile(sizes, 0.5);
    if (unit <= 1e-12 * std::sqrt(rows.mean(bulk.target.cwiseAbs2()))) break;  // an exact fit of most rows
    const Width width = best_width(rows, sizes, unit);
    bulk.gain = rows.mean(sizes.cwiseAbs2()) / width.variance;
    bulk.target = bulk.fit.fitted.array() + (y - bulk.fit.fitted).array() /
                                                ((1 + (sizes.array() / width.value).square()) * width.slope);
    const Vector before = std::move(bulk.fit.fitted);
    bulk.fit = smoother.fit(rows, bulk.target, smoothing);
    // A step far below the standard error of even a mean changes nothing that matters.
    if (rows.mean((bulk.fit.fitted - before).cwiseAbs2()) < 0.01 * width.variance / rows.count) break;
  }
  return bulk;
}

CleanTarget clean_for_mean(const Smoother& smoother, const Observations& rows, const Vector& y,
                           const Smoothing& smoothing) {
  const Index n = y.size();
  SmoothFit plain = smoother.fit(rows, y, smoothing);
  const Vector plain_held = plain.held_out(y);
  // Mostly equal targets, as claims are: that value is the bulk.
  const bool tied = rows.mean((y.array() == 0).cast<double>().matrix()) > 0.5 + 1e-9;
  const Vector expected = tied ? plain.fitted : Vector::Zero(n);
  const Bulk bulk = tied
                        ? Bulk{Vector::Zero(n), {Vector::Zero(n), Vector::Ones(n), 0, 0, 0}, kWorthwhile.high}
                        : fit_bulk(smoother, rows, y, std::move(plain), smoothing);
  if (bulk.gain <= kWorthwhile.low) return {y, Vector::Ones(n)};

  Vector excess = y - bulk.target;
  Tail tail = fit_tail(smoother, rows, excess, expected, tied, smoothing);
  tail.held_out += bulk.fit.held_out(bulk.target);
  // The difference of two held-out squared losses is only as heavy-tailed as y.
  const double plain_lead =
      rows.z_score((plain_held - tail.held_out).cwiseProduct(2 * y - plain_held - tail.held_out));
  const double robustness = kWorthwhile(bulk.gain) * (1 - kPlainWins(plain_lead));

  CleanTarget clean{
      robustness * (bulk.target + tail.target) + (1 - robustness) * y, {}, robustness, tail.paid};
  const auto residual = (y - bulk.fit.fitted).array();
  const auto forgone = robustness * (y - bulk.target - tail.paid * excess).array();
  clean.row_weights = (residual != 0).select((1 - forgone / residual).max(0).min(1), 1.0);
  return clean;
}

}  // namespace gramian::detail
