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

/// A spectral filter for a covariance of `n` independent rows (one fewer if their mean was subtracted): for
/// each of its eigenvalues, all given and decreasing, the variance that new rows can be expected to have
/// along that eigenvector. The sum is kept. With fewer rows than columns, the zeros become positive.
[[nodiscard]] Vector nonlinear_shrinkage(const Values& eigenvalues, double n);

}  // namespace gramian
