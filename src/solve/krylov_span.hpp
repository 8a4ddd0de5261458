// Plain kernel PCA where the kernel matrix has no low rank, judged by its answer.
//
// A block Krylov iteration on the fused product finds the leading directions of a subsample, starting from
// those of a small projection. PCA of all the rows within those directions then misses about
//
//     (1/s - 1/n) E[t^2 e] / (mu (mu - mu_last))
//
// of an eigenvalue mu, for s of n rows, where t is a row's score and e its energy outside the directions. So
// s grows until that is small, and the cost is linear in n from there on.
#pragma once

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

}  // namespace gramian::detail
