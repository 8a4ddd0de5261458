// The rows on which a graph is built, and how any row is placed among them.
//
// A row's radius is its root mean squared distance from its nearer neighbours. It is junk if that is over 3.5
// times the radius of the core to which it belongs, and shows a density a hundred times lower. A random walk
// from a row to its neighbours, and on to theirs, drifts into that core and stays there. So a thin cluster is
// judged by its own radius, and a background by that of the clusters that it surrounds.
#pragma once

#include <memory>

#include "features/feature_map.hpp"
#include "operator/neighbour_index.hpp"

namespace gramian::detail {

struct GraphPlan {
  Index most_nodes;
  std::optional<Index> neighbours;
  double junk_share;  // at most
  Index clusters;     // that the nodes are known to fall into
  bool forgets_rows;  // under a half-life
};

struct GraphNodes {
  Matrix points;      // different rows, repaired and scaled, without junk
  Vector weights;     // of all copies of each
  Vector core_radii;  // their logarithms
  Vector variances;   // of the columns
  Index neighbours = 0;
  double junk_limit = 0;  // of the logarithm of a radius over its core's
  std::shared_ptr<const NeighbourIndex> index{};

  // Must follow a change to the points.
  void build_index();
};

// The same on every process.
[[nodiscard]] GraphNodes choose_nodes(const FeatureMap& map, const AnyRows& x, const Sample& whole,
                                      const GraphPlan& plan);

// Where one step of the walk leads from a row.
struct Placement {
  const NeighbourIndex::Matches& matches;
  Vector shares;  // they sum to 1
  bool is_junk;
};

// Calls visit(its number, its placement) for each of a user's rows, which have been checked, on all threads.
void place_rows(const FeatureMap& map, const GraphNodes& nodes, const AnyRows& x,
                const std::function<void(Index, const Placement&)>& visit);

}  // namespace gramian::detail
