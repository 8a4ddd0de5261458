// Stochastic gradient descent on blocks of rows, by Adam's method.
#pragma once

#include "metric/start.hpp"

namespace gramian::detail {

// Its rate falls to 0 over the second half of the `planned` steps.
class Descent {
 public:
  Descent(const LearningRows& rows, const KernelFamily& family, const Start& start, int planned,
          std::uint64_t seed);

  // Up to that step, on the first `available` rows.
  void run(int last_step, Index available);
  [[nodiscard]] const Hyperparameters& at() const { return at_; }

 private:
  [[nodiscard]] Vector gradient_on(Index available) const;
  Vector gradient_where_valid(Index available);

  const LearningRows& rows_;
  const KernelFamily& family_;
  Hyperparameters at_;
  Vector start_;  // of the kernel
  double planned_;
  double seeking_steps_;  // in which blocks seek features: all, if the start has found one
  std::uint64_t seed_;
  int step_ = 0;
  Vector mean_;  // of the recent gradients, and of their squares
  Vector square_;
};

}  // namespace gramian::detail
