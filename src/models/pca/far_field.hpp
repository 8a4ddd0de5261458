// Under a radial kernel, all rows beyond its reach have the same reconstruction error. If tails are so heavy
// that ordinary rows lie there too, no limit on that error could both be passed and hold its rate. The
// orthogonal distance of the remotest rows is then multiplied by a factor that has no bound.
#pragma once

#include "gramian/types.hpp"

namespace gramian::detail {

struct FarField {
  Vector centre;  // of the kernel's inputs
  Vector scale;
  double unit;  // of remoteness, up to which the factor is 1

  // Minus the log density of independent Cauchy cells, so that one wild cell counts for less than many odd
  // ones.
  [[nodiscard]] Vector remoteness(const RowMatrix& inputs) const;
  [[nodiscard]] Vector factors(const RowMatrix& inputs) const {
    return (remoteness(inputs) / unit).cwiseMax(1);
  }
};

}  // namespace gramian::detail
