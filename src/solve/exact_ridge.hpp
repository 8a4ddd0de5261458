// Exact kernel ridge regression without the exact span: (K + n lambda / w) alpha = y, by Cholesky if the
// sample is small and otherwise by conjugate gradients, preconditioned with a low-rank factor of K.
#pragma once

#include <optional>

#include "core/diagnostics.hpp"
#include "features/kernel_tiles.hpp"

namespace gramian::detail {

class ExactRidge {
 public:
  struct Plan {
    bool intercept;
    double solver_tol;
    double memory;
    std::uint64_t seed;
  };
  struct Fit {
    Matrix dual;  // on the kernel against each member of the pool
    Vector intercept;
  };

  // The pool must outlive it. `factor` may hold coordinates of the pool that have been computed already.
  ExactRidge(const Pool& pool, const Plan& plan, Matrix factor = {});

  // For the weights and targets of the pool's members. Nothing if lambda is too small for the system to be
  // positive definite in floating point.
  [[nodiscard]] std::optional<Fit> solve(const Vector& weights, const Columns& y, double regularization,
                                         Diagnostics& diagnostics);

 private:
  struct System;
  struct Iteration {
    Matrix solution;
    double residual = 1;  // relative; it bounds the error of the fitted values
    Index steps = 0;
  };

  [[nodiscard]] std::optional<Matrix> solve_directly(const System& system, Matrix right) const;
  [[nodiscard]] Iteration solve_iteratively(const System& system, const Matrix& right, Index most_steps);
  void prepare_factor(double regularization);

  const Pool& pool_;
  Plan plan_;
  KernelTiles kernel_;
  Matrix factor_;
};

// The positive eigenvalues of the Gram operator of the weighted pool, decreasing. Costs about 2 n^3.
[[nodiscard]] Vector exact_eigenvalues(const Pool& pool, const Vector& weights, bool centred);

}  // namespace gramian::detail
