// Solves (K + D) a + b = y by preconditioned conjugate gradients. With an intercept b, a sums to 0, which the
// preconditioner sees to. Products in single precision do the work, and one in double precision then gives
// the true residual to go on from, unless their rounding is known to be far below the goal.
#pragma once

#include "span/vecchia.hpp"

namespace gramian::detail {

struct RidgeSystem {
  const KernelOperator& kernel;
  const VecchiaInverse& preconditioner;
  const Vector& noises;  // D
  const Vector& shares;  // of the weight, which residuals are measured by
  bool intercept;
};

// Of the first column's root mean square residual, which bounds the error of its fitted values.
struct Goal {
  double residual;
  double allowance = 0;  // each step adds this: the harder the solve, the less is asked of it

  [[nodiscard]] double after(Index steps) const {
    return residual + allowance * static_cast<double>(std::min<Index>(steps, 30));
  }
};

struct Iterated {
  Matrix dual;
  Vector intercept;
  double residual;
  Index steps;
};

// Until the first column of y reaches the goal, or stops improving. Other columns take as many steps.
[[nodiscard]] Iterated conjugate_gradients(const RidgeSystem& system, const Columns& y, const Goal& goal);

}  // namespace gramian::detail
