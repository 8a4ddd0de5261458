// The last stage of PCA. The estimate's directions are measured on the training rows, signed, sorted by
// variance and filtered.
#pragma once

#include "gramian/gram_operator.hpp"
#include "models/states.hpp"
#include "plan/stages.hpp"

namespace gramian::detail {

void check_component_count(const Sample& sample, std::optional<Index> count);

// The state lacks its report. Warns if a few rows dominate.
[[nodiscard]] KernelPca::State components_from(const Inputs& inputs, const Coordinates& z,
                                               const CountedRows& rows, const Estimate& estimate,
                                               const Stages& stages, const ComponentOptions& options,
                                               Diagnostics& diagnostics);

}  // namespace gramian::detail
