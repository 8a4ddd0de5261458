// The kernel matrix of the whole sample, for the exact route: its lower triangle, stored in tiles that
// fit the cache, so that a product reads each number from memory once and uses it twice.
#pragma once

#include "projection/pool.hpp"

namespace gramian::detail {

class KernelTiles {
 public:
  // Whether `auto` may choose the exact route, and a refusal if memory does not allow it.
  [[nodiscard]] static bool is_affordable(const Sample& sample);
  static void require_room(const Sample& sample);

  explicit KernelTiles(const Pool& pool);
  [[nodiscard]] Matrix times(const Columns& v) const;

 private:
  [[nodiscard]] Range span(Index tile) const;
  [[nodiscard]] Index slot(Index row, Index column) const { return row * (row + 1) / 2 + column; }

  Index size_;
  Index count_;   // of tiles along a side
  Matrix tiles_;  // one in each column
};

// Enters the exact route in the report, in place of any projection before it.
void report_exact_route(Problem& problem);

}  // namespace gramian::detail
