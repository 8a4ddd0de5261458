#include "robust/trim.hpp"

#include <algorithm>
#include <cmath>

#include "core/context.hpp"
#include "core/quantile.hpp"
#include "features/subsample.hpp"
#include "linalg/leading.hpp"
#include "linalg/linalg.hpp"
#include "robust/centre.hpp"
#include "robust/constants.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

Spectrum weighted_axes(const Matrix& rows, const Vector& weights, Index count) {
  const Matrix scaled = (weights / weights.sum()).cwiseSqrt().asDiagonal() * rows;
  Matrix gram = linalg::transpose_times(scaled, scaled);
  linalg::mirror_lower(gram);
  Spectrum axes = linalg::leading_eigenpairs(gram, count, 1e-10);
  axes.values = axes.values.cwiseMax(0);
  return axes;
}

// Rows spread evenly by their distance from the centre.
RowList probe_rows(const Vector& squares, const Vector& weights) {
  RowList probes;
  double below = 0;
  const double step = weights.sum() / trimming::kProbes;
  for (const Index row : ascending_order(squares)) {
    if (std::floor((below + weights(row)) / step + 0.5) > std::floor(below / step + 0.5)) {
      probes.push_back(row);
    }
    below += weights(row);
  }
  return probes;
}

}  // namespace

Trimmer::Trimmer(const Matrix& z, const Vector& weights, Vector centre, const Plan& plan)
    : plan_(plan), centre_(std::move(centre)), kept_(Vector::Ones(z.rows())) {
  const Matrix offsets = z.rowwise() - centre_.transpose();
  const Vector squares = offsets.rowwise().squaredNorm();
  const double usual = positive_median(squares, weights);
  if (usual == 0) return;
  const auto most = static_cast<Index>(std::clamp(weights.sum() / kFewestRobustRows, 1.0, 1e9));
  const Index size = std::min({plan.components + kSpareDirections, z.cols(), most});
  const Spectrum axes = weighted_axes(offsets, weights.array() * usual / squares.array().max(usual), size);
  basis_ = axes.vectors;
  ridge_ =
      std::max(trimming::kRidge * axes.values(std::min(plan.components, size) - 1), axes.values(0) * 1e-8);

  Reduced rows = reduce(z);
  rest_unit_ =
      std::max(positive_median(rows.rest, weights) / static_cast<double>(size), axes.values(size - 1)) +
      ridge_;
  rows.rest /= rest_unit_;
  const Vector scores = outlyingness(rows, squares, weights, axes.values);
  kept_ = (scores.array() <= quantile(scores, weights, trimming::kStartShare)).cast<double>();
  for (int step = 0; step < trimming::kRefits; ++step) refit(rows, weights, step < trimming::kForcedRefits);
}

Trimmer::Reduced Trimmer::reduce(const Columns& z) const {
  const Matrix offsets = z.rowwise() - centre_.transpose();
  Matrix leading = linalg::times(offsets, basis_);
  Vector rest = (offsets.rowwise().squaredNorm() - leading.rowwise().squaredNorm()).cwiseMax(0) / rest_unit_;
  return {std::move(leading), std::move(rest)};
}

// Stahel and Donoho's, along the axes and the probe rows. Distance alone would take a tight cluster for the
// core.
Vector Trimmer::outlyingness(const Reduced& rows, const Vector& squares, const Vector& weights,
                             const Vector& variances) const {
  const Index size = basis_.cols();
  const Vector precisions = (variances.array() + ridge_).inverse();
  const Matrix white = rows.leading * precisions.cwiseSqrt().asDiagonal();
  const Matrix probes = take(white, probe_rows(squares, weights));
  Matrix directions(size + probes.rows(), size);
  directions << Matrix::Identity(size, size), probes;
  Matrix scores = linalg::times_transpose(white, directions);
  parallel_for(scores.cols(), [&](Index j) {
    Vector t = (scores.col(j).array() - (plan_.centred ? median(scores.col(j), weights) : 0)).abs();
    // A row is always extreme along its own direction.
    t = t.cwiseMin(quantile(t, weights, 1 - plan_.share / 4));
    const double spread = std::pow(quantile(t, weights, trimming::kSpreadQuantile), 2) +
                          ridge_ * directions.row(j).cwiseAbs2().dot(precisions);
    scores.col(j) = t.cwiseAbs2() * (spread > 0 ? 1 / spread : 0);
  });
  return scores.rowwise().maxCoeff() +
         (white.rowwise().squaredNorm() + rows.rest) / static_cast<double>(size);
}

// Scatter is far over all axes. A cluster is far along one axis compared with the others, which a row
// from a heavy radial tail is not. The floor keeps rows near the centre from looking so.
Vector Trimmer::peak_ratio(const Vector& total, const Vector& peak) const {
  return peak.array() / ((total - peak).array() + 1).max(usual_others_);
}

