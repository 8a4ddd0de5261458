#pragma once

#include "gramian/gram.hpp"
#include "projection/feature_map.hpp"

namespace gramian {

struct GramEstimate::State {
  detail::FeatureMap map;  // to k coordinates
  Matrix matrix;           // k x k
  Vector location;         // k
  Matrix whitening;        // k x k; the precision is whitening whitening'
  Vector weights;          // one for each training row that this process holds; may be empty
  Report report;
};

}  // namespace gramian
