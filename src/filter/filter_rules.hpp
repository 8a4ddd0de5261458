// What the fits need to know about filters beyond their values.
#pragma once

#include <cstdint>
#include <vector>

#include "gramian/filter.hpp"

namespace gramian::detail {

void validate_filter(const Filter& filter);
void validate_regularization(const Regularization& regularization);
void validate_steps(const Filter& filter, std::int64_t steps);

// Whether the filter counts steps.
[[nodiscard]] bool is_iterative(const Filter& filter);

// For Landweber and the nu-method, on a spectrum with this largest eigenvalue: eta, and the two
// conversions between lambda and steps.
[[nodiscard]] double step_size(const Filter& filter, double largest);
[[nodiscard]] std::int64_t steps_for(const Filter& filter, double regularization, double largest);
[[nodiscard]] double regularization_after(const Filter& filter, std::int64_t steps, double largest);

// Conjugate gradients on diag(eigenvalues) beta = moments. Column j is beta after steps[j] steps.
[[nodiscard]] Matrix conjugate_gradient_path(const Values& eigenvalues, const Values& moments,
                                             const std::vector<std::int64_t>& steps);

}  // namespace gramian::detail