void Trimmer::refit(const Reduced& rows, const Vector& weights, bool forced) {
  const Index size = basis_.cols();
  const Vector trusted = weights.cwiseProduct(kept_);
  mean_ = plan_.centred ? weighted_mean(rows.leading, trusted) : Vector::Zero(size);
  const Matrix offsets = rows.leading.rowwise() - mean_.transpose();
  const Spectrum axes = weighted_axes(offsets, trusted, size);
  whitening_ = axes.vectors * (axes.values.array() + ridge_).rsqrt().matrix().asDiagonal();
  // Turn to the axes that the dropped rows inflate.
  Matrix white = linalg::times(offsets, whitening_);
  const Vector excess =
      (white.rowwise().squaredNorm() / (trimming::kLargestPull * static_cast<double>(size))).cwiseMax(1);
  whitening_ = linalg::times(whitening_, weighted_axes(white, weights.cwiseQuotient(excess), size).vectors);
  white = linalg::times(offsets, whitening_).cwiseAbs2();
  // Rows outside a fit look this much farther than rows inside it.
  white.array().colwise() /= 1 + (1 - kept_.array()) * (2 * static_cast<double>(size) / trusted.sum());

  const Vector total = white.rowwise().sum() + rows.rest;
  const Vector peak = white.rowwise().maxCoeff();
  usual_others_ = median(total - peak, trusted) + 1;
  const Vector ratio = peak_ratio(total, peak);
  total_tail_.fit(total, trusted);
  peak_tail_.fit(ratio, trusted);
  const Vector chance = total_tail_.chance(total).cwiseMin(peak_tail_.chance(ratio));

  const RowList order = ascending_order(chance);
  const double all = weights.sum();
  double dropped = 0;
  double best = 0;
  cut_ = -1;
  for (std::size_t i = 0; i < order.size() && (dropped += weights(order[i])) <= plan_.share * all; ++i) {
    const double own = chance(order[i]);
    const double next = i + 1 < order.size() ? chance(order[i + 1]) : 1;
    const double surplus = forced                     ? dropped
                           : own < trimming::kFarTail ? dropped - trimming::kOdds * all * own
                                                      : 0;
    if (own == next || surplus <= best) continue;  // equal rows stay together
    best = surplus;
    cut_ = std::max(own, std::sqrt(own * next));
  }
  kept_ = (chance.array() > cut_).cast<double>();
}

Vector Trimmer::kept_of(const Columns& z) const {
  if (cut_ < 0) return Vector::Ones(z.rows());
  const Reduced rows = reduce(z);
  const Matrix white = linalg::times(rows.leading.rowwise() - mean_.transpose(), whitening_).cwiseAbs2();
  const Vector total = white.rowwise().sum() + rows.rest;
  const Vector chance =
      total_tail_.chance(total).cwiseMin(peak_tail_.chance(peak_ratio(total, white.rowwise().maxCoeff())));
  return (chance.array() > cut_).cast<double>();
}

// P(score > s) = 0.1 (s / upper)^-index, where 0.5 / 0.1 = (upper / middle)^index.
void Trimmer::Tail::fit(const Vector& scores, const Vector& weights) {
  middle = median(scores, weights);
  upper = quantile(scores, weights, 0.9);
  index = middle > 0 && upper > middle * (1 + 1e-6)
              ? std::log(5) / (std::log(upper / middle) + trimming::kTailWidening / weights.sum())
              : 0;
}

Vector Trimmer::Tail::chance(const Vector& scores) const {
  if (index == 0) return Vector::Ones(scores.size());
  return scores.unaryExpr([&](double s) { return 0.1 * std::pow(std::max(s, middle) / upper, -index); });
}

Vector trim_rows(const Coordinates& z, Vector kept, double contamination, Index components, bool centred) {
  const Sample& sample = z.sample();
  if (contamination == 0 || sample.count() < kFewestRobustRows) return kept;
  const double kept_share = sample.mean(kept);
  const double left =
      contamination + trimming::kShareErrors * std::sqrt(contamination / sample.count()) - (1 - kept_share);
  if (left <= 0) return kept;
  Subsample pilot(z, sample.weights(), kMedianRows);
  const Vector pilot_kept = sample.gather(kept, pilot.rows);
  pilot.weights = pilot.weights.cwiseProduct(pilot_kept) * (sample.count() / sample.total_weight());
  for (Index i = 0; i < pilot.z.rows(); ++i) {
    if (pilot_kept(i) == 0) pilot.z.row(i).setZero();  // their squares could overflow
  }
  const Trimmer trimmer(pilot.z, pilot.weights,
                        centred ? median_centre(pilot.z, pilot.weights) : Vector::Zero(z.rank()),
                        {std::min(left / kept_share, distance_gap::kLargestShare),
                         std::min(components, trimming::kMostDirections), centred});
  if (pilot.is_whole) {
    for (Index i = 0; i < std::ssize(pilot.rows); ++i) {
      kept(pilot.rows[i]) *= trimmer.kept()(sample.first_live_row() + i);
    }
  } else {
    z.for_each_block([&](Range r, const Columns& block) {
      kept.segment(r.begin, r.size).array() *= trimmer.kept_of(block).array();
    });
  }
  return kept;
}

}  // namespace gramian::detail
