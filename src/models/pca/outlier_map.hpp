// How far rows lie from a PCA's centre within its components, and from their span.
#pragma once

#include "features/coordinates.hpp"
#include "features/inputs.hpp"
#include "models/states.hpp"

namespace gramian::detail {

// Unfiltered scores over their standard deviations; 0 for a component that the filter removes.
[[nodiscard]] Matrix standard_scores(const KernelPca::State& state, const Matrix& scores);

struct MapDistances {
  Matrix squares;  // of the score distance and the orthogonal distance, m x 2
  Matrix scores;   // unfiltered, if they were asked for
};

// For rows that have been checked, under the state's map or the same with cells as given. `diagonal` is their
// k(x, x) under a precomputed kernel, and otherwise empty.
[[nodiscard]] MapDistances squared_map_distances(const KernelPca::State& state, const FeatureMap& map,
                                                 const AnyRows& x, const Values& diagonal,
                                                 bool keeps_scores = false);

// Those of a subsample of the training rows as they were fitted, the same on every process.
struct TrainingDistances : MapDistances {
  RowList rows;   // this process's
  Vector counts;  // 0 for a row that was set aside

  // The state's outputs are `z` times `mixing`, which is cheaper than its map if z is stored.
  TrainingDistances(const KernelPca::State& state, const Inputs& inputs, const Coordinates& z,
                    const Matrix& mixing, const Vector& weights, double false_alarms);

  // The variance outside the components.
  [[nodiscard]] double mean_error(bool clips) const;
};

// What the centre and the components leave of some rows' kernel matrix. `outputs` are those of the state's
// map.
[[nodiscard]] Matrix residual_kernel(const KernelPca::State& state, const Matrix& kernel,
                                     const Matrix& outputs);

// Under a radial kernel: the two squared distances of a row beyond the reach of every landmark.
[[nodiscard]] Matrix squares_at_infinity(const KernelPca::State& state);

// For the linear kernel: points of the feature space as rows of the data.
[[nodiscard]] Matrix as_data_rows(const FeatureMap& map, const Columns& features);

}  // namespace gramian::detail
