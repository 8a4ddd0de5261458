// What is known of a kernel without evaluating it.
#pragma once

#include <functional>
#include <optional>

#include "gramian/kernel.hpp"

namespace gramian::detail {

// Whether `test` holds for any kernel that is not itself a sum or a product.
[[nodiscard]] bool any_leaf(const Kernel& kernel, const std::function<bool(const Kernel&)>& test);
// The kernel with `change` applied to each of those.
[[nodiscard]] Kernel map_leaves(const Kernel& kernel, const std::function<Kernel(const Kernel&)>& change);

void validate_kernel(const Kernel& kernel);
// Throws DataError for rows on which the kernel is not defined.
void check_domain(const Kernel& kernel, const Rows& x, const Vector& scale);

[[nodiscard]] bool has_gamma(const Kernel& leaf);
[[nodiscard]] std::optional<double> gamma_of(const Kernel& leaf);
[[nodiscard]] Kernel with_gamma(const Kernel& leaf, double gamma);

// A function of x - x' alone, and so bounded.
[[nodiscard]] bool is_shift_invariant(const Kernel& kernel);
// Positive semi-definite by construction, which a user's or a precomputed kernel need not be.
[[nodiscard]] bool is_trusted(const Kernel& kernel);
// An upper bound on the dimension of the feature space; infinity if there is none.
[[nodiscard]] double feature_dimension(const Kernel& kernel, Index columns);

}  // namespace gramian::detail
