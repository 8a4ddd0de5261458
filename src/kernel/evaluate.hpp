// Kernel values, on the calling thread. The kernel must have every gamma set.
#pragma once

#include "kernel/definition.hpp"

namespace gramian::detail {

// out(i, j) = k(a_i, b_j)
void evaluate_kernel(const Kernel& kernel, const AnyRows& a, const AnyRows& b, Eigen::Ref<Matrix> out);
// k(x_i, x_i)
[[nodiscard]] Vector kernel_diagonal(const Kernel& kernel, const AnyRows& x);

// out(i, j) pairs the sparse rows a_i and b_j, at a cost that follows their stored values and not their
// width. As for dense rows, that is exactly symmetric, and equal rows are at distance 0. Sobolev's pairing is
// not served.
void pair_sparse_rows(simd::Pairing pairing, const AnyRows& a, const AnyRows& b, Eigen::Ref<Matrix> out);

}  // namespace gramian::detail
