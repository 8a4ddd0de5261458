#include "graph/partition.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/context.hpp"
#include "core/quantile.hpp"
#include "linalg/k_means.hpp"

namespace gramian::detail {
namespace {

// For k clusters, 2 k eigenfunctions are taken, at the time at which the k-th has fallen to exp(-1/4). The
// later ones then count as far as no gap parts them from it.
constexpr double kDecayOfLast = 0.25;
constexpr double kPartitionTol = 0.01;
constexpr Index kMostFurtherClusters = 32;  // that are looked for, beyond the connected components
constexpr Index kTriedCounts = 6;
// One blob of some hundred rows, in two dimensions or more, seldom reaches it.
constexpr double kLeastClarity = 4;
constexpr double kClearFactor = 3;     // a wider gap, or a rarer crossing, proves nothing more
constexpr double kTightSpread = 0.05;  // nor does a smaller spread

// The heaviest components are the clusters, and each other joins the one to which it comes nearest.
RowList joined_components(const Diffusion& walk, Index count) {
  const RowList order = ascending_order(-walk.masses);
  RowList cluster_of(order.size(), -1);
  for (Index c = 0; c < count; ++c) cluster_of[order[c]] = c;
  RowList placed;
  RowList others;
  for (Index i = 0; i < walk.graph.size(); ++i) {
    (cluster_of[walk.components[i]] >= 0 ? placed : others).push_back(i);
  }
  std::vector<NeighbourIndex::Match> nearest(others.size());
  NeighbourIndex(take(walk.nodes.points, placed))
      .for_nearest(take(walk.nodes.points, others), 1,
                   [&](Index i, const auto& matches) { nearest[i] = matches[0]; });
  Vector least = Vector::Constant(walk.masses.size(), std::numeric_limits<double>::infinity());
  for (std::size_t i = 0; i < others.size(); ++i) {
    const Index own = walk.components[others[i]];
    if (nearest[i].squared_distance >= least(own)) continue;
    least(own) = nearest[i].squared_distance;
    cluster_of[own] = cluster_of[walk.components[placed[nearest[i].row]]];
  }
  RowList labels = walk.components;
  for (Index& label : labels) label = cluster_of[label];
  return labels;
}

RowList clusters_of(const Diffusion& walk, const Spectrum& pairs, Index count, const PartitionPlan& plan) {
  if (count <= walk.masses.size()) return joined_components(walk, count);
  const Index taken = std::min(2 * count, pairs.values.size());
  const Eigen::ArrayXd rates = -pairs.values.head(taken).array().max(1e-3).log();
  // After five lifetimes of the k-th, fewer than k eigenfunctions would be left to tell k clusters apart.
  const double lifetime = 1 / (rates(count - 1) + 1e-15);
  const double time = std::min(plan.time.value_or(kDecayOfLast * lifetime), 5 * lifetime);
  Matrix directions = pairs.vectors.leftCols(taken) * (-time * rates).exp().matrix().asDiagonal();
  directions.rowwise().normalize();
  return linalg::k_means(directions, walk.nodes.weights, {count, 4, 30, plan.seed}).labels;
}

// How far the operator's spectrum falls after `count` eigenvalues, from 0 to kClearFactor.
double gap_after(const Vector& eigenvalues, Index count) {
  return std::min((1 - eigenvalues(count)) / (1 - eigenvalues(count - 1) + 1e-15) - 1, kClearFactor);
}

// Real clusters are points among the first eigenfunctions at unit length, and slices of one blob are arcs.
double spread_of(const Diffusion& walk, const Spectrum& pairs, const RowList& labels, const Vector& masses) {
  const Matrix directions = pairs.vectors.leftCols(masses.size()).rowwise().normalized();
  double spread = 1;
  for (const auto column : directions.colwise()) {
    const Vector sums = sums_by_label(labels, masses.size(), column.cwiseProduct(walk.graph.degrees()));
    spread -= (sums.array().square() / masses.array().max(1e-300)).sum();
  }
  return spread;
}

// A gap alone also follows the first harmonics of a curve or a ball. But a cut through those is crossed far
// more often than their next eigenfunction decays, and one between real clusters less often (Peng, Sun and
// Zanetti).
double clarity_of(const Diffusion& walk, const Spectrum& pairs, const RowList& labels, const Vector& masses) {
  const Index count = masses.size();
  Matrix members = Matrix::Zero(count, walk.graph.size());
  for (Index i = 0; i < members.cols(); ++i) members(labels[i], i) = std::sqrt(walk.graph.degrees()(i));
  const Vector staying = walk.graph.times(members).cwiseProduct(members).rowwise().sum();
  const double leaving = (1 - staying.array() / masses.array().max(1e-300)).sum() /
                         static_cast<double>(std::max<Index>(count - walk.masses.size(), 1));
  const double rarity = std::min((1 - pairs.values(count)) / std::max(leaving, 1e-15), kClearFactor);
  return std::min(gap_after(pairs.values, count) * rarity, kClearFactor) /
         (spread_of(walk, pairs, labels, masses) + kTightSpread);
}

// Of the counts with the widest gaps, the one whose clarity, times the clusters that it adds in effect, is
// largest. So one small outlying group does not hide the clusters among the rest.
RowList clearest_clusters(const Diffusion& walk, const Spectrum& pairs, const PartitionPlan& plan) {
  const Index least = std::max<Index>(walk.masses.size(), 2);
  // A cluster of fewer rows than two neighbourhoods may be chance.
  const Index most =
      std::min({pairs.values.size() - 1, walk.masses.size() + kMostFurtherClusters,
                std::max(walk.graph.size() / (2 * walk.nodes.neighbours), walk.masses.size())});
  Vector promise(std::max<Index>(most - least + 1, 0));
  for (Index c = 0; c < promise.size(); ++c) {
    promise(c) = gap_after(pairs.values, least + c) * std::sqrt(static_cast<double>(least + c));
  }
  RowList tried = ascending_order(-promise);
  tried.resize(std::min(promise.size(), kTriedCounts));

  RowList best = walk.components;
  double best_score = 0;
  for (const Index c : tried) {
    RowList labels = clusters_of(walk, pairs, least + c, plan);
    const Vector masses = sums_by_label(labels, least + c, walk.graph.degrees());
    const double clarity = clarity_of(walk, pairs, labels, masses);
    const double score = clarity * std::expm1(-(masses.array() * masses.array().max(1e-300).log()).sum());
    if (clarity < kLeastClarity || score <= best_score) continue;
    best_score = score;
    best = std::move(labels);
  }
  return best;
}

RowList heaviest_first(RowList labels, const Vector& weights) {
  const RowList order = ascending_order(-sums_by_label(labels, std::ranges::max(labels) + 1, weights));
  RowList rank(order.size());
  for (Index c = 0; c < std::ssize(order); ++c) rank[order[c]] = c;
  for (Index& label : labels) label = rank[label];
  return labels;
}

}  // namespace

GraphPartition partition_graph(const Diffusion& walk, const PartitionPlan& plan, Diagnostics& diagnostics) {
  const Index wanted = plan.count ? 2 * *plan.count : walk.masses.size() + 3 * kMostFurtherClusters / 2;
  const Spectrum pairs = walk.eigenfunctions(wanted, kPartitionTol, diagnostics);
  Context::begin_stage("clusters");
  std::optional<Index> count = plan.count;
  if (!count && plan.time) {
    count = std::max<Index>((pairs.values.array().max(0).pow(*plan.time) >= 0.5).count(), 1);
    if (count == wanted) {
      diagnostics.warn(
          Warning::Kind::data,
          "at least {} clusters last that long, and no more were looked for; raise diffusion_time, or "
          "give n_clusters",
          wanted);
    }
  }
  RowList labels = count ? clusters_of(walk, pairs, *count, plan) : clearest_clusters(walk, pairs, plan);
  return {heaviest_first(std::move(labels), walk.nodes.weights), pairs.values};
}

}  // namespace gramian::detail
