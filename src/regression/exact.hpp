// Exact kernel ridge regression without the exact span: (K + n lambda / w) alpha = y, by Cholesky if the
// sample is small and otherwise by conjugate gradients, preconditioned with a low-rank factor of K.
#pragma once

#include <optional>

#include "projection/coordinates.hpp"
#include "projection/kernel_tiles.hpp"

namespace gramian::detail {

class ExactRidge {
 public:
  struct Fit {
    Matrix dual;  // on the kernel against each live row
    Vector intercept;
  };

  // `rough` may hold coordinates that have been computed already.
  ExactRidge(Problem& problem, bool intercept, double solver_tol, const Coordinates* rough);

  // Nothing if lambda is too small for the system to be positive definite in floating point.
  [[nodiscard]] std::optional<Fit> solve(const Vector& weights, const Columns& y, double regularization);
  [[nodiscard]] FeatureMap map() const { return pool_.as_landmarks(); }

 private:
  struct System;

  [[nodiscard]] bool solve_directly(const System& system, Matrix& right) const;
  [[nodiscard]] double solve_iteratively(const System& system, Matrix& right, Index most_steps);
  void prepare_factor(double regularization);

  Problem& problem_;
  bool intercept_;
  double solver_tol_;
  RowList rows_;
  Pool pool_;
  KernelTiles kernel_;
  Matrix factor_;
};

}  // namespace gramian::detail
