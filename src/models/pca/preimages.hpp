// From scores back to rows, where no formula leads there: a kernel regression on the rows that the model
// keeps.
#pragma once

#include <mutex>

#include "gramian/pca.hpp"
#include "gramian/regression.hpp"

namespace gramian::detail {

// It costs the cube of those rows, so it is fitted when it is first needed, and only once.
class Preimages {
 public:
  [[nodiscard]] Matrix of(const KernelPca& pca, const Rows& scores);

 private:
  void fit(const KernelPca& pca);

  std::mutex mutex_;
  std::optional<Regressor> regression_;
  // The Wiener filter takes (x - mean) analysis synthesis'. All are empty without one.
  Vector mean_;
  Matrix analysis_;
  Matrix synthesis_;
};

}  // namespace gramian::detail
