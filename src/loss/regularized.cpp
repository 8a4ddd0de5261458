#include "loss/regularized.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "core/quantile.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

constexpr Index kMostGradedColumns = 300;  // beyond, Jacobi's rotations take seconds
constexpr double kNullShare = 1e-10;       // of the size of what a direction combines
constexpr double kNullEigenvalue = 1e-13;  // of the largest, where the Gram matrix itself is decomposed

// The grid of lambdas, in units of the largest eigenvalue.
constexpr double kStrongest = 16;
constexpr double kWeakest = 1e-11;
constexpr double kCandidateRatio = 4;
// A held-out loss this much above the best ends the search.
constexpr double kClearRise = 1.004;
// But a cut-off adds whole directions, of which the next few may be idle.
constexpr Index kProjectorPatience = 3;
constexpr double kFoldTolerance = 1e-5;  // of the loss: enough to compare candidates

// Each gradient step is a pass over the rows.
constexpr std::int64_t kMostSearchedPasses = 5000;
constexpr std::int64_t kMostPasses = 1'000'000;

// A rounded corner makes a fit steadier, and moves the level by about the square of its width over the
// residual at that level. So the width is this times the median residual and the root of the tail's share.
constexpr double kCornerWidth = 0.3;
constexpr double kTiedResidual =
    0.02;                             // of the mean one: what stands for the median, if most residuals are 0
constexpr double kLeastWidth = 1e-6;  // of the target's spread
constexpr double kNarrowing = 5;

// Columns may differ in size by any factor, so their small directions come from a triangular factor.
Spectrum spectrum_of_columns(const Coordinates& z, const Vector& shares, const Vector& centre) {
  const Matrix triangle = z.triangle(shares, Matrix(), centre);
  Matrix square = Matrix::Zero(z.rank(), z.rank());
  square.topRows(triangle.rows()) = triangle;
  const Vector sizes = square.colwise().stableNorm().transpose() + 1e-4 * centre.cwiseAbs();
  const linalg::Svd svd = linalg::graded_svd(std::move(square));
  RowList kept;
  for (Index j = 0; j < svd.values.size(); ++j) {
    if (svd.values(j) > kNullShare * sizes.dot(svd.right.col(j).cwiseAbs())) kept.push_back(j);
  }
  return {svd.values(kept).cwiseAbs2(), svd.right(Eigen::indexing::all, kept)};
}

Spectrum spectrum_of_features(const Coordinates& z, const Vector& shares, const Vector& centre) {
  const Spectrum all = linalg::symmetric_eigen(z.gram(shares, Matrix(), centre));
  const double rounding = kNullEigenvalue * (all.values.norm() + 1e-6 * centre.squaredNorm());
  const Index kept = (all.values.array() > rounding).count();
  return {all.values.head(kept), all.vectors.leftCols(kept)};
}

// The intercept's curvature is about 1, so that is its step size.
void descend_gradient(const LossProblem& problem, const Strength& strength, Iterate& at) {
  check_option(strength.steps <= kMostPasses, "steps", strength.steps,
               fmt::format("under this loss each is a pass over the rows, so the limit is {}", kMostPasses));
  const Index k = problem.z.rank();
  const Penalty none{Vector::Zero(k)};
  while (at.steps < strength.steps) {
    Vector direction = -gradient_at(problem, loss_slopes(problem.loss, problem.y, at.predictor).first);
    direction.head(k) *= strength.step_size;
    if (!problem.fits_intercept) direction(k) = 0;
    descend(problem, none, direction, at);
  }
}

std::vector<Strength> candidates_for(const Regularizer& regularizer, std::vector<double> values) {
  const Vector& eigenvalues = regularizer.eigenvalues;
  const bool is_listed = !values.empty();
  std::ranges::sort(values, std::greater<>());
  if (!is_listed) {
    const double largest = eigenvalues.size() > 0 ? eigenvalues.maxCoeff() : 1;
    const double least =
        std::max(kWeakest * largest, eigenvalues.size() > 0 ? eigenvalues.minCoeff() / 1e3 : 1);
    values.push_back(kStrongest * largest);
    while (values.back() > least) values.push_back(values.back() / kCandidateRatio);
  }
  std::vector<Strength> candidates;
  for (const double value : values) {
    const Strength next = resolved({value}, regularizer.filter, eigenvalues);
    if (!is_listed && next.steps > kMostSearchedPasses) break;
    if (candidates.empty() || next.regularization != candidates.back().regularization) {
      candidates.push_back(next);
    }
  }
  return candidates;
}

void round_for(LossProblem& problem, const Vector& predictor) {
  auto* pinball = std::get_if<Pinball>(&problem.loss);
  if (pinball == nullptr) return;
  const Sample& sample = problem.z.sample();
  const Vector sizes = (problem.y - predictor).cwiseAbs();
  const double residual = std::max(median(sample.on_pilot(sizes), sample.on_pilot(problem.shares)),
                                   kTiedResidual * problem.mean(sizes));
  const double tail = std::min(pinball->level, 1 - pinball->level);
  pinball->width = std::max(kCornerWidth * std::sqrt(tail) * residual, kLeastWidth);
}

