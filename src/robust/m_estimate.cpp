// Newton's method on sum psi(y - f) z = lambda beta, with the Hessian taken as the mean of psi' times that of
// least squares. A step is then the least-squares fit to f + psi(y - f) / E psi', and needs no new
// decomposition. The width c is chosen afresh at each step, to minimise E psi^2 / (E psi')^2.
#include <cmath>
#include <limits>

#include "robust/constants.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

struct Width {
  double value = std::numeric_limits<double>::infinity();
  double slope = 1;  // E psi'
  double variance;   // E psi^2 / slope^2
};

// `unit` is the median of the sizes. Candidates are half an octave apart, and narrow until the slope is too
// low.
Width best_width(const Observations& rows, const Vector& sizes, double unit) {
  using namespace m_estimation;
  const Eigen::ArrayXd shares = rows.sample.on_pilot(rows.shares).array();
  const Eigen::ArrayXd squares = (shares > 0).select(rows.sample.on_pilot(sizes).array().square(), 0.0);
  Width best{.variance = rows.mean(sizes.cwiseAbs2())};
  for (int step = 0;; ++step) {
    const double width = unit * kWidest * std::exp2(-step / 2.0);
    const Eigen::ArrayXd pull = 1 / (1 + squares / (width * width));
    const double slope = (shares * pull * (2 * pull - 1)).sum() / shares.sum();
    if (!(slope >= kLeastSlope)) break;
    const double variance = (shares * pull.square() * squares).sum() / shares.sum() / (slope * slope);
    if (variance < best.variance) best = {width, slope, variance};
  }
  return best;
}

}  // namespace

MEstimate m_estimate(const Smoother& smoother, const Observations& rows, const Vector& y, SmoothFit plain,
                     const Smoothing& smoothing) {
  using namespace m_estimation;
  MEstimate estimate{y, std::move(plain)};
  SmoothFit& fit = estimate.fit;
  for (int step = 0; step < (rows.count > kManyRows ? kStepsOnManyRows : kSteps); ++step) {
    Context::begin_stage("robust fit");
    // Held out and studentised, or the scale would implode when the fit is flexible.
    const Vector sizes =
        (y - fit.held_out(estimate.target)).cwiseAbs().cwiseProduct(fit.one_minus_leverage.cwiseSqrt());
    const double unit = rows.quantile(sizes, 0.5);
    if (unit <= 1e-12 * std::sqrt(rows.mean(estimate.target.cwiseAbs2())))
      break;  // an exact fit of most rows
    const Width width = best_width(rows, sizes, unit);
    estimate.gain = rows.mean(sizes.cwiseAbs2()) / width.variance;
    estimate.target = fit.fitted.array() +
                      (y - fit.fitted).array() / ((1 + (sizes.array() / width.value).square()) * width.slope);
    const Vector before = std::move(fit.fitted);
    fit = smoother.fit(rows, estimate.target, smoothing);
    if (rows.mean((fit.fitted - before).cwiseAbs2()) < kSettled * width.variance / rows.count) break;
  }
  return estimate;
}

}  // namespace gramian::detail
