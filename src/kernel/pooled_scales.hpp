// Columns that share a unit, as pixels do, should keep their proportions: standardised, a quiet one is mostly
// noise, and counts as much as any other. Columns in different units must be standardised. Only their values
// can tell which it is: many columns that span the same values seldom do so by chance.
#pragma once

#include "gramian/types.hpp"

namespace gramian::detail {

// Each of them is repaired first, and they give a standard deviation within 1%.
inline constexpr Index kPooledRows = 5000;

// With s a column's own scale and S that of the loud columns, a quieter one gets s (S / s)^a. The power a is
// the belief that the unit is shared. No column counts for more than a loud one, so a wrong belief costs
// little.
[[nodiscard]] Vector pooled_scales(const Vector& own, const Rows& rows, const Vector& weights);

}  // namespace gramian::detail
