// What each filter means for a loss other than the squared one, and its lambda chosen on folds. Under the
// squared loss, each of these would be that filter:
//
//     tikhonov            the penalty lambda |beta|^2 / 2
//     iterated-tikhonov   that penalty again, about the last fit: the proximal point method
//     cutoff              no penalty, on the directions whose eigenvalue is at least lambda
//     landweber           gradient descent, stopped early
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

  // `at` may be the fit at any greater strength.
  void solve(const LossProblem& problem, const Strength& strength, Iterate& at) const;
};

// From any start. A pinball loss is rounded less and less: down to its own width, or for the second, to a
// millionth of the target's spread.
void solve_rounded(LossProblem problem, const Regularizer& regularizer, const Strength& strength,
                   Iterate& at);
void solve_unrounded(LossProblem problem, const Regularizer& regularizer, const Strength& strength,
                     Iterate& at);

// Each row's predictor in a fit without its fold.
class FoldFits {
 public:
  using Solver = std::function<void(const LossProblem&, Iterate&)>;

  // `folds` are as from fold_numbers().
  FoldFits(const LossProblem& problem, Vector folds, Index count);
  // Each fold's fit starts from its last one.
  [[nodiscard]] Vector held_out(const LossProblem& problem, const Solver& solve);

 private:
  Vector folds_;
  std::vector<Iterate> iterates_;
};

struct ChosenStrength {
  Strength strength;
  RowLoss loss;  // a pinball loss has the width at which it was fitted
  Vector held_out;
  double held_out_loss;
  RegularizationPath path;
};

// From the listed lambdas, or else from a ladder that is followed down until the held-out loss rises.
[[nodiscard]] ChosenStrength choose_on_folds(LossProblem problem, const Regularizer& regularizer,
                                             const std::vector<double>& listed, FoldFits& folds);

}  // namespace gramian::detail
