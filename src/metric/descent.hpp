// Stochastic gradient descent on blocks of rows, by Adam's method.
#pragma once

#include "metric/block.hpp"

namespace gramian::detail {

// Its rate falls to 0 over the second half of all the steps that are planned.
class Descent {
 public:
  Descent(const LearningRows& rows, Hyperparameters start, std::uint64_t seed);

  // On the first `available` rows.
  void run(int steps, Index available);
  [[nodiscard]] const Hyperparameters& at() const { return at_; }

 private:
  [[nodiscard]] Vector gradient_on(Index available) const;

  const LearningRows& rows_;
  Hyperparameters at_;
  std::uint64_t seed_;
  int step_ = 0;
  Vector mean_;  // of the recent gradients, and of their squares
  Vector square_;
};

}  // namespace gramian::detail
