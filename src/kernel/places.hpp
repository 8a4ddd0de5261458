// Points whose distances roughly follow a kernel's, so that a tree can tell which rows it links.
#pragma once

#include "gramian/kernel.hpp"

namespace gramian::detail {

// Each input times a scale. A level gets a random place, so that its rows stay together. Stored patches rely
// on that place.
struct Places {
  Vector scales;
  Index numeric = 0;  // the first so many inputs; the others are codes

  [[nodiscard]] RowMatrix of(const Rows& inputs) const;
};

// A kernel without lengths of its own leaves its `width` inputs where they are.
[[nodiscard]] Places places_under(const Kernel& kernel, Index width);

}  // namespace gramian::detail
