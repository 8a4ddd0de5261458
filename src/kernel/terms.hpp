// Any kernel as the plain ones that it adds up or multiplies, for a user to read.
#pragma once

#include <vector>

#include "gramian/kernel.hpp"

namespace gramian::detail {

// The length scales are in the units of the kernel's inputs, of which a named kernel has `width`.
[[nodiscard]] std::vector<KernelTerm> terms_of(const Kernel& kernel, Index width);

}  // namespace gramian::detail
