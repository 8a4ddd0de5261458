// The limits of PCA's two distances, by rank among the training rows as they would lie if they were new.
#pragma once

#include "models/pca/outlier_map.hpp"

namespace gramian::detail {

// Sets the state's limits, each at half of the false alarms, and its far field if it needs one.
void set_alarm_limits(KernelPca::State& state, const Inputs& inputs, const TrainingDistances& fitted,
                      double false_alarms);

// The same for dependent rows, from the distances of each fold in a `refit` to the others; and with times,
// the state's relations. `influence` is 0 for a row that was set aside.
void set_limits_by_folds(KernelPca::State& state, const Inputs& inputs, const Vector& influence,
                         const std::function<KernelPca::State(const Sample&)>& refit, double false_alarms);

}  // namespace gramian::detail
