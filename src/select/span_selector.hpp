// The last stage of regression in the whole span: choose lambda unless it is given, and solve at it.
#pragma once

#include "select/selector.hpp"
#include "span/whole_span.hpp"

namespace gramian::detail {

// For one target. The solution's coefficients are on the kernel against each cell. Warns if the solve falls
// short.
[[nodiscard]] Filtered select_and_solve(WholeSpan& span, const CountedRows& rows, Index target,
                                        Criterion criterion, const std::optional<Strength>& given,
                                        Diagnostics& diagnostics);

}  // namespace gramian::detail
