#include "loss/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

constexpr int kMostEvidenceSteps = 25;
constexpr int kMostUpdates = 8;          // on one quadratic
constexpr double kUsualVariance = 0.05;  // of the log rate: effects of about a quarter
// By chance, a handful of claims can look like the work of huge effects. So their standard deviation is at
// most the usual one, times the rows with a claim over this number.
constexpr double kClaimsForUsualEffects = 10;
// In twice the log-likelihood: lambda has settled when the fit moves by less than the first, plus a hundredth
// of its degrees of freedom; and the fit, at the second.
constexpr double kSettled = 0.5;
constexpr double kEvidenceTolerance = 0.05;
constexpr double kLeastPenalty = 1e-12;

constexpr Index kLeverageRows = 500;
// Of the mean weight. Pearson's term for a claim is one over its exposure, and grows no further below this.
constexpr double kLeastExposure = 0.03;
constexpr double kLeastDispersion = 1e-9;  // of a target without noise

double observation_count(const LossProblem& problem, const Vector& copies) {
  return problem.z.sample().sum((problem.shares.array() > 0).select(copies.cwiseInverse(), 0.0).sum());
}

// Two estimates of phi agree if the variance follows its law. Pearson's counts rows alike, so claims on small
// exposures can rule it. The sandwich's, the gradient's variance over the curvature, is ruled by the largest
// rows. This is their geometric mean.
double dispersion_of(const LossProblem& problem, const Vector& copies, const Vector& predictor) {
  const auto& loss = std::get<Deviance>(problem.loss);
  const Vector weights = observation_count(problem, copies) * problem.shares.cwiseProduct(copies);
  const Vector curvatures = means_of((2 - loss.power) * predictor);
  const Vector squares = pearson_squares(loss, problem.y, predictor);
  const double pearson = problem.mean(squares.cwiseProduct((weights / kLeastExposure).cwiseMin(1)));
  const double sandwich =
      problem.mean(weights.cwiseProduct(curvatures).cwiseProduct(squares)) / problem.mean(curvatures);
  return std::max(std::sqrt(pearson * sandwich), kLeastDispersion);
}

// A fit that singles out each of a few claims leaves no residuals, and would then be penalised still less. A
// left-out residual is r / (1 - h), whose square overstates the noise by 1 / (1 - h) on average.
double left_out_inflation(const LossProblem& problem, const Vector& copies, const Vector& predictor,
                          const Matrix& whitening) {
  const auto& loss = std::get<Deviance>(problem.loss);
  const Sample& sample = problem.z.sample();
  const Vector has_claim = (problem.y.array() > 0).cast<double>();
  const RowList claims =
      sample.reweighted(has_claim.cwiseProduct(problem.shares)).draw(kLeverageRows, Stream::validation);
  Matrix design = problem.z.gather(claims);
  design.conservativeResize(Eigen::NoChange, design.cols() + 1);
  design.rightCols(1).setOnes();
  const Vector held = problem.shares.cwiseProduct(copies);
  const Eigen::ArrayXd weights =
      sample.gather(held.cwiseProduct(loss_slopes(loss, problem.y, predictor).second), claims);
  const Eigen::ArrayXd kept =
      (1 - weights * linalg::times_transpose(design, whitening).rowwise().squaredNorm().array()).max(1e-9);
  const Eigen::ArrayXd squares =
      sample.gather(problem.shares.cwiseProduct(pearson_squares(loss, problem.y, predictor)), claims)
          .array() +
      1e-200;
  const Eigen::ArrayXd shares = sample.gather(problem.shares, claims);
  return (squares / kept.square()).sum() / squares.sum() *
         (1 - problem.mean(has_claim) * (1 - (shares * kept).sum() / shares.sum()));
}

}  // namespace

Evidenced maximise_evidence(const LossProblem& problem, const Vector& copies, double energy, Iterate& at) {
  const double n = observation_count(problem, copies);
  const Index rank = problem.z.rank();
  const double claims = problem.z.sample().sum(
      (problem.y.array() > 0 && problem.shares.array() > 0).select(copies.cwiseInverse(), 0.0).sum());
  double variance = kUsualVariance / std::max(energy, 1e-200);
  const double largest = variance * std::pow(claims / kClaimsForUsualEffects, 2);
  double dispersion = dispersion_of(problem, copies, at.predictor);
  Evidenced found{0, 0};
  const auto penalty = [&] { return Penalty{Vector::Constant(rank, found.regularization)}; };
  for (int taken = 0; taken < kMostEvidenceSteps; ++taken) {
    const double settled = kSettled + found.freedom / 100;
    const Quadratic quadratic = quadratic_at(problem, at);
    NewtonStep step{};
    for (int update = 0; update < kMostUpdates; ++update) {
      found.regularization = std::max(dispersion / n / variance, kLeastPenalty);
      step = newton_step(problem, quadratic, penalty(), at, true);
      if (update == 0) {
        dispersion = dispersion_of(problem, copies, at.predictor) *
                     left_out_inflation(problem, copies, at.predictor, step.whitening);
      }
      const double shrunk = found.regularization * step.whitening.leftCols(rank).squaredNorm();
      const double before = std::exchange(found.freedom, std::max(static_cast<double>(rank) - shrunk, 1e-9));
      // A tenfold change at most: on the first quadratics, the fit is still far from its end.
      const double fitted = (at.beta() + step.direction.head(rank)).squaredNorm() / found.freedom;
      variance = std::min(std::clamp(fitted, variance / 10, variance * 10), largest);
      if (update > 0 && std::abs(found.freedom - before) < settled / 4) break;
    }
    descend(problem, penalty(), step.direction, at);
    if (step.decrement * n / dispersion < settled) break;
  }
  minimise(problem, penalty(), kEvidenceTolerance * dispersion / n, at);
  return found;
}

}  // namespace gramian::detail
