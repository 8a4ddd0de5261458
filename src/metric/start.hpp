// Where the descent starts. A gradient sees nothing of structure far below the present lengths, so every
// scale from the whole sample's down to that of neighbouring rows is tried first.
#pragma once

#include "metric/block.hpp"

namespace gramian::detail {

struct Start {
  Hyperparameters at;
  double common;           // as in Lengths
  bool is_ripple = false;  // along one column, which may show in few of the rows
};

[[nodiscard]] Start find_start(const LearningRows& rows, const KernelFamily& family, Random& random);

}  // namespace gramian::detail
