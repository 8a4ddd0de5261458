// The stages one at a time: fit a projection, estimate the Gram operator on it, then filter that.
//
//     const auto features = fit_kernel_features(x, {.kernel = Polynomial{.degree = 2}});
//     const auto gram = gram_operator(features, x, y, {.estimator = median_of_means});
//     const KernelPca axes = gram.pca({.n_components = 3});
//     const Regressor model = gram.regress({.filter = Landweber{}, .steps = 500});
//
// Means divide by the total weight. The models are those of `fit_kernel_pca` and `fit_regression`.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gramian/gram.hpp"
#include "gramian/pca.hpp"
#include "gramian/regression.hpp"
#include "gramian/spectrum.hpp"

namespace gramian {

struct OperatorOptions {
  /// Default: the empirical mean, or the method's estimator.
  GramEstimator estimator{};
  RowPolicy row_policy{};
  /// A preset for both, as in regression if there is a target, and otherwise as in `estimate_gram`.
  std::optional<Method> method{};
  double epsilon = 0.1;
  int updates = 4;
  std::optional<double> contamination{};
  /// Estimate the covariance; a regression then has an intercept.
  bool center = true;
  std::optional<Vector> sample_weight{};
  std::optional<double> halflife{};
  std::uint64_t random_state = 0;
  Resources resources{};
};

/// The last stage of a covariance. Each is as in GramOptions.
struct ShrinkageOptions {
  std::optional<double> shrinkage{};
  bool nonlinear_shrinkage = false;
  std::optional<Index> n_factors{};
  Resources resources{};
};

/// The last stage of PCA. Each is as in PcaOptions.
struct ComponentOptions {
  std::optional<Index> n_components{};
  std::optional<double> variance_share{};
  bool choose_components = false;
  Filter filter = Cutoff{};
  Regularization regularization{};
  std::optional<std::int64_t> steps{};
  double false_alarms = 0.01;
  Resources resources{};
};

/// The last stage of regression. Each is as in RegressionOptions.
struct FilterOptions {
  Filter filter = Tikhonov{};
  Regularization regularization{};
  std::optional<double> alpha{};
  std::optional<std::int64_t> steps{};
  std::optional<Index> n_components{};
  std::optional<int> folds{};
  FoldOrder fold_order = FoldOrder::random;
  Resources resources{};
};

/// One estimate of Sigma = E[z z'] for the k coordinates z and, given a target, of gamma = E[z y]. It keeps
/// a copy of the rows. Immutable and cheap to copy. Across processes, all must make the same calls.
class GramOperator {
 public:
  struct State;
  explicit GramOperator(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// Sigma, k x k and positive semi-definite. With a target, it is a block of the joint estimate.
  [[nodiscard]] const Matrix& matrix() const;
  /// The eigenpairs of Sigma whose values are positive, beyond rounding.
  [[nodiscard]] const Spectrum& spectrum() const;
  /// The centre of the coordinates; zeros if the estimate is not centred.
  [[nodiscard]] const Vector& location() const;
  /// gamma, k values, so that a filter's coefficients are zeta(Sigma) gamma. Needs a target.
  [[nodiscard]] const Vector& cross_moments() const;
  /// How much each row counted, from 0 (set aside) to 1.
  [[nodiscard]] const Vector& weights() const;
  [[nodiscard]] const Report& report() const;

  [[nodiscard]] KernelPca pca(const ComponentOptions& options = {}) const;
  /// Needs a target. The estimator runs again only to choose lambda by cross-validation.
  [[nodiscard]] Regressor regress(const FilterOptions& options = {}) const;
  /// Sigma as a model, with its precision and Mahalanobis distances.
  [[nodiscard]] GramEstimate covariance(const Resources& resources = {}) const;
  /// The same after shrinkage, or as a factor model.
  [[nodiscard]] GramEstimate shrink(const ShrinkageOptions& options) const;

 private:
  std::shared_ptr<const State> state_;
};

/// The rows need not be those that `features` was fitted to. Costs the estimator, and about 10 k^3.
[[nodiscard]] GramOperator gram_operator(const KernelFeatures& features, const AnyRows& x,
                                         const OperatorOptions& options = {});
/// The same with one target.
[[nodiscard]] GramOperator gram_operator(const KernelFeatures& features, const AnyRows& x, const Values& y,
                                         const OperatorOptions& options = {});

}  // namespace gramian
