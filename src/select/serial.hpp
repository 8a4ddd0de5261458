// A sensor's row resembles the rows just before it, which a later row will not have for neighbours.
#pragma once

#include "gramian/types.hpp"

namespace gramian::detail {

// Whether rows, in the order in which they came, are clearly nearer to the next one than to one a fiftieth of
// the table later. Rows that are merely sorted are about as near to both.
[[nodiscard]] bool is_series(const Columns& rows);

// The same of a table's ranks, without the columns by which it is sorted. False if it is sorted by its
// target.
[[nodiscard]] bool is_serial_table(const Rows& x, const Columns& y);

}  // namespace gramian::detail
