#include "graph/nodes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/quantile.hpp"
#include "kernel/bandwidth.hpp"
#include "operator/neighbour_graph.hpp"

namespace gramian::detail {
namespace {

// Against its core. Neither will do alone: in two dimensions, a twentieth of a Gaussian blob has three times
// its radius, and in fifty, most of it has a hundredth of its density.
constexpr double kJunkRadius = 3.5;
constexpr double kJunkSparseness = 100;
// A row with this radius has a quarter of its weight in the graph, and a sparser one much less: it must not
// link two clusters.
constexpr double kStrayRadius = 2;

// Repaired and scaled. A row beyond this is no farther from its neighbours in any sense that matters.
Matrix points_of(const FeatureMap& map, const AnyRows& x) {
  return map.kernel_inputs(x).cwiseMax(-1e140).cwiseMin(1e140);
}

// What repairs add to each row's squared distances. A repaired cell is a guess, which may be off by two of
// its column's standard deviations. That makes junk of a row with one wild cell among two, and hardly matters
// for one among fifty.
Vector repair_squares(const FeatureMap& map, const AnyRows& x, const Matrix& points,
                      const Vector& variances) {
  const RowMatrix given = to_dense(x);
  Vector squares = Vector::Zero(points.rows());
  for (Index j = 0; j < points.cols() && map.repairs_cells; ++j) {
    for (Index i = 0; i < points.rows(); ++i) {
      const double move = given(i, j) / map.scale(j) - points(i, j);
      if (!std::isnan(move)) squares(i) += std::min(move * move, 4 * variances(j));
    }
  }
  return squares;
}

double log_radius(const NeighbourIndex::Matches& matches, double repair_square) {
  double square = repair_square + 1e-300;
  for (const auto& match : matches) square += match.squared_distance / static_cast<double>(matches.size());
  return std::log(square) / 2;
}

double mean_over(const NeighbourIndex::Matches& matches, const Vector& values) {
  double sum = 0;
  for (const auto& match : matches) sum += values(match.row);
  return sum / static_cast<double>(matches.size());
}

// No core counts as denser than the median row, or a clump of near-copies would make junk of all around it.
Vector core_radii_of(const std::vector<NeighbourIndex::Matches>& neighbours, Vector radii,
                     const Vector& weights) {
  const double usual = median(radii, weights);
  Vector next(radii.size());
  // Enough steps to cross a background of a tenth of the rows in a plane.
  for (Index step = 0; step < std::clamp<Index>(radii.size() / 25, 100, 400); ++step) {
    parallel_ranges(radii.size(), 4096, [&](Range r) {
      for (Index i = r.begin; i < r.begin + r.size; ++i) next(i) = mean_over(neighbours[i], radii);
    });
    radii.swap(next);
  }
  return radii.cwiseMax(usual);
}

// In which twice as many neighbours reach 2^(1 / dimension) as far. What lies beside a curve is in a plane.
double dimension_of(const std::vector<NeighbourIndex::Matches>& neighbours, const Vector& weights) {
  const std::size_t half = neighbours.front().size() / 2;
  Vector growth(weights.size());
  for (Index i = 0; i < growth.size(); ++i) {
    growth(i) =
        neighbours[i][2 * half - 1].squared_distance / (neighbours[i][half - 1].squared_distance + 1e-300);
  }
  return 2 / std::clamp(std::log2(median(growth.cwiseMin(2), weights)), 1e-9, 1.0);
}

// Fifteen, and more as the nodes pass a thousand. But a neighbourhood must fit within a cluster.
Index usual_neighbours(Index nodes, Index clusters) {
  const Index wanted =
      std::clamp<Index>(nodes / 8, 5, std::max<Index>(std::lround(2 * std::log2(nodes)) - 5, 15));
  return std::max<Index>(std::min(wanted, nodes / std::max<Index>(clusters, 4)), 2);
}

void leave_out_junk(GraphNodes& nodes, const Vector& repairs, double junk_share) {
  const auto neighbours = nearest_others(*nodes.index, nodes.points, nodes.neighbours);
  Vector radii(repairs.size());
  for (Index i = 0; i < radii.size(); ++i) radii(i) = log_radius(neighbours[i], repairs(i));
  const Vector cores = core_radii_of(neighbours, radii, nodes.weights);
  const Vector excess = radii - cores;
  const double allowed = quantile(excess, nodes.weights, 1 - junk_share);
  const double dimension = dimension_of(neighbours, nodes.weights);
  nodes.junk_limit = std::max({std::log(kJunkRadius), std::log(kJunkSparseness) / dimension, allowed});
  const RowList kept = rows_with_weight((excess.array() <= nodes.junk_limit).cast<double>());
  const Eigen::ArrayXd beyond = take(excess, kept).array() - std::max(std::log(kStrayRadius), allowed);
  nodes.points = take(nodes.points, kept);
  nodes.weights = take(nodes.weights, kept).array() / (1 + (8 * beyond).exp()).square();
  nodes.core_radii = take(cores, kept);
  nodes.build_index();
}

}  // namespace

void GraphNodes::build_index() { index = std::make_shared<const NeighbourIndex>(points); }

GraphNodes choose_nodes(const FeatureMap& map, const AnyRows& x, const Sample& whole, const GraphPlan& plan) {
  Context::begin_stage("neighbours");
  const Sample sample = plan.forgets_rows ? whole.without_light_rows() : whole;
  const Index size = std::min(plan.most_nodes, sample.live_rows());
  require_memory(matrix_bytes(size, 5 * x.cols() + 8 * plan.neighbours.value_or(25)),
                 fmt::format("a graph of {} rows", size), "lower graph_rows or n_neighbors");
  const RowList drawn = sample.draw(size, Stream::anchors);
  const MergedRows rows =
      merge_copies(gather_dense(sample, x, drawn), sample.gather(sample.weights(), drawn));
  const Index count = rows.weights.size();
  GraphNodes nodes{.points = points_of(map, rows.values),
                   .weights = rows.weights,
                   .core_radii = Vector::Zero(count),
                   .variances = Vector(x.cols()),
                   .neighbours = plan.neighbours.value_or(usual_neighbours(count, plan.clusters)),
                   .junk_limit = std::numeric_limits<double>::infinity()};
  for (Index j = 0; j < nodes.variances.size(); ++j) {
    nodes.variances(j) = std::pow(robust_scale(nodes.points.col(j), nodes.weights), 2);
  }
  if (const double largest = nodes.variances.maxCoeff(); largest < 1e-260 || largest > 1e260) {
    throw NumericalError("distances between rows overflow or underflow, so rescale the data");
  }
  nodes.build_index();
  if (plan.junk_share > 0 && count > 2 * nodes.neighbours) {
    leave_out_junk(nodes, repair_squares(map, rows.values, nodes.points, nodes.variances), plan.junk_share);
  }
  return nodes;
}

void place_rows(const FeatureMap& map, const GraphNodes& nodes, const AnyRows& x,
                const std::function<void(Index, const Placement&)>& visit) {
  const Partition blocks(x.rows(), std::clamp<Index>(1'000'000 / x.cols(), 256, 65'536));
  for (Index b = 0; b < blocks.count(); ++b) {
    const Range r = blocks[b];
    const AnyRows rows = x.middleRows(r.begin, r.size);
    const Matrix points = points_of(map, rows);
    const Vector repairs = repair_squares(map, rows, points, nodes.variances);
    nodes.index->for_nearest(points, nodes.neighbours, [&](Index i, NeighbourIndex::Matches& matches) {
      Vector shares = neighbour_shares(matches);
      for (Index j = 0; j < shares.size(); ++j) shares(j) *= nodes.weights(matches[j].row);
      shares /= shares.sum();
      // Near neighbours that are strays hardly count, so the row may rest on far ones alone.
      double reach = 1e-300;
      for (Index j = 0; j < shares.size(); ++j) reach += shares(j) * matches[j].squared_distance;
      const double radius = std::max(log_radius(matches, repairs(i)), std::log(reach) / 2);
      visit(r.begin + i, {matches, shares, radius - mean_over(matches, nodes.core_radii) > nodes.junk_limit});
    });
    Context::report(static_cast<double>(r.begin + r.size) / static_cast<double>(x.rows()));
  }
}

}  // namespace gramian::detail
