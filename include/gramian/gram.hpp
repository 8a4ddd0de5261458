// Estimates of the Gram matrix G = E[x x'], or of the covariance, of the columns themselves or of a
// kernel's coordinates. Means divide by n, not n - 1.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gramian/method.hpp"
#include "gramian/projection.hpp"

namespace gramian {

struct GramOptions {
  // The features.
  Kernel kernel = Linear{};
  std::optional<Scale> scale{};
  std::optional<Missing> missing{};
  Projection projection{};
  /// Estimate the covariance, about a centre that is as robust as the method.
  bool center = false;

  // Robustness.
  /// automatic, empirical or catoni.
  Method method = Method::catoni;
  /// Each energy holds with confidence 1 - 2 epsilon.
  double epsilon = 0.1;
  /// How often catoni polarizes again in the eigenbasis of its last estimate.
  int updates = 4;
  /// The share of rows that may be arbitrary, up to 0.25. At 0, no row is set aside.
  std::optional<double> contamination{};
  /// Each in place of the method's own.
  RowPolicy row_policy{};
  GramEstimator estimator{};

  // Shrinkage.
  /// The weight, from 0 to 1, given to (trace / k) I. Unset: chosen under automatic, else 0.
  std::optional<double> shrinkage{};
  /// In its place: filter the eigenvalues with `nonlinear_shrinkage`. Under the linear kernel, automatic does
  /// so unasked.
  bool nonlinear_shrinkage = false;
  /// A factor model: the estimate becomes L L' + a diagonal, with this many columns in L.
  std::optional<Index> n_factors{};

  // The rows' weights, and the run.
  /// A row of weight 2 counts as two rows.
  std::optional<Vector> sample_weight{};
  /// A row's weight halves for each so many rows that come after it.
  std::optional<double> halflife{};
  std::uint64_t random_state = 0;
  Resources resources{};
};

/// Those for a covariance, as of Python's RobustCovariance: centred, by the automatic method.
[[nodiscard]] inline GramOptions covariance_options() {
  GramOptions options;
  options.center = true;
  options.method = Method::automatic;
  return options;
}

/// Immutable, cheap to copy and safe to share between threads.
class GramEstimate {
 public:
  struct State;
  explicit GramEstimate(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// k x k and positive semi-definite; k is the number of columns for the linear kernel.
  [[nodiscard]] const Matrix& matrix() const;
  /// The centre; zeros if the estimate is not centred.
  [[nodiscard]] const Vector& location() const;
  /// The inverse, after raising the eigenvalues to 1e-12 of the largest, with each column on its own scale.
  /// None is then below the report's "eigenvalue_floor".
  [[nodiscard]] Matrix precision() const;
  /// The k eigenvalues of `matrix()`, decreasing.
  [[nodiscard]] Vector spectrum() const;
  /// A factor model's L, k x n_factors, and its diagonal. Both are empty for other models.
  [[nodiscard]] const Matrix& loadings() const;
  [[nodiscard]] const Vector& specific_variance() const;
  /// The squared Mahalanobis distance of each row from `location()`, under `precision()`. Under the linear
  /// kernel, that of a row with gaps is the distance of its other cells.
  [[nodiscard]] Vector mahalanobis(const AnyRows& x, const Resources& resources = {}) const;
  /// How much each training row counted, from 0 (set aside) to 1.
  [[nodiscard]] const Vector& weights() const;
  [[nodiscard]] Index n_columns() const;
  /// "trace_ratio" compares the trace with the empirical one: robust estimates read low.
  [[nodiscard]] const Report& report() const;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// The empirical estimate costs n k^2 operations, and each of catoni's updates about 25 times that.
[[nodiscard]] GramEstimate estimate_gram(const AnyRows& x, const GramOptions& options = {});

}  // namespace gramian
