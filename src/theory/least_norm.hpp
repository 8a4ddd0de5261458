// The symmetric Q of least Frobenius norm with lower_i <= theta_i' Q theta_i <= upper_i.
//
// This is Goldfarb and Idnani's dual active-set method. Like coordinate ascent it raises the dual
// objective one violated constraint at a time, but it ends, and it proves infeasibility. Q is a combination
// of the theta theta' of the active constraints, whose inner products are (theta_i . theta_j)^2, so no
// vector of d^2 entries is ever formed.
#pragma once

#include <vector>

#include "gramian/types.hpp"

namespace gramian::detail {

class LeastNorm {
 public:
  explicit LeastNorm(Index dimension) : directions_(dimension, 0) {}

  // Adds constraints along the unit columns of `directions`, and moves from the last solution to the new
  // one. Throws DataError if there is none.
  void constrain(const Columns& directions, const Values& lower, const Values& upper);
  [[nodiscard]] Matrix matrix() const;
  [[nodiscard]] const Matrix& directions() const { return directions_; }

 private:
  // Q is the sum of sign multiplier theta theta'; the sign is + at a lower end and - at an upper one.
  struct Active {
    Index constraint;
    double sign;
    double multiplier;
    Vector overlaps;  // (theta . theta_i)^2 for every constraint i
  };

  [[nodiscard]] Vector overlaps_of(Index constraint) const;
  void activate(Index constraint, double sign, double violation);
  void release(Index position);

  Matrix directions_;
  Vector lower_;
  Vector upper_;
  std::vector<Active> active_;
  Matrix cholesky_;  // of the signed inner products of the active constraints, in its top left corner
};

}  // namespace gramian::detail
