// The stages between coordinates and their Gram operator, as every model runs them.
#pragma once

#include "plan/stages.hpp"

namespace gramian::detail {

// Enters the stages that will run.
void describe_stages(const Stages& stages, Diagnostics& diagnostics);

// Applies each policy in turn. Robust stages make many passes, so the coordinates are stored first if they
// fit.
void count_rows(const Inputs& inputs, Coordinates& z, const Stages& stages, CountedRows& rows,
                Diagnostics& diagnostics, std::vector<Smoothing> smoothing = {},
                const SmootherSource& whole_span = {});

// Without a target: repairs the far cells of the rows that count, if that is planned, and runs the estimator.
[[nodiscard]] Estimate estimate_counted(const Coordinates& z, const CountedRows& rows, const Stages& stages,
                                        Diagnostics& diagnostics);

// Enters the number of rows without influence, if there could have been any.
void describe_rows(const Sample& sample, const Stages& stages, const Columns& influence,
                   Diagnostics& diagnostics);

}  // namespace gramian::detail
