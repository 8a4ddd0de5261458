// Sample eigenvalues are more spread out than the true ones. This filter replaces each by o_j = u_j' Sigma
// u_j, the true variance along its eigenvector, which is the best that can be done without turning them.
//
// For E = sum_i s_i x_i x_i' and a complex z, t(z) = tr Sigma (E - z)^-1 = sum_j o_j / (mu_j - z) is known
// from the eigenvalues mu alone (Ledoit and Peche's identity, with a weight for each row):
//
//     sum_i s_i t / (1 + s_i t) = sum_j mu_j / (mu_j - z)
//
// Just above mu_j, the imaginary part of t is a local mean of the o. A few steps then undo that smoothing.
#pragma once

#include "gram/sample_size.hpp"

namespace gramian::detail {

// `values` are all the eigenvalues, decreasing.
[[nodiscard]] Vector shrunk_eigenvalues(const Vector& values, const SampleSize& size);

// The share of the eigenvalues' standard deviation that was taken for noise, as linear shrinkage states it.
[[nodiscard]] double spread_removed(const Vector& values, const Vector& shrunk);

// Filters the eigenvalues of a covariance, and returns that share.
[[nodiscard]] double shrink_nonlinearly(Matrix& matrix, const SampleSize& size);

}  // namespace gramian::detail
