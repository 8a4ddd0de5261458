// What Giulini's theorems promise about the energy N(theta) = E <theta, X>^2, or E theta' A theta,
// from the size of a sample and bounds on its moments alone. Numbers refer to her paper. Each statement
// holds with probability 1 - 2 epsilon for all directions at once. Infinity means "too few rows".
#pragma once

#include <optional>

#include "gramian/types.hpp"

namespace gramian::theory {

/// Upper bounds on the moments of a random vector X, or of a positive semi-definite random matrix A.
struct MomentBounds {
  /// kappa > 1: the largest E <theta, X>^4 / N(theta)^2 over all directions. It is 3 for a Gaussian.
  double kurtosis = 3;
  /// (E |X|^4)^(1/4), or (E |A|^2)^(1/4) in the operator norm.
  double s4 = 1;
  /// Tr(G). Unset: s4^2 / sqrt(kappa) takes its place in B*, which the proof allows and is never larger.
  std::optional<double> trace{};
  /// (E Tr(A^2))^(1/4). Unset: s4, which is right for vectors.
  std::optional<double> frobenius_s4{};
};

struct Interval {
  double estimate;  ///< N-hat of equation 2.12
  double lower;     ///< B-
  double upper;     ///< B+, which may be infinite
};

class Certificate {
 public:
  /// `threshold` is sigma, at most s4^2: energies below it are not told apart. Unset: the least that
  /// makes every bound finite (8 zeta(sigma) <= sqrt(n)), or 0 if none does.
  Certificate(Index n_rows, const MomentBounds& moments, double epsilon = 0.1,
              std::optional<double> threshold = {});

  [[nodiscard]] Index n_rows() const { return n_rows_; }
  [[nodiscard]] const MomentBounds& moments() const { return moments_; }
  [[nodiscard]] double epsilon() const { return epsilon_; }
  [[nodiscard]] double threshold() const { return threshold_; }
  /// The grid of equation 2.11: lambda_j, and beta_j, the precision of the Gaussian perturbation.
  [[nodiscard]] Vector sharpness() const;
  [[nodiscard]] Vector perturbation() const;

  /// The interval of proposition 2.1, from the n squares <theta, X_i>^2 along a unit direction.
  [[nodiscard]] Interval interval(const Values& squares) const;

  /// B* of proposition 2.3: it bounds |max(N, sigma) / max(N-hat, sigma) - 1| at the true `energy` N.
  [[nodiscard]] double relative_bound(double energy) const;
  /// The empirical estimator's relative error, given the largest |X_i| (proposition 5.1) ...
  [[nodiscard]] double empirical_bound_by_radius(double energy, double radius) const;
  /// ... or given (mean |X_i|^6)^(1/6) (proposition 5.2).
  [[nodiscard]] double empirical_bound_by_moment(double energy, double s6) const;
  /// A bound on |theta' Q+ theta - N(theta)| for the least-norm operator on a net (corollary 2.1,
  /// proposition 3.4). `energy` is N(theta) or, if that is unknown, theta' Q+ theta.
  [[nodiscard]] double operator_bound(double energy, double net_radius, double projection_loss = 0) const;

  /// About how many rows make every upper end finite; how many make the lower end positive where the
  /// estimate is `energy`; and how many make B*(energy) finite. Each may be infinite.
  [[nodiscard]] double rows_for_upper_bound() const;
  [[nodiscard]] double rows_for_lower_bound(double energy) const;
  [[nodiscard]] double rows_for_relative_bound(double energy) const;

 private:
  Index n_rows_;
  MomentBounds moments_;
  double epsilon_;
  double threshold_ = 0;
};

/// v_k of proposition 3.4: what a projection Pi_k loses. It takes the leading eigenvalues mu_i of G,
/// decreasing, and the distance |p_i - Pi_k p_i| of each unit eigenvector from its projection. If G has
/// no other eigenvalues, end the list with a 0.
[[nodiscard]] double projection_loss(const Values& eigenvalues, const Values& distances);

}  // namespace gramian::theory
