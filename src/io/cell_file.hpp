// A map's cell stage in a model file.
#pragma once

#include "features/feature_map.hpp"
#include "io/safetensors.hpp"

namespace gramian::detail {

void write_cells(const FeatureMap& map, TensorWriter& file);
// The map has its scales already. Throws DataError if the arrays do not suit it.
void read_cells(const TensorReader& file, FeatureMap& map);

}  // namespace gramian::detail
