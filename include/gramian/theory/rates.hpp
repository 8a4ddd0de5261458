// The quantities in Blanchard's analysis of beta = zeta(Sigma) gamma. Errors are squared norms.
#pragma once

#include <limits>
#include <optional>

#include "gramian/filter.hpp"
#include "gramian/types.hpp"

namespace gramian::theory {

/// N(lambda) = sum mu_j / (mu_j + lambda)
[[nodiscard]] double effective_dimension(const Values& eigenvalues, double regularization);

/// mu_j is about scale j^(-1 / decay), so N(lambda) grows as lambda^(-decay).
struct Decay {
  double decay;  ///< s
  double scale;
};

/// Fits a line to log mu_j against log j, with equal weight for each octave of j. It uses the `count`
/// largest eigenvalues; by default half of those above rounding error, as a sample's last ones read low.
[[nodiscard]] Decay fit_decay(const Values& eigenvalues, std::optional<Index> count = {});

/// beta = Sigma^smoothness h with |h| <= radius, and mu_j about j^(-1 / decay).
struct Regularity {
  double smoothness = 0.5;  ///< r; it may be infinite
  double decay = 0.5;       ///< s, in (0, 1]
  double radius = 1;        ///< R
  double noise = 0.1;       ///< sigma, the standard deviation of the noise
};

enum class Norm {
  hilbert,     ///< |beta-hat - beta|^2, the reconstruction error (theta = 0)
  prediction,  ///< |Sigma^(1/2) (beta-hat - beta)|^2, the excess risk (theta = 1/2)
};

inline constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/// (sigma^2 / (R^2 n))^(1 / (2 r + 1 + s))
[[nodiscard]] double a_priori_regularization(Index n_rows, const Regularity& regularity);

/// The slope of log error against log n: -2 (r + theta) / (2 r + 1 + s). A filter saturates: r counts
/// only up to its qualification less theta.
[[nodiscard]] double predicted_slope(const Regularity& regularity, Norm norm,
                                     double qualification = kUnlimited);

/// R^2 (R^2 n / sigma^2)^slope: the error, up to a constant.
[[nodiscard]] double predicted_error(Index n_rows, const Regularity& regularity, Norm norm,
                                     double qualification = kUnlimited);

/// Divide-and-average keeps the rate with n^alpha blocks for alpha up to 2 min(r, 1) / (2 r + 1 + s).
[[nodiscard]] double block_exponent(const Regularity& regularity);
[[nodiscard]] Index max_blocks(Index n_rows, const Regularity& regularity);

/// Suprema over 0 < t, lambda <= 1. Each is infinite if it keeps growing.
struct FilterConstants {
  double gain_bound;     ///< D = sup |t zeta(t)|
  double inverse_bound;  ///< E = sup lambda |zeta(t)|
  double qualification;  ///< the largest power with a finite residual_bound; infinite above 30
};

/// Found numerically, from lambda down to 1e-6 and t down to 1e-12; good to about 3%.
[[nodiscard]] FilterConstants filter_constants(const Filter& filter);

/// gamma_nu = sup |1 - t zeta(t)| (t / lambda)^nu for nu = `power`, where the residual is above rounding.
[[nodiscard]] double residual_bound(const Filter& filter, double power);

}  // namespace gramian::theory
