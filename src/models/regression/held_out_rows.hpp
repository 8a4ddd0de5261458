// A regression's errors on rows that it did not see: single rows, new groups, or later stretches.
#pragma once

#include "models/regression/fit.hpp"

namespace gramian::detail {

// All are NaN for a row that was set aside or not needed.
struct HeldOutResiduals {
  Matrix residuals;  // in the user's units
  Matrix q;          // each one's posterior variance, if it was asked for and the rows went out in splits
  Vector splits;     // the one that held it out
};

// If the solve left each row out, and they are independent, its residuals. Otherwise the plan's splits are
// fitted again, at the same kernel and noise.
[[nodiscard]] HeldOutResiduals held_out_residuals(const RegressionFit& fit, const Problem& problem,
                                                  bool wants_q, Diagnostics& diagnostics);

// Of dependent rows: their loss replaces the one that chose lambda.
void enter_held_out_loss(RegressionFit& fit, const Problem& problem, const HeldOutResiduals& found);

// Whether rows that were not declared dependent resemble the ones before them, by more than sorting explains.
[[nodiscard]] bool may_be_dependent(const Inputs& inputs, const Columns& y, const RegressionOptions& options);
// Then stretches of them are held out too. Their loss is reported, with a warning if it is much the larger.
void compare_with_stretches(const RegressionFit& fit, const Problem& problem, const Matrix& of_single_rows,
                            Diagnostics& diagnostics);
void warn_of_dependence(Diagnostics& diagnostics);
// Those that the solver itself gave, each without its own row.
[[nodiscard]] HeldOutResiduals own_residuals(const RegressionFit& fit);

}  // namespace gramian::detail
