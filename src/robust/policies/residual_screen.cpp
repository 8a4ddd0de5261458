// Contamination in regression: start from rows that are surely sound, then fit, reject and readmit. A row is
// rejected if its studentised held-out residual lies beyond a gap: over `gap` times the root mean square of
// all the smaller ones.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/quantile.hpp"
#include "features/subsample.hpp"
#include "robust/constants.hpp"
#include "robust/row_policy.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

// Going up the sorted sizes, keeps all before the first that exceeds `gap` times their root mean square,
// and drops at most `share`. A clean skewed tail raises that mean as it goes, and so mostly survives.
//
// A group that stands apart but is too large to be errors is real. It stays whole, since a fit bends
// wildly to reach a few survivors; past it, and if `at_jumps` is set, a cut needs sizes that double.
Vector before_gap(const Sample& sample, const Vector& sizes, double share, double gap,
                  bool at_jumps = false) {
  const Vector pilot = sample.on_pilot(sizes);
  const Vector weights = sample.on_pilot(sample.weights());
  const RowList order = ascending_order(pilot);
  const double total = weights.sum();
  double below = 0;
  double energy = 0;
  for (std::size_t i = 0; i + 1 < order.size(); ++i) {
    const double size = pilot(order[i]);
    const double next = pilot(order[i + 1]);
    below += weights(order[i]);
    energy += weights(order[i]) * size * size;
    // The targets are of order 1.
    const double limit = std::max({size, gap * std::sqrt(energy / below), 1e-9});
    if (next <= limit || below < total / 2) continue;
    const bool jumps = next > residual_screen::kJump * size;
    if (below >= (1 - share) * total && (jumps || !at_jumps)) return (sizes.array() <= limit).cast<double>();
    at_jumps = at_jumps || (jumps && size > 1e-9);
  }
  // A larger sample may hold gross rows too rare for the pilot.
  return (sizes.array() <= std::max(gap * pilot.maxCoeff(), 1e-9)).cast<double>();
}

// A cluster of errors need not lie beyond a gap. The sound sizes are given an exponential tail through their
// median and ninth decile. The cut is the size from which on the rows most exceed what that tail can account
// for.
double surplus_cut(const Vector& sizes, const Vector& shares, double count, double contamination,
                   double largest_share) {
  using namespace residual_screen;
  const RowList order = ascending_order(-sizes);
  const double total = shares.sum();
  double cut = std::nextafter(quantile(sizes, shares, 1 - contamination), std::numeric_limits<double>::max());
  for (int round = 0; round < kSurplusRounds; ++round) {
    const Vector sound = (sizes.array() < cut).select(shares, 0.0);
    const double decile = quantile(sizes, sound, 0.9);
    const double decay = (decile - median(sizes, sound)) / std::log(5);
    cut = std::numeric_limits<double>::infinity();
    if (!(decay > 0)) break;
    double beyond = 0;
    double best = 0;
    for (const Index i : order) {
      beyond += shares(i) / total;
      const double chance = 0.1 * std::exp((decile - sizes(i)) / decay);
      if (beyond > largest_share || chance > kSurplusTail) break;
      const double surplus =
          beyond - trimming::kOdds * chance - trimming::kShareErrors * std::sqrt(beyond / count);
      if (surplus > best) cut = sizes(i);
      best = std::max(best, surplus);
    }
  }
  return cut;
}

