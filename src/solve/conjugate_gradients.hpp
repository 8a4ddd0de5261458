// Solves (K + D) a + b = y by preconditioned conjugate gradients. With an intercept b, a sums to 0, which the
// preconditioner must see to. Products in single precision do the work, and one in double precision then
// gives the true residual to go on from, unless their rounding is known to be far below the goal.
#pragma once

#include "operator/kernel_operator.hpp"

namespace gramian::detail {

struct RidgeSystem {
  const KernelOperator& kernel;
  std::function<Matrix(const Columns&)> preconditioner;
  const Vector& noises;  // D
  const Vector& shares;  // of the weight, which residuals are measured by
  bool intercept;
};

// Of the root mean square residuals, which bound the errors of the fitted values.
struct Goal {
  Vector units;  // of the first columns of y. Any others just take as many steps
  double residual;
  double allowance = 0;  // each step adds this: the harder the solve, the less is asked of it

  [[nodiscard]] double after(Index steps) const {
    return residual + allowance * static_cast<double>(std::min<Index>(steps, 30));
  }
};

struct Iterated {
  Matrix dual;
  Vector intercept;
  double residual = 0;  // the largest, in the goal's units
  double rounding = 0;  // the residual that double precision cannot tell from 0
  Index steps = 0;
};

// Until the goal is reached, or the residual stops improving.
[[nodiscard]] Iterated conjugate_gradients(const RidgeSystem& system, const Columns& y, const Goal& goal);

}  // namespace gramian::detail
