// Eigenpairs of a symmetric positive semi-definite matrix.
#pragma once

#include <optional>

#include "gramian/resources.hpp"
#include "gramian/types.hpp"

namespace gramian {

struct Spectrum {
  Vector values;   ///< decreasing
  Matrix vectors;  ///< orthonormal, one column for each value
};

/// The `count` leading pairs, or all. Repeated eigenvalues are returned as often as they occur.
[[nodiscard]] Spectrum eigenpairs(const Columns& symmetric, std::optional<Index> count = {},
                                  const Resources& resources = {});

}  // namespace gramian
