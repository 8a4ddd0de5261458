// From directions to components: measured on the training rows, signed, and sorted by variance.
#pragma once

#include "pca/directions.hpp"

namespace gramian::detail {

struct Components {
  Matrix vectors;             // one in each column
  Vector variance;            // as the method estimates it, decreasing
  Vector empirical_variance;  // the plain mean of squares of all rows
  double trace_ratio = 1;     // the total variance over the plain one of the kept rows
};

// `kept` is 0 for the rows that were set aside, else 1. Warns if a few rows dominate.
[[nodiscard]] Components measure_components(const Coordinates& z, const Directions& directions,
                                            const Vector& kept, const PcaOptions& options, Report& report);

}  // namespace gramian::detail
