#include "loss/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace gramian::detail {
namespace {

constexpr int kMostEvidenceSteps = 25;
constexpr int kMostUpdates = 8;  // on one quadratic
// A family's common variance counts as this many degrees of freedom in each of its terms.
constexpr double kFamilyFreedom = 1;
// The fit has settled when it moves by less than this many units of twice the log-likelihood, or this share
// of its degrees of freedom.
constexpr double kSettled = 0.5;
constexpr double kSettledShare = 0.01;
constexpr double kLeastDispersion = 1e-9;  // of a target without noise
constexpr double kLeastPenalty = 1e-12;

double total_freedom(const std::vector<Term>& terms) {
  double total = 0;
  for (const Term& term : terms) total += term.freedom;
  return total;
}

// Two estimates agree if the variance follows its law. Pearson's counts rows alike, so claims on tiny
// exposures can rule it. The sandwich's, the gradient's variance over the curvature, is ruled by the largest
// rows. This is their geometric mean.
double dispersion_at(const LossProblem& problem, const Vector& predictor) {
  const auto& deviance = std::get<Deviance>(problem.loss);
  const Vector curvatures = means_of((2 - deviance.power) * predictor);
  const Vector squares = pearson_squares(deviance, problem.y, predictor);
  const double sandwich = static_cast<double>(problem.z.sample().live_rows()) *
                          problem.mean(problem.shares.cwiseProduct(curvatures).cwiseProduct(squares)) /
                          problem.mean(curvatures);
  return std::sqrt(problem.mean(squares) * sandwich);
}

Penalty penalty_of(const std::vector<Term>& terms, Index rank, double dispersion_per_row) {
  Penalty penalty{Vector(rank)};
  for (Index first = 0; const Term& term : terms) {
    penalty.weights.segment(first, term.size).setConstant(dispersion_per_row / term.variance);
    first += term.size;
  }
  return penalty;
}

// Returns by how much the degrees of freedom changed.
double update_variances(std::vector<Term>& terms, const Penalty& penalty, const Vector& beta,
                        const Vector& variances) {
  struct Sums {
    double energy = 0;
    double freedom = 0;
  };
  std::map<Index, Sums> families;
  std::vector<double> energies;
  double change = 0;
  for (Index first = 0; Term & term : terms) {
    const double shrunk = penalty.weights.segment(first, term.size).dot(variances.segment(first, term.size));
    const double freedom = std::max(static_cast<double>(term.size) - shrunk, 1e-9);
    change += std::abs(freedom - term.freedom);
    families[term.family].energy += energies.emplace_back(beta.segment(first, term.size).squaredNorm());
    families[term.family].freedom += term.freedom = freedom;
    first += term.size;
  }
  for (std::size_t t = 0; t < terms.size(); ++t) {
    const Sums& family = families[terms[t].family];
    const double variance =
        (energies[t] + kFamilyFreedom * family.energy / family.freedom) / (terms[t].freedom + kFamilyFreedom);
    // A tenfold change at most: on the first quadratics, the fit is still far from its end.
    terms[t].variance = std::clamp(variance, terms[t].variance / 10, terms[t].variance * 10);
  }
  return change;
}

}  // namespace

Evidenced maximise_evidence(const LossProblem& problem, std::vector<Term> terms, Iterate& at) {
  const auto n = static_cast<double>(problem.z.sample().live_rows());
  const Index rank = problem.z.rank();
  Evidenced found{std::move(terms), {}, 0};
  for (int taken = 0; taken < kMostEvidenceSteps; ++taken) {
    const double freedom = total_freedom(found.terms);
    const double settled = kSettled + kSettledShare * freedom;
    found.dispersion =
        std::max(dispersion_at(problem, at.predictor) * n / std::max(n - 1 - freedom, 1.0), kLeastDispersion);
    const Quadratic quadratic = quadratic_at(problem, at);
    NewtonStep step{};
    for (int update = 0; update < kMostUpdates; ++update) {
      found.penalty = penalty_of(found.terms, rank, found.dispersion / n);
      found.penalty.weights = found.penalty.weights.cwiseMax(kLeastPenalty);
      step = newton_step(problem, quadratic, found.penalty, at, true);
      const Vector beta = at.beta() + step.direction.head(rank);
      if (update_variances(found.terms, found.penalty, beta, step.variances) < settled / 4) break;
    }
    descend(problem, found.penalty, step.direction, at);
    if (step.decrement * n / found.dispersion < settled) break;
  }
  return found;
}

}  // namespace gramian::detail
