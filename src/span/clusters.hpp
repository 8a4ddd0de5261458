// An order of a pool's members in which each run of kClusterRows lies close together.
#pragma once

#include "features/pool.hpp"

namespace gramian::detail {

inline constexpr Index kClusterRows = 256;

// The runs come in a random order, as Vecchia's approximation likes; only the last may be short.
// `coordinates` place the members of a precomputed kernel, which have no inputs.
[[nodiscard]] RowList clustered_order(const Pool& pool, const Matrix& coordinates, std::uint64_t seed);

}  // namespace gramian::detail
