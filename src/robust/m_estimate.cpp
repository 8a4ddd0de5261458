// Newton's method on sum psi(y - f) z = lambda beta, with the Hessian taken as the mean of psi' times that of
// least squares. A step is then the least-squares fit to f + psi(y - f) / E psi', and needs no new
// decomposition. The width c is chosen afresh at each step, to minimise E psi^2 / (E psi')^2.
#include <cmath>
#include <limits>

#include "robust/constants.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {

Width width_at(double width, const Vector& squares, const Vector& weights) {
  const auto shares = weights.array();
  const Eigen::ArrayXd pull = 1 / (1 + squares.array() / (width * width));
  const double slope = (shares * pull * (2 * pull - 1)).sum() / shares.sum();
  return {width, slope, (shares * pull.square() * squares.array()).sum() / shares.sum() / (slope * slope)};
}

// Candidates are half an octave apart, and narrow until the slope is too low.
Width best_width(const Vector& sizes, const Vector& weights, double unit, double mean_square) {
  using namespace m_estimation;
  const Vector squares = (weights.array() > 0).select(sizes.cwiseAbs2(), 0.0);
  Width best{std::numeric_limits<double>::infinity(), 1, mean_square};
  for (int step = 0;; ++step) {
    const Width next = width_at(unit * kWidest * std::exp2(-step / 2.0), squares, weights);
    if (!(next.slope >= kLeastSlope)) break;
    if (next.variance < best.variance) best = next;
  }
  return best;
}

MEstimate m_estimate(const Smoother& smoother, const Observations& rows, const Vector& y, MEstimate estimate,
                     const Smoothing& smoothing) {
  using namespace m_estimation;
  SmoothFit& fit = estimate.fit;
  for (int step = 0; step < (rows.count > kManyRows ? kStepsOnManyRows : kSteps); ++step) {
    Context::begin_stage("robust fit");
    // Held out and studentised, or the scale would implode when the fit is flexible.
    const Vector sizes =
        (y - fit.held_out(estimate.target)).cwiseAbs().cwiseProduct(fit.one_minus_leverage.cwiseSqrt());
    const double unit = rows.quantile(sizes, 0.5);
    if (unit <= 1e-12 * std::sqrt(rows.mean(estimate.target.cwiseAbs2()))) {
      break;  // an exact fit of most rows
    }
    const double mean_square = rows.mean(sizes.cwiseAbs2());
    const Width width =
        best_width(rows.sample.on_pilot(sizes), rows.sample.on_pilot(rows.shares), unit, mean_square);
    estimate.gain = mean_square / width.variance;
    estimate.target = fit.fitted + (y - fit.fitted).cwiseProduct(width.kept(sizes));
    const Vector before = std::move(fit.fitted);
    fit = smoother.fit(rows, estimate.target, smoothing);
    if (rows.mean((fit.fitted - before).cwiseAbs2()) < kSettled * width.variance / rows.count) break;
  }
  return estimate;
}

}  // namespace gramian::detail
