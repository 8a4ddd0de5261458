// A filter at a strength, applied to a spectrum.
#pragma once

#include <cstdint>
#include <vector>

#include "core/diagnostics.hpp"
#include "solve/filter_definition.hpp"

namespace gramian::detail {

// How strongly to regularize.
struct Strength {
  double regularization = 0;  // lambda
  std::int64_t steps = 0;     // for an iterative filter, unless lambda is 0
  Index leading = 0;          // for a projector, if given as a number of directions
  double step_size = 0;       // eta, once a linear iteration has met its spectrum
};

void validate_filter(const Filter& filter);
void validate_steps(const Filter& filter, std::int64_t steps);

// With the lambda, the steps and the step size filled in that depend on these positive, decreasing
// eigenvalues.
[[nodiscard]] Strength resolved(Strength strength, const Filter& filter, const Values& eigenvalues);

// zeta at each eigenvalue, for a linear filter.
[[nodiscard]] Vector filter_at(const Filter& filter, const Values& eigenvalues, const Strength& strength);

// zeta(Sigma) gamma in the eigenbasis of Sigma, a column for each strength.
[[nodiscard]] Matrix filtered_coefficients(const Values& eigenvalues, const Values& moments,
                                           const Filter& filter, const std::vector<Strength>& strengths);

// Enters the filter, and the strength of each target.
void describe_filter(const Filter& filter, const std::vector<Strength>& strengths, FilterSummary& summary);

}  // namespace gramian::detail
