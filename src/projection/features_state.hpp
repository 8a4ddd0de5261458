#pragma once

#include "gramian/projection.hpp"
#include "projection/feature_map.hpp"

namespace gramian {

struct KernelFeatures::State {
  detail::FeatureMap map;
  Report report;
};

}  // namespace gramian