// Newton's method reaches a narrow corner by way of wider ones.
void minimise_from_afar(LossProblem problem, const Penalty& penalty, double tolerance, Iterate& at) {
  if (auto* pinball = std::get_if<Pinball>(&problem.loss)) {
    const double last = pinball->width;
    for (pinball->width = 1; pinball->width > 2 * last; pinball->width /= kNarrowing) {
      minimise(problem, penalty, 1e-2 * pinball->width, at);
    }
    pinball->width = last;
  }
  minimise(problem, penalty, tolerance, at);
}

RowLoss unrounded(RowLoss loss) {
  if (auto* pinball = std::get_if<Pinball>(&loss)) pinball->width = 0;
  return loss;
}

}  // namespace

PrincipalCoordinates principal_coordinates(const Coordinates& z, bool centred) {
  const Sample& sample = z.sample();
  const Vector shares = sample.weights() / sample.total_weight();
  const Vector centre = centred ? z.mean(shares) : Vector::Zero(z.rank());
  if (z.rank() == 0) return {z, {}, {}};
  const Spectrum axes = z.map().raw == FeatureMap::Raw::columns && z.rank() <= kMostGradedColumns
                            ? spectrum_of_columns(z, shares, centre)
                            : spectrum_of_features(z, shares, centre);
  return {z.rebased(centre, axes.vectors), axes.values, linalg::transpose_times(axes.vectors, centre)};
}

bool Regularizer::is_descent(const LossProblem& problem, const Strength& strength) const {
  return strength.steps > 0 && std::holds_alternative<Landweber>(filter) &&
         std::holds_alternative<Deviance>(problem.loss);
}

void Regularizer::solve(const LossProblem& problem, const Strength& strength, Iterate& at,
                        bool is_near) const {
  if (is_descent(problem, strength)) return descend_gradient(problem, strength, at);
  const auto* iterated = std::get_if<IteratedTikhonov>(&filter);
  Penalty penalty{Vector::Constant(problem.z.rank(), fixed_penalty)};
  auto weights = penalty.weights.head(eigenvalues.size());
  if (iterated != nullptr || definition_of(filter).is_ridge) {
    weights.setConstant(strength.regularization);
  } else if (eigenvalues.size() > 0) {
    const Eigen::ArrayXd values = filter_at(filter, eigenvalues, strength);
    const Eigen::ArrayXd excess = 1 / values - eigenvalues.array();
    weights = (values > 0)
                  .select((excess > 1e-12 * eigenvalues.array()).select(excess, 0.0),
                          std::numeric_limits<double>::infinity());
  }
  for (int pass = 0; pass < (iterated != nullptr ? iterated->order : 1); ++pass) {
    if (is_near) {
      minimise(problem, penalty, tolerance, at);
    } else {
      minimise_from_afar(problem, penalty, tolerance, at);
    }
    penalty.anchor = at.beta();
  }
}

void solve_unrounded(LossProblem problem, const Regularizer& regularizer, const Strength& strength,
                     Iterate& at) {
  if (auto* pinball = std::get_if<Pinball>(&problem.loss)) pinball->width = kLeastWidth;
  regularizer.solve(problem, strength, at);
}

ChosenStrength choose_on_folds(LossProblem problem, const Regularizer& regularizer,
                               const std::vector<double>& listed, const Vector& folds, Index count) {
  Context::begin_stage("choosing lambda");
  const std::vector<Strength> candidates = candidates_for(regularizer, listed);
  const auto score = [&](const Vector& predictor) {
    return problem.mean(loss_values(unrounded(problem.loss), problem.y, predictor));
  };
  ChosenStrength best{
      {}, problem.loss, Iterate(problem).predictor, std::numeric_limits<double>::infinity(), {}};
  Regularizer rough = regularizer;
  std::vector<Iterate> of_folds(count, Iterate(problem));  // each fold's fit starts from its last one
  Vector losses(std::ssize(candidates));
  Index tried = 0;
  const Index patience = definition_of(regularizer.filter).is_projector ? kProjectorPatience : 1;
  Index rises = 0;
  while (tried < losses.size() && (!listed.empty() || rises < patience)) {
    const Strength& strength = candidates[tried];
    round_for(problem, best.held_out);
    rough.tolerance = std::max(kFoldTolerance * score(best.held_out), regularizer.tolerance);
    Vector held_out = Iterate(problem).predictor;
    for (Index fold = 0; fold < count; ++fold) {
      const Eigen::ArrayX<bool> is_held = folds.array() == static_cast<double>(fold);
      LossProblem rest = problem;
      rest.shares = is_held.select(0.0, problem.shares);
      const double share = problem.z.sample().sum(rest.shares.sum());
      if (share == 0 || problem.mean(is_held.cast<double>()) == 0) continue;
      rest.shares /= share;
      rough.solve(rest, strength, of_folds[fold], true);
      held_out = is_held.select(of_folds[fold].predictor, held_out);
    }
    const double loss = losses(tried++) = score(held_out);
    rises = loss <= kClearRise * best.held_out_loss ? 0 : rises + 1;
    if (tried == 1 || loss < best.held_out_loss) {
      best = {strength, problem.loss, std::move(held_out), loss, {}};
    }
  }
  best.path = {Vector::NullaryExpr(tried, [&](Index j) { return candidates[j].regularization; }),
               losses.head(tried)};
  return best;
}

}  // namespace gramian::detail
