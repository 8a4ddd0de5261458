// The row stage, as every model runs it.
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

// Enters the number of rows without influence, if there could have been any.
void describe_rows(const Sample& sample, const Stages& stages, const Columns& influence,
                   Diagnostics& diagnostics);

}  // namespace gramian::detail
