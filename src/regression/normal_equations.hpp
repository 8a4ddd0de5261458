// Sigma beta = gamma in the eigenbasis of Sigma, where every filter and every lambda costs next to nothing.
#pragma once

#include <cstdint>
#include <vector>

#include "gram/moments.hpp"
#include "gramian/filter.hpp"

namespace gramian::detail {

struct NormalEquations {
  Vector values;    // the positive eigenvalues of Sigma
  Matrix vectors;   // k x r
  Vector z_mean;    // zeros without an intercept
  Matrix moments;   // gamma in the eigenbasis, r x t
  Vector y_mean;    // t
  Vector y_energy;  // t: the mean square about y_mean

  [[nodiscard]] double largest() const { return values.size() > 0 ? values(0) : 1; }
};

// `moments` are of (z, y), with z of this rank.
[[nodiscard]] NormalEquations decompose(const Moments& moments, Index rank);

// How strongly to regularize.
struct Strength {
  double regularization = 0;  // 1 / steps for conjugate gradients
  std::int64_t steps = 0;     // for an iterative filter, unless regularization is 0
  Index leading = 0;          // for cut-off, if given as a number of directions
};

// One target's coefficients in the eigenbasis, a column for each strength.
[[nodiscard]] Matrix filtered_coefficients(const Values& eigenvalues, const Values& moments,
                                           const Filter& filter, const std::vector<Strength>& strengths);

// The deviance of the restricted marginal likelihood, -2 log L, for Tikhonov's filter at each lambda. It
// needs only the spectrum, and varies far less between samples than a held-out error does.
[[nodiscard]] Vector deviances(const NormalEquations& equations, Index target, const Vector& regularization,
                               double count, bool intercept);

// From 100 times the largest eigenvalue down past the smallest, four to a decade.
[[nodiscard]] Vector regularization_grid(const NormalEquations& equations);

}  // namespace gramian::detail
