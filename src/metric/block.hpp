// A Gaussian process on a few hundred rows, which stands in for the one on all of them.
#pragma once

#include "core/random.hpp"
#include "metric/hyperparameters.hpp"

namespace gramian::detail {

struct Block {
  RowList rows;
  Index near = 0;  // the first rows are neighbourhoods, and the others were drawn at random
};

// From the first `available` rows: all of them if they are few. Neighbours are nearest under `at`.
[[nodiscard]] Block draw_block(const LearningRows& rows, const Hyperparameters& at, Index available,
                               Random& random);

// With C = K + noise, and P its inverse with the mean projected out, a = P u are the dual coefficients and
// a_i / P_ii the leave-one-out residuals. u is not y but the pseudo-observations of an M-estimate, so that
// heavy-tailed noise is not taken for structure.
class BlockFit {
 public:
  // Throws NumericalError if C cannot be factorised.
  BlockFit(const LearningRows& rows, const Block& block, const Hyperparameters& at);

  // -2 log of the restricted likelihood, at the best scale.
  [[nodiscard]] double deviance() const;
  // Of y, for each row and target.
  [[nodiscard]] Matrix held_out_residuals() const;
  // Of a mixture of the deviance, and the rows times the logarithm of the mean squared leave-one-out
  // residual.
  [[nodiscard]] Hyperparameters gradient() const;

 private:
  void prepare_inputs();
  void invert_covariance();
  void estimate_target(Index target);
  [[nodiscard]] Matrix objective_by_covariance() const;
  void add_blend_gradient(const Matrix& by_covariance, Hyperparameters& gradient) const;
  void add_radial_gradient(const Matrix& by_covariance, Hyperparameters& gradient) const;

  const LearningRows& rows_;
  const Block& block_;
  const Hyperparameters& at_;
  RowMatrix design_;
  RowMatrix inputs_;
  RowMatrix bases_;  // of each row's warps
  Vector noises_;
  Matrix precision_;
  double log_determinant_ = 0;
  Matrix y_;
  Matrix pseudo_;
  Matrix dual_;
};

}  // namespace gramian::detail
