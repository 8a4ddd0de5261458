// A regression under a loss other than the squared one, between its solver and its model.
#pragma once

#include "loss/evidence.hpp"
#include "loss/regularized.hpp"
#include "models/regression_fit.hpp"
#include "models/response.hpp"

namespace gramian::detail {

// One target, or one of its quantiles, as the solver sees it: (y - origin) / unit.
struct Output {
  LossProblem problem;
  double origin;
  double unit;
};
[[nodiscard]] std::vector<Output> outputs_of(const Coordinates& z, const Columns& y,
                                             const RegressionOptions& options);

[[nodiscard]] Output quantile_output(const Coordinates& z, const Vector& y, double level, double unit,
                                     bool fits_intercept);

// Gathers the outputs' fits in order, in the user's units.
class LossFit {
 public:
  // The rows, the targets and the options must outlive it.
  LossFit(const Inputs& inputs, const Columns& y, const RegressionOptions& options, Diagnostics& diagnostics);

  // At the options' strength, or at the one that the evidence or the folds choose.
  void add_filtered(const Output& output, const Vector& eigenvalues, double fixed_penalty = 0);
  // At penalties that the evidence chose. `at` is near the minimum.
  void add_evidenced(const Output& output, const Evidenced& evidenced, Iterate at);

  // On the problem's coordinates, a column for each output.
  [[nodiscard]] const Matrix& coefficients() const { return coefficients_; }
  // Under a log link, 2 x outputs: the least and the greatest fitted value.
  [[nodiscard]] const Matrix& fitted_range() const { return fitted_range_; }
  // Without its map. `offsets` come off the intercepts.
  [[nodiscard]] RegressionFit finish(const Vector& offsets = {}) &&;

 private:
  [[nodiscard]] FoldFits folds_of(const LossProblem& problem) const;
  void add_on_folds(const Output& output, const Regularizer& regularizer);
  void add(const Output& output, const Iterate& at, const Strength& strength, const Vector& held_out);
  void enter_rates(const Output& output, Index column, const Vector& predictor, const Vector& held_out);

  const Inputs& inputs_;
  const RegressionOptions& options_;
  Diagnostics& diagnostics_;
  Columns y_;
  Matrix coefficients_;
  Matrix fitted_range_;
  Matrix held_out_;  // predictions, if intervals need them
  RegressionFit fit_;
};

// The whole fit, for `y` in rates. If it is to have intervals, it has its `left_out`, or an inner model that
// gives them.
[[nodiscard]] RegressionFit fit_under_loss(Inputs& inputs, const Columns& y, RegressionOptions options,
                                           Diagnostics& diagnostics);

// Each output on these coordinates alone.
[[nodiscard]] RegressionFit fit_on_principal(const PrincipalCoordinates& principal, const Inputs& inputs,
                                             const Columns& y, const RegressionOptions& options,
                                             Diagnostics& diagnostics);

// The two that leave the kernel open. Each is an additive model, beside an inner regression.
[[nodiscard]] RegressionFit fit_learned_rates(const Inputs& inputs, const Columns& y,
                                              const RegressionOptions& options, Diagnostics& diagnostics);
[[nodiscard]] RegressionFit fit_learned_quantiles(const Inputs& inputs, const Columns& y,
                                                  const RegressionOptions& options, Diagnostics& diagnostics);
// Beside quantiles: the least-squares fit on the same kernel, with intervals.
[[nodiscard]] FittedRegression fit_mean_with_errors(const Inputs& inputs, const Columns& y,
                                                    RegressionOptions options, Diagnostics& diagnostics);
[[nodiscard]] Coordinates additive_coordinates(const Inputs& inputs, const RowList& categorical);

}  // namespace gramian::detail
