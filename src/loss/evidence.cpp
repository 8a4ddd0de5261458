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
// By chance, a handful of claims can look like the work of huge effects. So a term's standard deviation is at
// most the usual one, times the rows with a claim over this number.
constexpr double kClaimsForUsualEffects = 10;
// The fit has settled when it moves by less than this many units of twice the log-likelihood, or this share
// of its degrees of freedom.
constexpr double kSettled = 0.5;
constexpr double kSettledShare = 0.01;

constexpr double kLeastPenalty = 1e-12;

double total_freedom(const std::vector<Term>& terms) {
  double total = 0;
  for (const Term& term : terms) total += term.freedom;
  return total;
}

Penalty penalty_of(const std::vector<Term>& terms, Index rank, double dispersion_per_row) {
  Penalty penalty{Vector(rank)};
  for (Index first = 0; const Term& term : terms) {
    penalty.weights.segment(first, term.size)
        .setConstant(std::max(dispersion_per_row / term.variance, kLeastPenalty));
    first += term.size;
  }
  return penalty;
}

// Returns by how much the degrees of freedom changed.
double update_variances(std::vector<Term>& terms, const Penalty& penalty, const Vector& beta,
                        const Vector& variances, double largest_factor) {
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
    const double common = family.energy / family.freedom;
    const double variance = (energies[t] + kFamilyFreedom * common) / (terms[t].freedom + kFamilyFreedom);
    // A tenfold change at most: on the first quadratics, the fit is still far from its end.
    terms[t].variance = std::min(std::clamp(variance, terms[t].variance / 10, terms[t].variance * 10),
                                 largest_factor * terms[t].usual_variance);
  }
  return change;
}

}  // namespace

Evidenced maximise_evidence(const LossProblem& problem, const Vector& copies, std::vector<Term> terms,
                            Iterate& at) {
  const auto n = static_cast<double>(problem.z.sample().live_rows());
  const Index rank = problem.z.rank();
  const double claims = problem.z.sample().sum(
      (problem.y.array() > 0 && problem.shares.array() > 0).select(copies.cwiseInverse(), 0.0).sum());
  const Dispersion dispersion(problem, copies);
  Evidenced found{std::move(terms), {}, dispersion.in_sample(at.predictor)};
  for (int taken = 0; taken < kMostEvidenceSteps; ++taken) {
    const double settled = kSettled + kSettledShare * total_freedom(found.terms);
    const Quadratic quadratic = quadratic_at(problem, at);
    NewtonStep step{};
    for (int update = 0; update < kMostUpdates; ++update) {
      found.penalty = penalty_of(found.terms, rank, found.dispersion / n);
      step = newton_step(problem, quadratic, found.penalty, at, true);
      if (update == 0) found.dispersion = dispersion.left_out(at.predictor, step.whitening);
      const Vector beta = at.beta() + step.direction.head(rank);
      const double change =
          update_variances(found.terms, found.penalty, beta, step.whitening.colwise().squaredNorm(),
                           std::pow(claims / kClaimsForUsualEffects, 2));
      if (update > 0 && change < settled / 4) break;
    }
    descend(problem, found.penalty, step.direction, at);
    if (step.decrement * n / found.dispersion < settled) break;
  }
  return found;
}

}  // namespace gramian::detail
