#pragma once

#include <vector>

#include "gramian/regression.hpp"
#include "projection/feature_map.hpp"

namespace gramian {

struct Regressor::State {
  detail::FeatureMap map;                 // to t outputs: the predictions less the intercept
  Vector intercept;                       // t
  Vector regularization;                  // t
  std::vector<RegularizationPath> paths;  // t
  Matrix weights;                         // t columns for the training rows held here; may have no rows
  Report report;
};

}  // namespace gramian
