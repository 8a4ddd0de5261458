// The last stage of regression in the whole span: choose each target's lambda unless it is given, and solve.
#pragma once

#include "select/selector.hpp"
#include "solve/whole_span.hpp"

namespace gramian::detail {

// The solutions have only their strengths.
[[nodiscard]] std::vector<Filtered> select_in_span(WholeSpan& span, const CountedRows& rows,
                                                   const HeldOutPlan& plan, const FilterOptions& options,
                                                   const Selection& selection, Diagnostics& diagnostics);

// As select_and_filter(), for any criterion but Lepski's. A solution's
// coefficients are on the features of the span's map. Warns if a solve falls short.
[[nodiscard]] std::vector<Filtered> select_and_solve(WholeSpan& span, const CountedRows& rows,
                                                     const HeldOutPlan& plan, const FilterOptions& options,
                                                     const Selection& selection,
                                                     const std::vector<Strength>& given,
                                                     Diagnostics& diagnostics);

}  // namespace gramian::detail
