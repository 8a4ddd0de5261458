// Spectral regression: beta = zeta(Sigma) gamma, with Sigma = (1/n) sum phi phi' and
// gamma = (1/n) sum y phi. The intercept is not penalised. Targets share the kernel and the projection;
// each has its own lambda and row weights.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "gramian/dependence.hpp"
#include "gramian/filter.hpp"
#include "gramian/loss.hpp"
#include "gramian/method.hpp"
#include "gramian/projection.hpp"

namespace gramian {

enum class FoldOrder {
  random,
  consecutive,  ///< runs of neighbouring rows, for time series
};

/// In the order of the stages. Naming one stage leaves the others' defaults alone.
struct RegressionOptions {
  // The features.
  /// The default becomes Rbf beside a `scale` or a projection that it cannot take, and for wide sparse rows.
  Kernel kernel = Learned{};
  /// Learn the parameters of any other kernel from the target, and a radial one's length scales. Without it,
  /// only an unset gamma of a radial kernel is learned.
  bool learn_kernel = false;
  std::optional<Scale> scale{};
  /// Under the Learned kernel: the columns, counted from 0, that hold a category's whole-number codes. A code
  /// that the fit did not see is a new level, and gets what all levels have in common.
  std::vector<Index> categorical{};
  /// Under the Learned kernel: the columns that hold dates, as seconds since 1970 on the local clock. Each
  /// gives a trend, and the daily, weekly and yearly cycles that its values can show.
  std::vector<Index> dates{};
  std::optional<Missing> missing{};
  Projection projection{};

  // What is fitted.
  /// Any but the squared one takes no estimator, and no filter that depends on y. Its lambda is for the
  /// target in units of its mean, or for quantiles of its spread.
  Loss loss = Loss::squared;
  /// For Tweedie's loss, from 1 to 2.
  double power = 1.5;
  /// For the quantile loss: one level or several, each between 0 and 1.
  std::vector<double> quantile{0.5};
  bool fit_intercept = true;

  // Robustness.
  /// automatic, empirical, catoni or reweighted. Without `contamination`, automatic aims at the conditional
  /// mean.
  Method method = Method::automatic;
  double epsilon = 0.1;
  int updates = 4;
  std::optional<double> contamination{};
  /// Each in place of the method's own.
  RowPolicy row_policy{};
  GramEstimator estimator{};

  // The filter, and one of four ways to give its lambda.
  Filter filter = Tikhonov{};
  Regularization regularization{};
  /// scikit-learn's penalty: lambda times the number of rows (the sum of their weights).
  std::optional<double> alpha{};
  /// For Landweber, the nu-method and conjugate gradients.
  std::optional<std::int64_t> steps{};
  /// For cut-off: keep this many leading directions.
  std::optional<Index> n_components{};

  // Held-out rows.
  /// Default: leave-one-out for Tikhonov on the empirical estimator with a random order, else 5 folds.
  std::optional<int> folds{};
  FoldOrder fold_order = FoldOrder::random;
  /// A number for each row; see `group_id`. Rows that share one are dependent, so the model is judged on new
  /// groups. The Learned kernel also fits each group's own effect.
  std::optional<Vector> groups{};
  /// When each row was observed, in any unit. The model is judged on later rows. The Learned kernel also fits
  /// a trend, and noise that is correlated in time.
  std::optional<Vector> time{};
  /// In its place, the column of x that holds the time, so that new rows bring their own.
  std::optional<Index> time_column{};
  /// Also learn how large the errors are at each x, for `predict_interval`.
  bool intervals = false;

  // The solver.
  /// The relative residual at which an iterative solver stops. Unset: 1e-10, or for a large or learned
  /// fit, a small part of its held-out error.
  std::optional<double> solver_tol{};
  /// Divide and average: fit this many random blocks of rows, each at the whole sample's lambda.
  Index n_blocks = 1;

