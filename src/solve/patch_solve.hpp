// The last solve of C = K + D in linear time. Vecchia's approximation gives the coefficients of the smooth
// part F. What they leave of the targets is then solved for exactly under K - F F' + D, on each cluster with
// a border of its nearest rows. That solution predicts within the cluster's box, its patch.
#pragma once

#include "solve/vecchia.hpp"

namespace gramian::detail {

class PatchSolver {
 public:
  // The pattern must outlive it.
  PatchSolver(const VecchiaPattern& pattern, Index border);

  struct Solution {
    Matrix coefficients;  // on the features of patches()
    Vector intercept;
    // For each row, as its own patch has them: C^-1 y, and the diagonal of C^-1.
    Matrix dual;
    Vector diagonal;
  };
  // The approximation must be at these noises, and have its diagonal.
  [[nodiscard]] Solution solve(const VecchiaInverse& approximate, const Vector& noises,
                               const Columns& y) const;
  [[nodiscard]] Patches patches() const;

 private:
  const VecchiaPattern& pattern_;
  std::vector<RowList> members_;  // of each patch: its border, then its cluster. F's pivots come before them
  RowList first_features_;        // of each patch, and then their number
};

}  // namespace gramian::detail
