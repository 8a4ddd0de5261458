// Clusters of a graph's nodes. After Giulini, a power of the operator is renormalised, so that the rows of
// one cluster point the same way: each node gets its eigenfunctions times mu^t, at unit length, and k-means
// parts them.
#pragma once

#include "graph/diffusion.hpp"

namespace gramian::detail {

struct PartitionPlan {
  std::optional<Index> count;
  std::optional<double> time;  // t
  std::uint64_t seed;
};

struct GraphPartition {
  RowList labels;  // from 0, for the heaviest
  Vector eigenvalues;
};

[[nodiscard]] GraphPartition partition_graph(const Diffusion& walk, const PartitionPlan& plan,
                                             Diagnostics& diagnostics);

}  // namespace gramian::detail
