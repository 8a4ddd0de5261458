// Newton's method for a convex loss on coordinates. It minimises
//
//     sum_i share_i loss(y_i, z_i' beta + b)  +  (1/2) sum_j weight_j (beta_j - anchor_j)^2
//
// Each step is a weighted ridge regression, so it costs one Gram matrix, and sees the rows as every other
// stage does: stored, recomputed, or spread over processes.
#pragma once

#include "features/coordinates.hpp"
#include "loss/row_loss.hpp"

namespace gramian::detail {

struct LossProblem {
  const Coordinates& z;
  RowLoss loss;
  Vector y;
  Vector shares;  // of the weight; they sum to 1 over all processes
  bool fits_intercept = true;
  double first_intercept = 0;  // the best b for beta = 0; without an intercept, b stays there

  [[nodiscard]] double mean(const Vector& values) const;
  [[nodiscard]] double mean_loss(const Vector& predictor) const {
    return mean(loss_values(loss, y, predictor));
  }
};

struct Penalty {
  Vector weights;   // an infinite one holds its coefficient at 0
  Vector anchor{};  // empty for 0
};

enum class Convergence {
  reached,
  unbounded,  // the loss has stopped falling, but only as some predictors go to minus infinity
  unfinished,
};

struct Iterate {
  explicit Iterate(const LossProblem& problem);  // beta = 0

  Vector coefficients;  // beta, then b
  Vector predictor;     // of this process's rows
  Convergence convergence = Convergence::reached;
  Index steps = 0;

  [[nodiscard]] auto beta() const { return coefficients.head(coefficients.size() - 1); }
  [[nodiscard]] double intercept() const { return coefficients(coefficients.size() - 1); }
  void shift(double by);
};

// The derivatives of the mean loss by (beta, b).
struct Quadratic {
  Matrix hessian;
  Vector gradient;
};
[[nodiscard]] Vector gradient_at(const LossProblem& problem, const Vector& first_slopes);
[[nodiscard]] Quadratic quadratic_at(const LossProblem& problem, const Iterate& at);

// The least point of the quadratic plus the penalty.
struct NewtonStep {
  Vector direction;
  double decrement;  // twice the fall that it promises
  Matrix whitening;  // if asked for: W with W' W the inverse of the whole Hessian
};
[[nodiscard]] NewtonStep newton_step(const LossProblem& problem, const Quadratic& quadratic,
                                     const Penalty& penalty, const Iterate& at, bool wants_inverse = false);

// Moves along the direction, halving it until the objective falls. Returns the share of it that was taken,
// and the largest change to a predictor.
struct Move {
  double length;
  double largest_change;
};
Move descend(const LossProblem& problem, const Penalty& penalty, const Vector& direction, Iterate& at);

// Steps until the decrement is within `tolerance`, and enters how that ended.
void minimise(const LossProblem& problem, const Penalty& penalty, double tolerance, Iterate& at);

}  // namespace gramian::detail
