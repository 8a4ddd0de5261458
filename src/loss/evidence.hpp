// Penalties for a log-link fit, chosen by the marginal likelihood in Laplace's approximation.
//
// The coefficients of a term have the prior N(0, v). With the dispersion phi and n observations, that is the
// penalty phi / (n v). MacKay's update sets v to |beta|^2 over the term's degrees of freedom, and is iterated
// on the quadratic of each Newton step.
#pragma once

#include "loss/dispersion.hpp"

namespace gramian::detail {

// A run of coordinates. The variances of one family's terms are drawn towards their common value.
struct Term {
  Index size = 0;
  Index family = 0;
  double usual_variance = 0.05;  // effects of about a quarter
  double variance = usual_variance;
  double freedom = 0;  // its effective number of coefficients
};

struct Evidenced {
  std::vector<Term> terms;
  Penalty penalty;
  double dispersion;  // of a row of mean weight
};

// Leaves `at` near the minimum under the penalty that it returns. `copies` are from copy_counts().
[[nodiscard]] Evidenced maximise_evidence(const LossProblem& problem, const Vector& copies,
                                          std::vector<Term> terms, Iterate& at);

}  // namespace gramian::detail
