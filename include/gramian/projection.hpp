// Projections: from rows to orthonormal coordinates of phi(x) in a finite subspace H_k.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "gramian/kernel.hpp"
#include "gramian/report.hpp"
#include "gramian/resources.hpp"
#include "gramian/types.hpp"

namespace gramian {

/// What each column is divided by before the kernel sees it. Columns are never shifted.
enum class Scale {
  none,
  standard,  ///< the standard deviation
  robust,    ///< a standard deviation that far values cannot inflate and ties cannot send to zero
  learned,   ///< regression only: a length for each column, learned from the target
  pooled,    ///< robust, but where many columns span the same values, as pixels do, quiet ones stay quiet
};

/// What NaN in a row means. If it is unset: a gap, but for a precomputed kernel and wide sparse rows.
enum class Missing {
  error,
  impute,  ///< a gap, which gets its expected value given the rest of its row, in fitting and afterwards
};

enum class ProjectionKind {
  automatic,  ///< Nystrom, grown until `tol` is met; exact if that takes too many landmarks
  exact,      ///< the span of the whole sample
  nystrom,    ///< the span of some landmarks
  fourier,    ///< random Fourier features, for shift-invariant kernels
  basis,      ///< rows are curves sampled on [0, 1]; keep their first `rank` basis coefficients
};

enum class Sampler {
  pivoted,  ///< randomly pivoted Cholesky: draws rows by the share of their energy not yet captured
  uniform,
};

enum class Basis { fourier, legendre };

/// A user's own features: an m x b matrix for any m rows. It is called from several threads, and may throw.
using FeatureFunction = std::function<Matrix(const Rows& x)>;

struct Projection {
  ProjectionKind kind = ProjectionKind::automatic;
  /// The dimension k. Unset: the least that meets `tol`.
  std::optional<Index> rank{};
  /// The mean share of a row's energy k(x, x) that may be lost. Fourier features lose none, so for
  /// them it bounds the mean of (k(x, x') - <z, z'>)^2.
  double tol = 1e-3;
  /// Given landmarks: points in the units of the data, or row numbers counted from 0.
  std::optional<RowMatrix> landmarks{};
  std::optional<std::vector<Index>> landmark_rows{};
  Sampler sampler = Sampler::pivoted;
  Basis basis = Basis::fourier;
  /// Where the curves were sampled, increasing within [0, 1]. Default: evenly from 0 to 1.
  std::optional<Vector> grid{};
  /// Your own projection: orthonormal columns B (d x b), for the coordinates x B, or a function. Under the
  /// linear kernel these are the coordinates. Any other kernel is applied to them, and projected as above.
  std::optional<Matrix> subspace{};
  FeatureFunction function{};
};

struct FeatureOptions {
  Kernel kernel = Rbf{};
  /// Default: robust for rbf, laplacian and matern, none for the others.
  std::optional<Scale> scale{};
  std::optional<Missing> missing{};
  Projection projection{};
  /// The share of rows that may be arbitrary, up to 0.25. They then cannot attract the landmarks.
  std::optional<double> contamination{};
  /// A row of weight 2 counts as two rows.
  std::optional<Vector> sample_weight{};
  /// A row's weight halves for each so many rows that come after it.
  std::optional<double> halflife{};
  std::uint64_t random_state = 0;
  Resources resources{};
};

/// A fitted projection: immutable, cheap to copy and safe to share between threads.
class KernelFeatures {
 public:
  struct State;
  explicit KernelFeatures(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// The coordinates Z (m x rank) of m rows, with Z Z' close to their kernel matrix.
  [[nodiscard]] Matrix transform(const AnyRows& x, const Resources& resources = {}) const;
  [[nodiscard]] Index n_columns() const;
  [[nodiscard]] Index rank() const;
  /// The kernel with its gamma set. It applies to rows divided by `column_scale()`.
  [[nodiscard]] const Kernel& kernel() const;
  /// The same on the columns as they come, to read, to call or to give to another fit.
  [[nodiscard]] FittedKernel fitted_kernel() const;
  [[nodiscard]] const Vector& column_scale() const;
  /// The rows, divided by `column_scale()`, whose features span the projection; none for the linear kernel,
  /// for Fourier features and for a precomputed kernel.
  [[nodiscard]] const RowMatrix& landmarks() const;
  /// In their place after a fit to wide sparse rows; otherwise it has no rows.
  [[nodiscard]] const AnyRows& sparse_landmarks() const;
  /// In their place under a precomputed kernel: the training rows, counted from 0.
  [[nodiscard]] const std::vector<Index>& landmark_rows() const;
  /// Among its entries, "lost_energy" (or "kernel_error", for Fourier features) says what is lost.
  [[nodiscard]] const Report& report() const;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// Costs about n k^2 operations for n rows and rank k.
[[nodiscard]] KernelFeatures fit_kernel_features(const AnyRows& x, const FeatureOptions& options = {});

}  // namespace gramian
