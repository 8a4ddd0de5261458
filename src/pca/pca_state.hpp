#pragma once

#include "gramian/pca.hpp"
#include "projection/feature_map.hpp"

namespace gramian {

struct KernelPca::State {
  detail::FeatureMap map;     // to r + 1 outputs: <phi(x), component j>, then <phi(x), centre>
  Vector offsets;             // r + 1: the same for the centre in place of phi(x)
  Vector variance;            // r
  Vector empirical_variance;  // r
  Vector filter_weights;      // r
  double total_weight = 0;    // n
  RowMatrix preimage_rows;    // some training rows; none for the linear and precomputed kernels
  Vector weights;             // one for each training row that this process holds; may be empty
  Report report;
};

}  // namespace gramian
