// How far rows lie from a PCA's centre within its components, and from their span.
#pragma once

#include "features/coordinates.hpp"
#include "features/inputs.hpp"
#include "models/states.hpp"

namespace gramian::detail {

// Unfiltered scores over their standard deviations; 0 for a component that the filter removes.
[[nodiscard]] Matrix standard_scores(const KernelPca::State& state, const Matrix& scores);

// The squares of the score distance and the orthogonal distance, m x 2, for rows that have been checked.
// `diagonal` is their k(x, x) under a precomputed kernel, and otherwise empty.
[[nodiscard]] Matrix squared_map_distances(const KernelPca::State& state, const AnyRows& x,
                                           const Values& diagonal);

// Those of a subsample of the training rows, the same on every process.
struct TrainingDistances {
  Matrix squares;
  Vector counts;   // 0 for a row that was set aside
  Vector leaving;  // the share of the weight that goes out with each

  // The state's outputs are `z` times `mixing`, which is cheaper than its map if z is stored.
  TrainingDistances(const KernelPca::State& state, const Inputs& inputs, const Coordinates& z,
                    const Matrix& mixing, const Vector& weights, double false_alarms);

  // The variance outside the components.
  [[nodiscard]] double mean_error(bool clips) const;
  // Each gets half of the false alarms.
  [[nodiscard]] Vector limits(const KernelPca::State& state, double false_alarms) const;
};

// For the linear kernel: points of the feature space as rows of the data.
[[nodiscard]] Matrix as_data_rows(const FeatureMap& map, const Columns& features);

}  // namespace gramian::detail
