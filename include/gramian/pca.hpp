// Kernel principal component analysis on a robust or empirical Gram operator.
//
// Each component's sign makes its training score of largest magnitude positive. Components beyond the
// rank of the data have variance 0 and score 0.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gramian/filter.hpp"
#include "gramian/method.hpp"
#include "gramian/projection.hpp"

namespace gramian {

struct PcaOptions {
  // The features.
  Kernel kernel = Rbf{};
  /// Default: pooled for rbf, laplacian and matern, none for the others.
  std::optional<Scale> scale{};
  std::optional<Missing> missing{};
  Projection projection{};

  // The components.
  /// Unset: every component with a positive variance and filter weight.
  std::optional<Index> n_components{};
  /// In its place: the fewest that explain this share of the variance, or those that stand out from the
  /// noise.
  std::optional<double> variance_share{};
  bool choose_components = false;
  bool center = true;

  // Robustness.
  /// automatic, empirical, catoni or spherical. Under a bounded kernel, automatic repairs wild cells, unless
  /// `contamination` is 0.
  Method method = Method::automatic;
  double epsilon = 0.1;
  int updates = 4;
  std::optional<double> contamination{};
  /// Each in place of the method's own.
  RowPolicy row_policy{};
  GramEstimator estimator{};

  // The filter, the limits and the solver.
  /// Scores of component j are multiplied by mu_j zeta(mu_j). Cut-off is the usual projector.
  Filter filter = Cutoff{};
  /// Default: the variance of the last component. From a list, the value nearest to that is taken.
  Regularization regularization{};
  std::optional<std::int64_t> steps{};
  /// The share of ordinary new rows that may pass either of `limits()`.
  double false_alarms = 0.01;
  /// The relative residual that an iterative eigensolver must reach. Unset: 1e-10, unless `tol` judges it.
  std::optional<double> solver_tol{};

  // The rows' weights, and the run.
  /// A row of weight 2 counts as two rows.
  std::optional<Vector> sample_weight{};
  /// A row's weight halves for each so many rows that come after it.
  std::optional<double> halflife{};
  /// A number for each row; see `group_id`. Rows that share one are dependent, and limits hold for new
  /// groups.
  std::optional<Vector> groups{};
  /// When each row was observed, in any unit. Limits then hold for other stretches of time.
  std::optional<Vector> time{};
  std::uint64_t random_state = 0;
  Resources resources{};
};

/// Immutable, cheap to copy and safe to share between threads.
class KernelPca {
 public:
  struct State;
  explicit KernelPca(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// Scores, m x n_components, of the rows after any repair.
  [[nodiscard]] Matrix transform(const AnyRows& x, const Resources& resources = {}) const;
  /// Pre-images of scores, m x n_columns: exact for the linear kernel, and otherwise by a kernel
  /// regression from scores to rows on at most 1,000 repaired training rows. It denoises the rows behind
  /// them.
  [[nodiscard]] Matrix inverse_transform(const Rows& scores, const Resources& resources = {}) const;
  /// How much each cell counts in `transform`: 1 for an ordinary one, near 0 for a wild one, 0 for a missing
  /// one.
  [[nodiscard]] RowMatrix cell_weights(const AnyRows& x, const Resources& resources = {}) const;
  /// An outlier score: the squared distance in feature space from each row, as it was given, to its
  /// reconstruction. A precomputed kernel needs `diagonal`, the k(x, x) of each row.
  [[nodiscard]] Vector reconstruction_error(const AnyRows& x, const std::optional<Vector>& diagonal = {},
                                            const Resources& resources = {}) const;

  /// The outlier map, m x 2. The score distance is sqrt(sum t_j^2 / mu_j) over the unfiltered scores t, and
  /// the orthogonal distance is the root of the reconstruction error. Where heavy tails put training rows
  /// beyond a radial kernel's reach, it is stretched for the remotest rows, so that its limit can be passed.
  [[nodiscard]] Matrix distances(const AnyRows& x, const std::optional<Vector>& diagonal = {},
                                 const Resources& resources = {}) const;
  /// A limit for each of the two. Like the next two functions, it needs a model fitted by version 1.1 or
  /// later.
  [[nodiscard]] const Vector& limits() const;
  /// Each column's share in the sum of a row's two squared distances, each over its limit's square. A gap has
  /// none. Under any kernel but the linear one, it goes by the row's pre-image.
  [[nodiscard]] Matrix contributions(const AnyRows& x, const Resources& resources = {}) const;
  /// mu_j over the whole variance in feature space.
  [[nodiscard]] Vector explained_variance_ratio() const;
  /// The variance along up to ten further components; none if the model cannot tell.
  [[nodiscard]] Vector later_variance(const Resources& resources = {}) const;
  /// Linear kernel only, n_columns x n_components: the covariance of each column, over its `column_scale()`,
  /// with each component's scores at unit variance.
  [[nodiscard]] Matrix loadings() const;

  [[nodiscard]] Index n_columns() const;
  [[nodiscard]] Index n_components() const;
  /// mu_j, decreasing.
  [[nodiscard]] const Vector& explained_variance() const;
  /// n mu_j, which is scikit-learn's scale.
  [[nodiscard]] Vector eigenvalues() const;
  /// The plain mean of squares of all training rows along each component, for comparison.
  [[nodiscard]] const Vector& empirical_variance() const;
  /// mu_j zeta(mu_j).
  [[nodiscard]] const Vector& filter_weights() const;
  /// Linear kernel only: scores are (x - mean()) components()', times the filter weights.
  [[nodiscard]] Matrix components() const;
  [[nodiscard]] Vector mean() const;
  /// Other kernels, but not with Fourier features: the eigenfunctions on the landmarks. Scores are
  /// (K(x / column_scale(), landmarks()) dual_coef() - offsets()'), times the filter weights.
  [[nodiscard]] const RowMatrix& landmarks() const;
  /// In their place after a fit to wide sparse rows; otherwise it has no rows.
  [[nodiscard]] const AnyRows& sparse_landmarks() const;
  /// In their place under a precomputed kernel: the training rows, counted from 0.
  [[nodiscard]] const std::vector<Index>& landmark_rows() const;
  [[nodiscard]] Matrix dual_coef() const;
  [[nodiscard]] Vector offsets() const;
  [[nodiscard]] const Vector& column_scale() const;
  /// How much each training row counted, from 0 (set aside) to 1.
  [[nodiscard]] const Vector& weights() const;
  [[nodiscard]] const Kernel& kernel() const;
  /// The same on the columns as they come, to read, to call or to give to another fit.
  [[nodiscard]] FittedKernel fitted_kernel() const;
  [[nodiscard]] const Report& report() const;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// Costs a small multiple of n k^2 operations for n rows and a projection of rank k.
[[nodiscard]] KernelPca fit_kernel_pca(const AnyRows& x, const PcaOptions& options = {});

}  // namespace gramian
