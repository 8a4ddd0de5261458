// What each filter means for a loss other than the squared one, and its lambda chosen on folds. Under the
// squared loss, each of these would be that filter:
//
//     tikhonov            the penalty lambda |beta|^2 / 2
//     iterated-tikhonov   that penalty again, about the last fit: the proximal point method
//     landweber           under a log link, gradient descent, stopped early
//     any other           the penalty (1 / zeta(mu) - mu) beta^2 / 2 along each eigenvector of Sigma; so
//                         cut-off has none where mu is at least lambda, and holds the others at 0
#pragma once

#include <functional>

#include "gramian/regression.hpp"
#include "loss/newton.hpp"
#include "solve/filter.hpp"

namespace gramian::detail {

// Along the eigenvectors of the sample's Sigma, without those that are lost in rounding.
struct PrincipalCoordinates {
  Coordinates z;
  Vector eigenvalues;
  Vector origin;  // what z's map gives where z is 0
};
[[nodiscard]] PrincipalCoordinates principal_coordinates(const Coordinates& z, bool centred);

struct Regularizer {
  Filter filter;
  Vector eigenvalues;        // of the problem's first coordinates
  double tolerance;          // of Newton's decrement
  double fixed_penalty = 0;  // of any later coordinates, in place of the filter

  [[nodiscard]] bool is_descent(const LossProblem& problem, const Strength& strength) const;
  // `at` may be the fit at any greater strength. Unless it `is_near`, a pinball loss is rounded less and
  // less, down to its own width.
  void solve(const LossProblem& problem, const Strength& strength, Iterate& at, bool is_near = false) const;
};

// With a pinball loss rounded by only a millionth of the target's spread.
void solve_unrounded(LossProblem problem, const Regularizer& regularizer, const Strength& strength,
                     Iterate& at);

struct ChosenStrength {
  Strength strength;
  RowLoss loss;  // a pinball loss has the width at which it was fitted
  Vector held_out;
  double held_out_loss;
  RegularizationPath path;
};

// From the listed lambdas, or else from a ladder that is followed down until the held-out loss rises.
[[nodiscard]] ChosenStrength choose_on_folds(LossProblem problem, const Regularizer& regularizer,
                                             const std::vector<double>& listed, const Vector& folds,
                                             Index count);

}  // namespace gramian::detail
