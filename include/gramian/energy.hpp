// Giulini's robust estimate of the energy N(theta) = E <theta, X>^2 in a single direction, and the
// polarization that turns such estimates into a matrix.
#pragma once

#include "gramian/resources.hpp"
#include "gramian/types.hpp"

namespace gramian {

/// The influence function: -log(1 - t + t^2 / 2) on [0, 1], log 2 above 1, and odd.
[[nodiscard]] double psi(double t);

/// The root S of sum_i psi(sharpness (q_i / S - 1)) = 0 for squares q_i >= 0, or 0 if there is none.
/// `sharpness` is the paper's lambda: the larger, the sooner a large square is clipped.
[[nodiscard]] double energy(const Values& squares, double sharpness);

/// The same at Catoni's choice of sharpness for confidence 1 - 2 epsilon: m sqrt(a (1 - a) / v), with
/// m and v the mean and variance of the squares and a = min(2 log(1 / epsilon) / n, 1 / 2).
[[nodiscard]] double tuned_energy(const Values& squares, double epsilon = 0.1);

/// The tuned energy of the rows of `x` along `direction`, which is not normalised.
[[nodiscard]] double directional_energy(const Rows& x, const Values& direction, double epsilon = 0.1);

/// C(W): entry (i, j) is a quarter of the tuned energy of w_i + w_j less that of w_i - w_j, for the
/// columns w of W. One pass over the n rows for each of the d^2 energies, as a rule.
[[nodiscard]] Matrix polarize(const Rows& w, double epsilon = 0.1, const Resources& resources = {});

}  // namespace gramian
