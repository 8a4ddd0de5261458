// The graph of an embedding or a clustering.
#pragma once

#include <algorithm>

#include "graph/nodes.hpp"
#include "plan/stages.hpp"

namespace gramian::detail {

// A cluster of 0.5% of the rows then has two neighbourhoods of nodes. Each row to be placed may meet every
// node.
inline constexpr Index kGraphRows = 10'000;
inline constexpr Index kMostGraphCells = 10'000'000;

template <class Options>
[[nodiscard]] GraphPlan plan_graph(const Options& options, Index columns, Index clusters = 1) {
  const bool is_robust = repairs_cells(options.method, options.contamination);
  return {options.graph_rows.value_or(std::clamp<Index>(kMostGraphCells / columns, 1000, kGraphRows)),
          options.n_neighbors, is_robust ? options.contamination.value_or(0.5) : 0, clusters,
          options.halflife.has_value()};
}

}  // namespace gramian::detail
