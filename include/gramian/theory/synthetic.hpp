// Regression problems whose answer is known, so that errors are exact and need no test set.
//
// x is uniform on [0, 1] and phi_j(x) = sqrt(2 mu_j) sin(pi j x), with mu_j = (pi j)^(-1 / s) for j up
// to `dimension`, so Sigma = diag(mu). At s = 1/2 these are the leading terms of the Sobolev kernel
// min(x, x') - x x'. Errors are squared norms.
#pragma once

#include <cstdint>
#include <vector>

#include "gramian/method.hpp"
#include "gramian/resources.hpp"
#include "gramian/theory/rates.hpp"

namespace gramian::theory {

/// Each is scaled to mean 0 and standard deviation Regularity::noise.
enum class NoiseLaw { gaussian, student, lognormal };

/// The targets of the test bed, where s = 1/2 and R is not finite.
enum class Signal {
  rough,        ///< x (1 - x) / 2, which has every r below 3/4
  supersmooth,  ///< sin(2 pi x) / (2 pi), which has every r
};

struct SyntheticOptions {
  /// Keep it well above the effective dimension at the best lambda.
  Index dimension = 200;
  NoiseLaw noise_law = NoiseLaw::gaussian;
  /// Of Student's law; above 2.
  double freedom = 3;
  /// In [0, 1). The inputs and the noise are each a function of a Gaussian AR(1) series with this
  /// correlation between neighbours; their laws stay the same.
  double correlation = 0;
};

struct SyntheticSample {
  Vector x;
  Vector y;
};

/// beta-hat - beta = (zeta(Sigma-hat) Sigma-hat - I) beta + zeta(Sigma-hat) mean(noise_i phi_i), for each
/// lambda. With independent rows the two parts add up to the total on average over the noise.
struct ErrorPath {
  Vector total;
  Vector approximation;
  Vector noise;
};

class SyntheticProblem {
 public:
  /// beta = Sigma^r h, with h_j proportional to j^(-1/2) and |h| = R: no smoother than it has to be.
  explicit SyntheticProblem(const Regularity& regularity, const SyntheticOptions& options = {});
  explicit SyntheticProblem(Signal signal, double noise = 0.005, const SyntheticOptions& options = {});

  [[nodiscard]] const Regularity& regularity() const { return regularity_; }
  [[nodiscard]] const Vector& eigenvalues() const { return eigenvalues_; }
  [[nodiscard]] const Vector& coefficients() const { return coefficients_; }
  /// phi(x_i) in each row: fit them with the linear kernel and no intercept.
  [[nodiscard]] RowMatrix features(const Values& x) const;
  /// E[y | x]
  [[nodiscard]] Vector target(const Values& x) const;
  [[nodiscard]] SyntheticSample sample(Index n_rows, std::uint64_t random_state = 0) const;

  /// The error of any estimate of the coefficients.
  [[nodiscard]] double error(const Values& coefficients, Norm norm) const;
  /// The error of the classical fit with a linear filter. Costs about n dimension + dimension^3.
  [[nodiscard]] ErrorPath error_path(const SyntheticSample& sample, const Filter& filter,
                                     const Values& regularization, Norm norm) const;

 private:
  Regularity regularity_;
  SyntheticOptions options_;
  Vector eigenvalues_;
  Vector coefficients_;
};

struct RateOptions {
  std::vector<Index> sizes{1000, 2000, 4000, 8000, 16000, 32000};
  int repeats = 20;
  std::uint64_t random_state = 0;
  Resources resources{};
  /// As in regression. A robust fit finds its weights and targets at a lambda of its own choice, and keeps
  /// them along the path.
  Method method = Method::empirical;
  std::optional<double> contamination{};
};

/// For each size: the lambda with the least mean error over the repeats, and that error.
struct MeasuredRate {
  Vector sizes;
  Vector regularization;
  Vector error;
  double slope;  ///< of log error against log n, to set beside predicted_slope
};

[[nodiscard]] MeasuredRate measure_rate(const SyntheticProblem& problem, const Filter& filter, Norm norm,
                                        const RateOptions& options = {});

}  // namespace gramian::theory
