// Lambda for a log-link fit, by the marginal likelihood in Laplace's approximation.
//
// The coefficients have the prior N(0, v). With n observations, and the variance phi mu^power for a row of
// mean weight, that is lambda = phi / (n v). MacKay's update sets v to |beta|^2 over the degrees of freedom,
// and is iterated on the quadratic of each Newton step.
#pragma once

#include "loss/newton.hpp"

namespace gramian::detail {

struct Evidenced {
  double regularization;
  double freedom;  // the effective number of coefficients
};

// Leaves `at` at the minimum under that lambda. `copies` says how many rows repeat each row's observation,
// and `energy` is the trace of Sigma.
[[nodiscard]] Evidenced maximise_evidence(const LossProblem& problem, const Vector& copies, double energy,
                                          Iterate& at);

}  // namespace gramian::detail
