// Concentration inequalities in a Hilbert space. Each bound holds with probability `confidence`.
#pragma once

#include <functional>

#include "gramian/types.hpp"

namespace gramian::theory {

/// |mean - E Z| <= 2 t (B / n + sigma / sqrt(n)) with t = log(2 / (1 - confidence)), for independent
/// vectors with |Z| <= B = `bound` and E |Z - E Z|^2 <= sigma^2 = `deviation`^2.
[[nodiscard]] double bernstein_bound(Index n_rows, double bound, double deviation, double confidence = 0.95);

/// What replaces n in that bound, up to a constant, when the vectors are weakly dependent: the largest
/// l with mixing(floor(n / l)) <= max(B / l, sigma / sqrt(l)), or 0 if there is none.
[[nodiscard]] Index effective_sample_size(Index n_rows, const std::function<double(Index lag)>& mixing,
                                          double bound, double deviation);

/// With W = (Sigma + lambda)^(-1/2) and t = log(12 / (1 - confidence)):
struct WhitenedDeviations {
  /// |W (gamma-hat - Sigma-hat beta)| <= 2 t (sigma sqrt(N / n) + 2 M / (n sqrt(lambda)))
  double cross_moment;
  /// |W (Sigma-hat - Sigma)|_HS <= 2 t (sqrt(N / n) + 2 / (n sqrt(lambda)))
  double gram;
};

/// Caponnetto and De Vito's bounds, which hold together, for |X| <= 1, |Y| <= M = `target_bound` and
/// Var(Y | X) <= sigma^2 = `noise`^2. N is the effective dimension of Sigma's `eigenvalues`.
[[nodiscard]] WhitenedDeviations caponnetto_de_vito_bounds(Index n_rows, const Values& eigenvalues,
                                                           double regularization, double noise,
                                                           double target_bound, double confidence = 0.95);

}  // namespace gramian::theory
