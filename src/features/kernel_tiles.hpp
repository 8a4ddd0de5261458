// The kernel matrix of the whole sample, for the exact route: its lower triangle, stored in tiles that
// fit the cache, so that a product reads each number from memory once and uses it twice.
#pragma once

#include "features/pool.hpp"

namespace gramian::detail {

class KernelTiles {
 public:
  // The bytes that they take for so many rows, and a refusal if the memory does not allow that.
  [[nodiscard]] static double bytes_for(Index rows);
  static void require_memory_for(Index rows);

  explicit KernelTiles(const Pool& pool);
  [[nodiscard]] Matrix times(const Columns& v) const;

 private:
  [[nodiscard]] Range span(Index tile) const;
  [[nodiscard]] Index slot(Index row, Index column) const { return row * (row + 1) / 2 + column; }

  Index size_;
  Index count_;   // of tiles along a side
  Matrix tiles_;  // one in each column
};

// Enters the exact route in place of the projection that fell short, if one was `tried`.
void describe_exact_route(const Sample& sample, const std::optional<ProjectionSummary>& tried,
                          Diagnostics& diagnostics);

}  // namespace gramian::detail