  // The rows' weights, and the run.
  /// A row of weight 2 counts as two rows.
  std::optional<Vector> sample_weight{};
  /// For each row, how much its target is a total of: years, say. The model is then one of the rate, and a
  /// row counts in proportion to its exposure.
  std::optional<Vector> exposure{};
  /// A row's weight halves for each so many rows that come after it.
  std::optional<double> halflife{};
  std::uint64_t random_state = 0;
  Resources resources{};
};

/// Whether the kernel takes a category as one column of codes, and not as a 0/1 column for each level.
[[nodiscard]] bool takes_codes(const RegressionOptions& options);

/// The candidates for one target's lambda, strongest first. Empty if there was no choice to make.
struct RegularizationPath {
  Vector regularization;  ///< 1 / steps for conjugate gradients
  Vector error;           ///< the held-out loss of each
};

/// Immutable, cheap to copy and safe to share between threads.
class Regressor {
 public:
  struct State;
  explicit Regressor(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// The same model, for the next rows that it is given: `model.given({.groups = ids}).predict(x)`.
  [[nodiscard]] Regressor given(Dependence known) const;

  /// m x n_outputs. Rows are taken in blocks, so memory does not grow with m beyond the result. After a fit
  /// with an exposure, these are rates.
  [[nodiscard]] Matrix predict(const AnyRows& x, const Resources& resources = {}) const;
  /// The totals over each row's exposure.
  [[nodiscard]] Matrix predict_total(const AnyRows& x, const Values& exposure,
                                     const Resources& resources = {}) const;
  /// m x n_targets: the standard deviation of a new row's y about its prediction, or of its total over an
  /// exposure. It grows away from the training rows, as a Gaussian process's does. Quantiles have none.
  [[nodiscard]] Matrix predict_std(const AnyRows& x, const std::optional<Vector>& exposure = {},
                                   const Resources& resources = {}) const;
  /// m x 2: the lower and upper ends between which one target of a new row falls with about this chance, and
  /// beyond each with half of the rest. It needs a fit with `intervals`.
  [[nodiscard]] Matrix predict_interval(const AnyRows& x, double coverage = 0.9, Index target = 0,
                                        const Resources& resources = {}) const;
  /// The same for the total over each row's exposure, where the one above takes one unit of it.
  [[nodiscard]] Matrix predict_total_interval(const AnyRows& x, const Values& exposure, double coverage = 0.9,
                                              Index target = 0, const Resources& resources = {}) const;
  [[nodiscard]] bool has_intervals() const;
  [[nodiscard]] bool has_exposure() const;
  [[nodiscard]] Loss loss() const;
  /// Empty unless the loss is that of quantiles.
  [[nodiscard]] const Vector& quantiles() const;
  /// One target's predictions at each lambda, m x regularizations.size(), with the fit's projection, filter,
  /// row weights and corrected targets. A model file does not hold what this needs.
  [[nodiscard]] Matrix predict_path(const AnyRows& x, const Values& regularizations, Index target = 0,
                                    const Resources& resources = {}) const;
  /// The positive eigenvalues of one target's Sigma, decreasing. A fit that did not need them finds them now,
  /// which takes about 2 n^3 operations on the exact route. Blocks have no single Sigma, and throw.
  [[nodiscard]] Vector spectrum(Index target = 0, const Resources& resources = {}) const;

  [[nodiscard]] Index n_columns() const;
  [[nodiscard]] Index n_targets() const;
  /// One for each target; or each of the first target's quantiles, then each of the second's. What follows is
  /// for each output.
  [[nodiscard]] Index n_outputs() const;
  /// Each target's lambda; 1 / steps for conjugate gradients.
  [[nodiscard]] const Vector& regularization() const;
  /// Lambda times the total weight. Empty unless the filter is Tikhonov's.
  [[nodiscard]] const Vector& alpha() const;
  /// An estimate of the mean loss on new rows; or on new groups and later rows, if those were given. Empty if
  /// no rows were held out.
  [[nodiscard]] const Vector& held_out_loss() const;
  [[nodiscard]] const std::vector<RegularizationPath>& paths() const;
  /// n x n_targets: how much each training row counted, from 0 (set aside) to 1.
  [[nodiscard]] const Matrix& weights() const;
  /// Linear kernel only: predictions are x coef() + intercept()', with coef() n_columns x n_targets. Under
  /// a log link they are the exponential of that, so exp(coef()) are relativities.
  [[nodiscard]] Matrix coef() const;
  [[nodiscard]] const Vector& intercept() const;
  /// Other kernels, but not with Fourier features: predictions are K(kernel_inputs(x), landmarks())
  /// dual_coef() + intercept()'.
  [[nodiscard]] const RowMatrix& landmarks() const;
  /// In their place after a fit to wide sparse rows; otherwise it has no rows.
  [[nodiscard]] const AnyRows& sparse_landmarks() const;
  /// In their place under a precomputed kernel: the training rows, counted from 0.
  [[nodiscard]] const std::vector<Index>& landmark_rows() const;
  [[nodiscard]] const Matrix& dual_coef() const;
  [[nodiscard]] const Vector& column_scale() const;
  [[nodiscard]] const Kernel& kernel() const;
  /// The same on the columns as they come, to read, to call or to give to another fit.
  [[nodiscard]] FittedKernel fitted_kernel() const;
  /// The rows as `kernel()` sees them, to be paired with `landmarks()`: filled, shifted, scaled or warped.
  [[nodiscard]] RowMatrix kernel_inputs(const AnyRows& x) const;
  /// Under the Learned kernel, a few hundred of the training rows, for the functions of explain.hpp.
  [[nodiscard]] const RowMatrix& reference_rows() const;
  /// "total_ratio" is the sum of the fitted values over the sum of the targets.
  [[nodiscard]] const Report& report() const;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
  Dependence known_{};
};

/// `y` has one column for each target. Costs a small multiple of n k^2 + k^3 operations at rank k.
[[nodiscard]] Regressor fit_regression(const AnyRows& x, const Columns& y,
                                       const RegressionOptions& options = {});

}  // namespace gramian
