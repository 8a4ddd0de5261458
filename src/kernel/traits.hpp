// What is known of a kernel without evaluating it, carried through sums and products.
#pragma once

#include <functional>
#include <optional>

#include "core/diagnostics.hpp"
#include "kernel/definition.hpp"

namespace gramian::detail {

// The terms of a sum, or the factors of a product. Null for any other kernel.
[[nodiscard]] const std::vector<Kernel>* parts_of(const Kernel& kernel);
[[nodiscard]] inline bool is_leaf(const Kernel& kernel) { return parts_of(kernel) == nullptr; }
// The kernels in it that are neither sums nor products, in order; and the kernel with each of them changed.
[[nodiscard]] std::vector<Leaf> leaves_of(const Kernel& kernel);
[[nodiscard]] Kernel map_leaves(const Kernel& kernel, const std::function<Kernel(const Kernel&)>& change);

void validate_kernel(const Kernel& kernel);
// Throws DataError for rows on which the kernel is not defined.
void check_domain(const Kernel& kernel, const AnyRows& x, const Vector& scale);

// Those that all its leaves declare.
[[nodiscard]] KernelTraits traits_of(const Kernel& kernel);
[[nodiscard]] bool has_spectral_measure(const Kernel& kernel);
[[nodiscard]] bool has_parameter(const Kernel& kernel, std::string_view name);
// An upper bound on the dimension of the feature space; infinity if there is none.
[[nodiscard]] double feature_dimension(const Kernel& kernel, Index columns);

// Whether it spans the same functions when the columns are shifted and scaled, and no gamma ties it to their
// units.
[[nodiscard]] bool is_open_to_standardising(const Kernel& kernel);

// Whether a gamma is left to be chosen.
[[nodiscard]] bool needs_gamma(const Kernel& kernel);

// With change(name, value) for each parameter that may be any positive number, a sum's later weights among
// them.
[[nodiscard]] Kernel map_parameters(const Kernel& kernel,
                                    const std::function<double(std::string_view, double)>& change);

[[nodiscard]] KernelSummary summary_of(const Kernel& kernel);

}  // namespace gramian::detail
