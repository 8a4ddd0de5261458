// What the two spectral models give for rows that have been checked.
#pragma once

#include "models/states.hpp"

namespace gramian::detail {

// By Nystrom's formula: the mean of each eigenfunction after one step of the walk, over its eigenvalue.
[[nodiscard]] Matrix coordinates_of(const SpectralEmbedding::State& state, const AnyRows& x);
// By the vote of a row's neighbours.
[[nodiscard]] Vector labels_of(const SpectralClustering::State& state, const AnyRows& x);

}  // namespace gramian::detail
