// Where the descent starts. A gradient sees nothing of structure far below the present lengths, so every
// scale from the whole sample's down to that of neighbouring rows is tried first.
#pragma once

#include "metric/block.hpp"

namespace gramian::detail {

struct Start {
  // One length for all columns on their robust scales, without warps: what the learned metric has to beat.
  Hyperparameters plain;
  double gamma;  // its weight
  Hyperparameters learned;
};

// It reads the first `available` rows.
[[nodiscard]] Start find_start(const LearningRows& rows, Index available, Random& random);

}  // namespace gramian::detail
