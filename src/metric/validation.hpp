// Whether a learned metric predicts better than the plain one, on rows that took no part in learning it.
#pragma once

#include "metric/block.hpp"

namespace gramian::detail {

// The validation rows are those from `first` on. Each is predicted from the other rows of a block.
class Validation {
 public:
  Validation(const LearningRows& rows, Index first, const Hyperparameters& plain,
             const Hyperparameters& learned, std::uint64_t seed);

  // The mean gain of the validation rows, over its standard error.
  [[nodiscard]] double lead() const;
  [[nodiscard]] bool accepts() const;
  // Their loss then, over that under a metric that has since been learned from them too; at least 1.
  [[nodiscard]] double optimism_of(const Hyperparameters& relearned) const;

 private:
  // The size of each row's leave-one-out residual in the first block that holds it.
  struct Residuals {
    Vector training;
    Vector validation;
  };
  [[nodiscard]] Residuals residuals(const Hyperparameters& at) const;

  const LearningRows& rows_;
  Index first_;
  std::vector<Block> blocks_;
  Residuals plain_;
  Residuals learned_;
};

}  // namespace gramian::detail
