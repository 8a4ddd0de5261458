// A sensor's row resembles the rows just before it, which a later row will not have for neighbours. So a
// training row is scored as if it were new only once those are left out with it.
#pragma once

#include "gramian/types.hpp"

namespace gramian::detail {

struct SerialDependence {
  double window = 0;      // the last lag at which rows are still clearly correlated
  double redundancy = 1;  // how many rows say as much of the covariance as one independent row
};

// Of rows in the order in which they came, from their autocorrelation averaged over the columns.
[[nodiscard]] SerialDependence serial_dependence(const Matrix& rows);

}  // namespace gramian::detail
