// Shrinkage pulls towards uncorrelated columns of equal variance. That is far from the truth where columns
// are nearly tied, as a fund is to its index, and there the rows know better. These two steps keep such
// relations.
#pragma once

#include "gramian/types.hpp"

namespace gramian::detail {

// The part of each column's variance that it shares neither with its nearest column nor with the leading
// factor. In those units, twins differ by about as much as any column varies, so shrinking leaves their
// difference alone, however few the rows.
[[nodiscard]] Vector own_variances(const Matrix& scatter);

// The symmetric matrix with the correlations of `shape` and these variances.
[[nodiscard]] Matrix with_variances(const Matrix& shape, const Vector& variances);

// Nearly the same, but a combination of the columns that hardly varies stays so. With R the correlations and
// 1 + e the factors that the deviations need, R becomes A R A' for A = I + R (R + t)^-1 diag(e). The filter
// stops e in directions whose variance is below t.
[[nodiscard]] Matrix towards_variances(const Matrix& shape, const Vector& variances);

}  // namespace gramian::detail