// With every coordinate on the scale of its median deviation; with ties, of the highest that outliers cannot
// reach. A kernel's coordinate is 0 at all the earlier landmarks, but for rounding, so those are ties too.
Vector scaled_distances(const Coordinates& z, double share) {
  const Subsample pilot(z, z.sample().weights(), kMedianRows);
  const double rounding =
      z.map().kernel.is<Linear>() ? 1e-300 : 1e-9 * median(pilot.z.rowwise().norm(), pilot.weights);
  Vector middle(z.rank());
  Vector per_spread(z.rank());
  parallel_for(z.rank(), [&](Index j) {
    middle(j) = median(pilot.z.col(j), pilot.weights);
    const Vector offsets = (pilot.z.col(j).array() - middle(j)).abs();
    double spread = median(offsets, pilot.weights);
    if (spread <= rounding) spread = quantile(offsets, pilot.weights, 1 - share);
    per_spread(j) = spread > rounding ? 1 / spread : 0;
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

struct Verdict {
  Vector kept;
  double spread = 0;  // the held-out residual that a tenth of the kept rows exceed
};

std::shared_ptr<const Smoother> smoother_at(const Coordinates& z, const Vector& weights,
                                            const InlierPlan& plan) {
  return plan.whole_span ? plan.whole_span(weights)
                         : std::make_shared<SpectralSmoother>(z, weights, plan.intercept);
}

Vector explained_rows(const Coordinates& z, const Vector& y, const Vector& held, const InlierPlan& plan) {
  using namespace residual_screen;
  const double contamination = plan.contamination;
  const Smoothing& smoothing = plan.smoothing;
  const Sample& sample = z.sample();
  const Observations all(sample, sample.weights(), held);
  const double share =
      std::min(contamination + kShareErrors * std::sqrt(contamination * (1 - contamination) / all.count),
               kLargestShare);
  const auto settle = [&](Vector start, bool is_trusting) {
    Verdict verdict{std::move(start)};
    // The first round is eager too. Gross rows that the start let in blur its fit, and would close a wide
    // gap.
    for (const double gap : {kStartGap, kRejectGap}) {
      const Vector weights = sample.weights().cwiseProduct(verdict.kept);
      const Observations rows(sample, weights, held);
      const auto source = smoother_at(z, weights, plan);
      const Smoother& smoother = *source;
      const MEstimate robust =
          m_estimate(smoother, rows, y, {y, smoother.fit(rows, y, smoothing)}, smoothing);
      // The variance of a held-out residual over that of the noise.
      const Vector outside = 1 + smoother.unit_leverages(robust.fit.regularization).array() / rows.count;
      const Vector inflation = (verdict.kept.array() > 0)
                                   .select(robust.fit.one_minus_leverage.cwiseInverse(), outside)
                                   .cwiseMin(kMostInflation);
      const Vector sizes =
          (y - robust.fit.held_out(robust.target)).cwiseAbs().cwiseQuotient(inflation.cwiseSqrt());
      verdict.kept = before_gap(sample, sizes, share, gap, is_trusting && gap == kStartGap);
      const double cut =
          surplus_cut(sample.on_pilot(sizes), sample.on_pilot(all.shares), all.count, contamination, share);
      verdict.kept = (sizes.array() < cut).select(verdict.kept, 0.0);
      verdict.spread =
          Observations(sample, sample.weights().cwiseProduct(verdict.kept), held).quantile(sizes, 0.9);
    }
    return verdict;
  };

  // The wary start leaves out the farthest rows in x, since a cluster would mask any test for them.
  const Vector distances = scaled_distances(z, share);
  const Vector offsets = (y.array() - all.quantile(y, 0.5)).abs();
  const Vector near = (distances.array() <= all.quantile(distances, 1 - share)).cast<double>();
  const Verdict wary = settle(before_gap(sample, offsets, share, kStartGap).cwiseProduct(near), false);
  if (!plan.is_local || all.mean(1 - wary.kept.array()) == 0) return wary.kept;

  // A local kernel cannot extrapolate to a steep edge that the wary start cut off, but neither can far rows
  // capture it. So a trusting start is safe, and wins if it explains more rows about as well.
  const Verdict trusting = settle(before_gap(sample, offsets, share, kStartGap, true), true);
  const bool explains_more =
      all.mean(trusting.kept - wary.kept) > 0 && trusting.spread <= kSpreadAllowance * wary.spread;
  return explains_more ? trusting.kept : wary.kept;
}

void screen_residuals(const PolicyInput& input, CountedRows& rows, Diagnostics& diagnostics) {
  const Sample& sample = input.z.sample();
  if (sample.count() < kFewestRobustRows) return;
  const Vector y = rows.targets.values.col(0);
  const auto& coding = input.inputs.base.coding;
  const InlierPlan plan{input.settings.contamination.value(),
                        input.settings.centred,
                        input.inputs.traits.local,
                        input.inputs.has_table() ? input.inputs.x : AnyRows(),
                        coding ? coding->categorical : RowList(),
                        input.smoothing[0],
                        input.whole_span};
  const Vector kept = find_inliers(input.z, y, rows.held().col(0).cwiseQuotient(rows.influence.col(0)), plan);
  const bool tied = sample.mean((y.array() == 0).cast<double>().matrix()) > 0.5;
  if (tied && sample.mean(kept) < 1 - 1e-12) {
    diagnostics.warn(
        Warning::Kind::data,
        "most targets are equal, so others were set aside as errors; unset contamination if they are real");
  }
  rows.weigh(kept);
}

const bool has_residual_screen = row_policy_registry().add({.name = "residual-screen",
                                                            .apply = screen_residuals,
                                                            .needs_targets = true,
                                                            .needs_contamination = true,
                                                            .sets_rows_aside = true,
                                                            .works_in_whole_span = true});

}  // namespace

Vector find_inliers(const Coordinates& z, const Vector& y, const Vector& held, const InlierPlan& plan) {
  const auto residuals = [&](const Vector& kept) -> Vector {
    const Vector weights = z.sample().weights().cwiseProduct(kept);
    return y - smoother_at(z, weights, plan)->fit({z.sample(), weights, held}, y, plan.smoothing).held_out(y);
  };
  return readmit_levels(z.sample(), plan, residuals, explained_rows(z, y, held, plan));
}

}  // namespace gramian::detail
