// The random walk on a graph, D^-1 K, and its leading eigenfunctions: those that it flattens most slowly.
#pragma once

#include "core/diagnostics.hpp"
#include "gramian/spectrum.hpp"
#include "graph/nodes.hpp"
#include "operator/neighbour_graph.hpp"

namespace gramian::detail {

struct Diffusion {
  explicit Diffusion(const GraphNodes& of);

  // The first `count`, or all that there are. They are orthonormal under the degrees, and the first is
  // constant. Each connected component gives the eigenvalue 1, and these come along the principal axes of the
  // components' means. `tolerance` is as in chebyshev.hpp.
  [[nodiscard]] Spectrum eigenfunctions(Index count, double tolerance, Diagnostics& diagnostics) const;

  const GraphNodes& nodes;
  NeighbourGraph graph;
  RowList components;  // of each node
  Vector masses;       // of each component: its share of the degrees
};

// For each label from 0 to `count` - 1, the sum of its nodes' values.
[[nodiscard]] Vector sums_by_label(const RowList& labels, Index count, const Values& values);

}  // namespace gramian::detail
