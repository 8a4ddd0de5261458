// The feature map in a model file. Both directions throw DataError unless its arrays fit each other.
#pragma once

#include "features/feature_map.hpp"
#include "io/safetensors.hpp"

namespace gramian::detail {

// What a file cannot hold.
struct UserCode {
  std::vector<CustomKernel> kernels{};
  FeatureFunction features{};
};

void write_map(const FeatureMap& map, TensorWriter& file);
// Throws OptionError unless `code` is what the map needs.
[[nodiscard]] FeatureMap read_map(const TensorReader& file, const UserCode& code);

}  // namespace gramian::detail
