// A regression between its stages and its model. fit.cpp puts these in order.
#pragma once

#include "models/states.hpp"
#include "plan/kernel_plan.hpp"
#include "select/held_out_plan.hpp"

namespace gramian::detail {

// Held-out rows that set an interval's coverage within a third of a point.
inline constexpr Index kCalibrationRows = 10'000;

// What is to be fitted. All that it refers to must outlive it.
struct Problem {
  Problem(const Inputs& rows, const Columns& targets, const RegressionOptions& asked)
      : inputs(rows), y(targets), options(asked), held_out(rows.x, targets, rows.sample, asked.fold_order) {}

  // Whether rows go out together, in a way that the kernel does not model.
  [[nodiscard]] bool needs_folds() const {
    return !inputs.effects.models_dependence() && held_out.needs_folds();
  }

  const Inputs& inputs;
  Columns y;  // a column for each output: each target, or each of its quantiles
  const RegressionOptions& options;
  HeldOutPlan held_out;
};

// Outputs that share their row weights, and so one Gram operator.
struct TargetGroup {
  CountedRows rows;
  std::vector<Strength> given{};  // one for each output; none if they are to be chosen
  Index first = 0;                // its first output
};

// One output's solution and what is known of it, in the user's units.
struct OutputFit {
  Solution solution{};
  Vector influence{};  // of each row
  SolutionPath path{};
  RegularizationPath losses{};
  std::optional<HeldOutLoss> held_out{};
  std::optional<Vector> residuals{};  // each row's without itself, if the solver gave them
  Vector
      corrected{};  // of dependent rows: the targets as the robust rules left them, if those kept the weights
  std::optional<double> mean{};  // of the fitted values, if it is known without predicting
};

[[nodiscard]] std::vector<Strength> strengths_of(const std::vector<OutputFit>& outputs);

struct RegressionFit {
  FeatureMap map;  // to the outputs' linear predictors, less their intercepts
  std::vector<OutputFit> outputs;
  Matrix bounds{};
  RowMatrix reference_rows{};
  std::optional<InnerModel> inner{};
  std::optional<ErrorModel> errors{};
  std::optional<Regressor> between{};
  Uncertainty uncertainty{};

