// Contamination in regression: start from rows that are surely sound, then fit, reject and readmit.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/quantile.hpp"
#include "gram/centre.hpp"
#include "regression/cleaning.hpp"

namespace gramian::detail {
namespace {

constexpr double kStartGap = 2.5;  // eager, since sound rows come back
constexpr double kRejectGap = 4;   // a Gaussian passes it once in 16,000 rows; 3.5 costs clean skewed data 5%
constexpr double kMostInflation =
    9;  // leverage excuses a residual threefold at most, or far rows would excuse themselves

// Going up the sorted sizes, keeps all before the first that exceeds `gap` times their root mean square,
// and drops at most `share`. A clean skewed tail raises that mean as it goes, and so mostly survives.
Vector before_gap(const Sample& sample, const Vector& sizes, double share, double gap) {
  const Vector pilot = sample.on_pilot(sizes);
  const Vector weights = sample.on_pilot(sample.weights());
  RowList order(static_cast<std::size_t>(pilot.size()));
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return pilot(a) < pilot(b); });
  const double enough = (1 - share) * weights.sum();
  double below = 0;
  double energy = 0;
  for (std::size_t i = 0; i + 1 < order.size(); ++i) {
    const double size = pilot(order[i]);
    below += weights(order[i]);
    energy += weights(order[i]) * size * size;
    const double limit =
        std::max({size, gap * std::sqrt(energy / below), 1e-9});  // the targets are of order 1
    if (below >= enough && pilot(order[i + 1]) > limit) return (sizes.array() <= limit).cast<double>();
  }
  // A larger sample may hold gross rows too rare for the pilot.
  return (sizes.array() <= std::max(gap * pilot.maxCoeff(), 1e-9)).cast<double>();
}

// With every coordinate on the scale of its median deviation; with ties, of the highest that outliers cannot
// reach.
Vector scaled_distances(const Coordinates& z, double share) {
  const Subsample pilot(z, z.sample().weights(), 5000);
  Vector middle(z.rank());
  Vector per_spread(z.rank());
  parallel_for(z.rank(), [&](Index j) {
    middle(j) = median(pilot.z.col(j), pilot.weights);
    const Vector offsets = (pilot.z.col(j).array() - middle(j)).abs();
    double spread = median(offsets, pilot.weights);
    if (spread == 0) spread = quantile(offsets, pilot.weights, 1 - share);
    per_spread(j) = spread > 1e-300 ? 1 / spread : 0;
  });
  Vector squares = Vector::Zero(z.sample().rows());
  z.for_each_block([&](Range r, const Columns& block) {
    for (Index j = 0; j < block.cols(); ++j) {
      squares.segment(r.begin, r.size).array() +=
          ((block.col(j).array() - middle(j)).abs() * per_spread(j)).min(1e100).square();
    }
  });
  return squares;
}

}  // namespace

Vector find_inliers(const Coordinates& z, const Vector& y, const Vector& held, double contamination,
                    bool intercept, const Smoothing& smoothing) {
  const Sample& sample = z.sample();
  const Observations all(sample, sample.weights(), held);
  // The share met in a sample is binomial: allow three standard deviations, but keep a clear majority.
  const double share =
      std::min(contamination + 3 * std::sqrt(contamination * (1 - contamination) / all.count), 0.4);
  // The farthest rows in x are always left out at first, since a cluster would mask any test for them.
  const Vector distances = scaled_distances(z, share);
  Vector kept = before_gap(sample, (y.array() - all.quantile(y, 0.5)).abs(), share, kStartGap);
  kept.array() *= (distances.array() <= all.quantile(distances, 1 - share)).cast<double>();

  // The first round is eager too. Gross rows that the start let in blur its fit, and would close a wide gap.
  for (const double gap : {kStartGap, kRejectGap}) {
    const Vector weights = sample.weights().cwiseProduct(kept);
    const Observations rows(sample, weights, held);
    const Smoother smoother(z, weights, intercept);
    const Bulk bulk = fit_bulk(smoother, rows, y, smoother.fit(rows, y, smoothing), smoothing);
    // The variance of a held-out residual over that of the noise.
    const Vector outside = 1 + smoother.reach(bulk.fit.regularization).array() / rows.count;
    const Vector inflation =
        (kept.array() > 0).select(bulk.fit.room.cwiseInverse(), outside).cwiseMin(kMostInflation);
    kept = before_gap(sample,
                      (y - bulk.fit.held_out(bulk.target)).cwiseAbs().cwiseQuotient(inflation.cwiseSqrt()),
                      share, gap);
  }
  return kept;
}

}  // namespace gramian::detail
