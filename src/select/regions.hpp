// The rows of a large sample, divided by where they lie under the kernel. The boxes come from a
// subsample, so they are the same however the rows are spread over processes, and each process lists only its
// own rows.
#pragma once

#include "features/inputs.hpp"
#include "kernel/places.hpp"

namespace gramian::detail {

struct Regions {
  struct Region {
    RowList rows;              // the live ones in its box, and in its border
    std::vector<bool> is_own;  // for each of those: whether it is in the box
  };

  Places places;
  KdTree tree;  // a leaf for each region
  std::vector<Region> regions;
};

// Each region has about `size` rows: its own, and the nearest others as far as there is room.
// So with one row more than `size`, each of two regions still has nearly all.
[[nodiscard]] Regions divide_into_regions(const Inputs& inputs, Index size);

// This process's rows in a few boxes from all over the space, about kRowsInBoxes in all. Unlike a random
// subsample, they lie as densely as the whole sample does.
inline constexpr Index kRowsInBoxes = 8192;
[[nodiscard]] RowList rows_of_some_boxes(const Inputs& inputs);

}  // namespace gramian::detail
