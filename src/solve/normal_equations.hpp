// Sigma beta = gamma in the eigenbasis of Sigma, where every filter and every lambda costs next to nothing.
#pragma once

#include <algorithm>

#include "gram/moments.hpp"

namespace gramian::detail {

struct NormalEquations {
  Vector values;    // the positive eigenvalues of Sigma
  Matrix vectors;   // k x r
  Vector z_mean;    // zeros without an intercept
  Matrix moments;   // gamma in the eigenbasis, r x t
  Vector y_mean;    // t
  Vector y_energy;  // t: the mean square about y_mean

  [[nodiscard]] double largest() const { return values.size() > 0 ? values(0) : 1; }
  // The parts of a target's energy along each eigenvector, and outside them all. A residual is summed from
  // these, since a difference from the whole would be left with the rounding of the smallest eigenvalues.
  [[nodiscard]] Vector explained(Index target) const {
    return (moments.col(target).array() / values.array().sqrt()).square();
  }
  [[nodiscard]] double unexplained(Index target) const {
    return std::max(y_energy(target) - explained(target).sum(), 0.0);
  }
};

// `moments` are of (z, y), with z of this rank.
[[nodiscard]] NormalEquations decompose(const Moments& moments, Index rank);

// The deviance of the restricted marginal likelihood, -2 log L, for Tikhonov's filter at each lambda. It
// needs only the spectrum, and varies far less between samples than a held-out error does.
[[nodiscard]] Vector deviances(const NormalEquations& equations, Index target, const Vector& regularization,
                               double count, bool intercept);

// From 100 times the largest eigenvalue down past the smallest, four to a decade.
[[nodiscard]] Vector regularization_grid(const NormalEquations& equations);

}  // namespace gramian::detail
