// Kernel values, on the calling thread. The kernel must have every gamma set.
#pragma once

#include "kernel/definition.hpp"

namespace gramian::detail {

// out(i, j) = k(a_i, b_j)
void evaluate_kernel(const Kernel& kernel, const Rows& a, const Rows& b, Eigen::Ref<Matrix> out);
// k(x_i, x_i)
[[nodiscard]] Vector kernel_diagonal(const Kernel& kernel, const Rows& x);

}  // namespace gramian::detail
