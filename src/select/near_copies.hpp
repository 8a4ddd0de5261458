// Rows that were made from others, by jitter, as oversampling and augmentation make them.
//
// Under a continuous law of dimension D, the distances r_1 < r_2 < ... to a row's neighbours have independent
// jumps D j log(r_j+1 / r_j), each exponential with mean 1. Jitter shows as one large jump. Real tables have
// clumps too, but those grow with the spacing around them, share values in some columns, and differ in their
// targets.
#pragma once

#include "core/sample.hpp"

namespace gramian::detail {

// For each of some distinct rows, the one that it goes out with; empty if all are on their own. Without a
// target, `y` is a column of zeros.
[[nodiscard]] RowList find_near_copies(const Rows& x, const Columns& y);

// Whether the targets of a repeated continuous row, whose squared differences have these means, agree far
// better than those of the nearest distinct rows do. They are then copies too, and no replicates.
[[nodiscard]] bool are_repeats_copies(const Rows& x, const Columns& y, const Vector& squared_differences);

}  // namespace gramian::detail