  // With the outputs' coefficients multiplied into `features`. Paths are dropped if they keep too much alive.
  [[nodiscard]] static RegressionFit of(const FeatureMap& features, std::vector<OutputFit> outputs);
};

// The rows that an error model was learned from. All but the first field cover every process's.
struct ErrorRows {
  RowList drawn;
  Vector counts;
  Matrix residuals;  // held out, and as large as new rows' will be
  Matrix scales;     // held out too
};

// Both are empty unless they were asked for.
struct HeldOutRows {
  Matrix residuals{};  // each training row's, in a fit without it; NaN where they were not found
  std::optional<ErrorRows> of_errors{};  // under `intervals`
};

struct FittedRegression {
  Regressor model;
  HeldOutRows held_out;
  Diagnostics diagnostics;
};

// fit.cpp. The rows and the options are those of DependentRows. A fit `of_errors` is of another one's errors,
// and always finds its held-out residuals.
[[nodiscard]] FittedRegression run_regression(const AnyRows& x, const Columns& totals,
                                              const RegressionOptions& options, bool of_errors = false);
// Whatever the options leave open of the kernel, and of the columns' scales.
void choose_kernel(Inputs& inputs, const Columns& y, const RegressionOptions& options,
                   Diagnostics& diagnostics);
// Every later stage. `given` has a strength for each output; without any, the options' own counts.
[[nodiscard]] RegressionFit fit_at_kernel(const Problem& problem, std::vector<Strength> given,
                                          Diagnostics& diagnostics);
// The same, but never in blocks or regions, and without `given` the strengths are chosen.
[[nodiscard]] RegressionFit fit_whole(const Problem& problem, const std::vector<Strength>& given,
                                      Diagnostics& diagnostics, bool low_rank_suffices = false);
// As far as that choice: the outputs may have no coefficients.
[[nodiscard]] std::vector<OutputFit> choose_strengths(const Problem& problem, Diagnostics& diagnostics);

// between_groups.cpp. Nothing for quantiles, or unless the kernel takes groups. Its lambdas are those of any
// `earlier` one.
[[nodiscard]] std::optional<Regressor> fit_between_groups(const RegressionFit& fit, const Problem& problem,
                                                          const std::optional<Regressor>& earlier = {});

// blocks.cpp
[[nodiscard]] RegressionFit fit_blocks(const Problem& problem, std::vector<Strength> given,
                                       Diagnostics& diagnostics);

// For joining the fits to parts of the rows.
void append_rows(auto& all, const auto& more) {
  all.conservativeResize(all.rows() + more.rows(), Eigen::NoChange);
  all.bottomRows(more.rows()) = more;
}

// quantiles.cpp. The second gives a fit the intervals of the mean.
[[nodiscard]] RegressionFit fit_guided_quantiles(const Problem& problem, const Columns& targets,
                                                 Diagnostics& diagnostics);
void borrow_intervals(RegressionFit& fit, const Problem& problem, const Columns& targets,
                      Diagnostics& diagnostics);

// target_groups.cpp. The first throws DataError unless the targets suit the rows.
void check_targets(const AnyRows& x, const Columns& y);
// One group of all the outputs, or one for each.
[[nodiscard]] std::vector<TargetGroup> group_targets(const Inputs& inputs, const Columns& y,
                                                     const HeldOutPlan& plan, const Stages& stages,
                                                     bool parts_targets,
                                                     const std::vector<Strength>& given = {},
                                                     bool may_use_span = false);
// Under a log link, the row policies see the rates on a scale where their noise is even.
[[nodiscard]] std::vector<TargetGroup> group_targets(const Problem& problem, const RegressionRoute& route,
                                                     const std::vector<Strength>& given);
// The lambda at which the robust rules smooth each target: the given one, if it is given as a lambda.
[[nodiscard]] std::vector<Smoothing> smoothing_for(const std::vector<Strength>& given,
                                                   const RegressionOptions& options);
void warn_of_far_rows(const Inputs& inputs, const Coordinates& z, const Stages& stages,
                      Diagnostics& diagnostics);

// assembly.cpp. For a learned kernel: bounds on the predictions, and some rows to explain them on.
void limit_extrapolation(RegressionFit& fit, const Problem& problem);
[[nodiscard]] RowMatrix reference_rows_of(const Inputs& inputs);
[[nodiscard]] bool is_never_negative(const Sample& sample, const Vector& target);
[[nodiscard]] bool has_rates(const Sample& sample, const Columns& y);
// However the rows are weighted or copied, if the choice of lambda counted them.
[[nodiscard]] double observations_of(const RegressionFit& fit, const Sample& sample);
// On new rows, which took no part in learning the kernel either.
[[nodiscard]] double expected_loss(const HeldOutLoss& loss, const Inputs& inputs);
// Of the training rows, without any inner model's.
[[nodiscard]] Matrix fitted_predictors(const RegressionFit& fit, const Inputs& inputs);
// The model as it stands, without a report.
[[nodiscard]] Regressor::State state_of(RegressionFit fit, const Response& response);
// Repeats the convergence warnings of a fit within this one, which learned `what`.
void pass_on_convergence(const Diagnostics& inner, std::string_view what, Diagnostics& diagnostics);
// Every process's warnings of the fits within this one, each after the words that say `where`.
void share_warnings(const Sample& sample, const std::vector<Remark>& own, std::string_view where,
                    Diagnostics& diagnostics);
// Under a log link, moves the intercepts until the fitted rates have the targets' totals.
void restore_totals(RegressionFit& fit, const Problem& problem);
// Enters the filter, the held-out loss and, unless `y` is empty, the totals; and renders the report.
[[nodiscard]] Regressor conclude(RegressionFit fit, const Inputs& inputs, const Columns& y,
                                 const Response& response, const Filter& filter, const Stages& stages,
                                 Diagnostics& diagnostics, Report earlier = {});

}  // namespace gramian::detail
