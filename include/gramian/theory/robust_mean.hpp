// The practical form of Giulini's section 6: the tuned energies and the updates of her section 4, applied
// to random matrices. These need no moment bounds and suit small samples, but come with no interval.
#pragma once

#include <cstdint>
#include <vector>

#include "gramian/resources.hpp"
#include "gramian/types.hpp"

namespace gramian::theory {

struct MeanOptions {
  double epsilon = 0.1;
  int updates = 4;
  /// Covariance only: the seed of the shuffle that forms the blocks.
  std::uint64_t random_state = 0;
  Resources resources{};
};

/// E A for symmetric matrices: the estimate for their positive parts less that for their negative parts.
[[nodiscard]] Matrix robust_mean(const std::vector<Matrix>& matrices, const MeanOptions& options = {});

/// The covariance without a centre: the robust mean of the sample covariances of random blocks of rows.
/// Up to block_size - 1 rows are left over.
[[nodiscard]] Matrix block_covariance(const Rows& x, const MeanOptions& options = {}, Index block_size = 2);

}  // namespace gramian::theory
