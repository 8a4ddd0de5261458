// A regression between its stages and its model.
#pragma once

#include "models/states.hpp"
#include "plan/kernel_plan.hpp"
#include "solve/exact_ridge.hpp"

namespace gramian::detail {

// Targets that share their row weights, and so one Gram operator.
struct TargetGroup {
  CountedRows rows;
  std::vector<Strength> given;  // one for each target; none if they are to be chosen
  std::shared_ptr<const LinearSystem> system{};
  std::vector<Filtered> fits{};
};

struct RegressionFit {
  Regressor::State state;  // without its report
  std::vector<Strength> strengths;
  std::vector<HeldOutLoss> held_out{};   // in the user's units, if lambda was chosen by it
  std::optional<Vector> fitted_means{};  // of each target, if they are known without predicting
  std::optional<Matrix> left_out{};      // each row's leave-one-out residuals, if the solve gave them
};

// Throws DataError unless the targets suit the rows.
void check_targets(const AnyRows& x, const Columns& y);

// One group of all the targets, or one for each.
[[nodiscard]] std::vector<TargetGroup> group_targets(const Inputs& inputs, const Columns& y,
                                                     const Stages& stages, bool parts_targets,
                                                     const std::vector<Strength>& given,
                                                     bool may_use_span = false);
// The lambda at which the robust rules smooth each target: the given one, if it is given as a lambda.
[[nodiscard]] std::vector<Smoothing> smoothing_for(const std::vector<Strength>& given, const Filter& filter);
void warn_of_far_rows(const Inputs& inputs, const Coordinates& z, const Stages& stages,
                      Diagnostics& diagnostics);

// One model for all the rows; or the mean of one for each block. `given` is as in a group.
[[nodiscard]] RegressionFit fit_whole(const Inputs& inputs, const Columns& y,
                                      const RegressionOptions& options, const std::vector<Strength>& given,
                                      Diagnostics& diagnostics);
[[nodiscard]] RegressionFit fit_blocks(const Inputs& inputs, const Columns& y,
                                       const RegressionOptions& options, std::vector<Strength> given,
                                       Diagnostics& diagnostics);

// Whichever of those two the options ask for.
[[nodiscard]] RegressionFit fit_at_metric(const Inputs& inputs, const Columns& y,
                                          const RegressionOptions& options,
                                          const std::vector<Strength>& given, Diagnostics& diagnostics);
// The same, at the options' own strength if they give one.
[[nodiscard]] RegressionFit fit_least_squares(const Inputs& inputs, const Columns& y,
                                              const RegressionOptions& options, Diagnostics& diagnostics);
// Whatever the options leave open of the kernel and of the columns' scales.
void choose_metric(Inputs& inputs, const Columns& y, const RegressionOptions& options,
                   Diagnostics& diagnostics);

// The rows that an error model was learned from. All but the first field cover every process's.
struct ErrorRows {
  RowList drawn;
  Vector counts;
  Matrix residuals;  // held out, and as large as new rows' will be
  Matrix scales;     // held out too
};

// A model, and if asked, each training row's residuals in a fit without it; NaN where they were not found.
struct FittedRegression {
  Regressor model;
  Matrix held_out;
  std::optional<ErrorRows> error_rows;  // under `intervals`
};
[[nodiscard]] FittedRegression run_regression(const AnyRows& x, const Columns& totals,
                                              const RegressionOptions& options, bool wants_held_out);

// The groups' solutions on the outputs of `map`, in the user's units.
[[nodiscard]] RegressionFit assemble(const std::shared_ptr<const FeatureMap>& map,
                                     const std::vector<TargetGroup>& groups, const Filter& filter,
                                     const Sample& sample, const Stages& stages);
[[nodiscard]] RegressionFit assemble(WholeSpan& span, const std::vector<TargetGroup>& groups,
                                     const Sample& sample, const Stages& stages);
// Solves again in the whole span, with the groups' targets, weights and lambdas. `rough` coordinates may
// serve as the preconditioner. Nothing if a lambda is too small for that.
[[nodiscard]] std::optional<RegressionFit> solve_exactly(const Inputs& inputs,
                                                         const std::vector<TargetGroup>& groups,
                                                         const Projected* rough, const Stages& stages,
                                                         double solver_tol, Diagnostics& diagnostics);

// For a kernel that the library chose: bounds on the predictions, and some rows to explain them on.
[[nodiscard]] Matrix prediction_bounds(const Sample& sample, const Columns& y, const Matrix& influence);
[[nodiscard]] RowMatrix reference_rows_of(const Inputs& inputs);
[[nodiscard]] bool is_never_negative(const Sample& sample, const Vector& target);
// Repeats the convergence warnings of a fit within this one, which learned `what`.
void pass_on_convergence(const Regressor& inner, std::string_view what, Diagnostics& diagnostics);
// Enters the held-out loss, and warns if it is no better than the mean's.
void describe_held_out(RegressionFit& fit, const Inputs& inputs, Diagnostics& diagnostics);
// Enters the filter and, unless `y` is empty, the totals; and renders the report.
[[nodiscard]] Regressor conclude(RegressionFit fit, const Inputs& inputs, const Columns& y,
                                 const Filter& filter, const Stages& stages, Diagnostics& diagnostics,
                                 Report earlier = {});

}  // namespace gramian::detail
