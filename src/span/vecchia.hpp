// An approximate inverse of C = K + D, for a diagonal D of noise variances:
//
//     C ~ F F' + (G' G)^-1
//
// F is a few hundred Nystrom coordinates, and holds what is smooth. The rest is local, so each cluster is
// taken to depend on its nearest earlier rows alone (Vecchia's approximation), which makes G sparse and
// triangular. It is close enough to give a likelihood and leave-one-out residuals, and to precondition C.
#pragma once

#include "span/kernel_operator.hpp"

namespace gramian::detail {

// With an intercept, the inverse P is that on the vectors that sum to 0.
class VecchiaInverse {
 public:
  // `factor` is F', and must outlive it. Each cluster depends on the first `neighbours` of the kernel's list.
  VecchiaInverse(const KernelOperator& kernel, const Matrix& factor, Index neighbours, const Vector& noises,
                 bool intercept);

  [[nodiscard]] Matrix times(const Columns& v) const;
  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }
  // Of C; with an intercept, times 1' C^-1 1.
  [[nodiscard]] double log_determinant() const { return log_determinant_; }

 private:
  // A cluster's rows of G.
  struct Strip {
    RowList members;  // the neighbours, then the cluster
    Matrix entries;   // with a column for each of those
  };

  [[nodiscard]] Matrix local_times(const Columns& v) const;  // G' G v

  const Matrix& factor_;
  std::vector<Strip> strips_;
  Matrix inner_;  // the Cholesky factor of I + F' G' G F
  Vector mean_;   // C^-1 1 over the root of its sum, or empty
  Vector diagonal_;
  double log_determinant_ = 0;
};

}  // namespace gramian::detail
