// Plain kernel PCA where the kernel matrix has no low rank, judged by its answer.
//
// A block Krylov iteration in single precision finds the leading directions of a subsample, starting from
// those of a small projection. PCA of all the rows within those directions then misses about
//
//     (1/s - 1/n) E[t^2 e] / (mu (mu - mu_last))
//
// of an eigenvalue mu, for s of n rows, where t is a row's score and e its energy outside the directions. So
// s grows until that is small, and the cost is linear in n from there on. For an exact answer, Lanczos
// iteration on all the rows, in double precision, takes the place of both.
#pragma once

#include "features/pool.hpp"
#include "features/project.hpp"

namespace gramian::detail {

struct KrylovPlan {
  Index count;  // of components
  bool centred;
  double tol;       // of their eigenvalues' relative error
  Index most_rows;  // of the subsample
};

// Orthonormal coordinates on the span of those components and the mean. `start` are Nystrom coordinates.
[[nodiscard]] Coordinates krylov_span(const Inputs& inputs, const Coordinates& start, const KrylovPlan& plan,
                                      Diagnostics& diagnostics);

// The same on all the rows, with residuals of at most the plan's `tol` times the largest eigenvalue.
[[nodiscard]] Coordinates lanczos_span(const Inputs& inputs, const KrylovPlan& plan);

// The positive eigenvalues of the Gram operator of the weighted pool, decreasing. Costs about 2 n^3.
[[nodiscard]] Vector exact_eigenvalues(const Pool& pool, const Vector& weights, bool centred);

}  // namespace gramian::detail
