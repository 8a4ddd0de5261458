// What a filter declares, and what fits need to know of one beyond its values. Each has one file in filters/.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "core/parameter.hpp"
#include "core/registry.hpp"
#include "gramian/filter.hpp"

namespace gramian::detail {

// A filter gives one of `values`, `values_after` and `iterates`.
struct FilterDefinition {
  std::string_view name;
  std::vector<Parameter> parameters{};

  // zeta(t) at lambda > 0.
  double (*values)(const Parameters& parameters, double t, double regularization) = nullptr;
  // It is 1 / (t + lambda), so a Cholesky factorisation applies it, and leave-one-out has a closed form.
  bool is_ridge = false;
  // t zeta(t) is 0 or 1, so its strength may be a number of directions.
  bool is_projector = false;

  // A linear iteration: zeta after so many steps of size eta, which stand for lambda = 1 / (eta steps^order).
  Vector (*values_after)(const Parameters& parameters, const Values& eigenvalues, double eta,
                         std::int64_t steps) = nullptr;
  double acceleration = 1;  // that order
  std::int64_t most_searched_steps = std::numeric_limits<std::int64_t>::max();

  // An iteration that depends on y, for which lambda stands for 1 / steps. Column j is its solution of
  // diag(eigenvalues) beta = moments after steps[j] steps.
  Matrix (*iterates)(const Values& eigenvalues, const Values& moments,
                     const std::vector<std::int64_t>& steps) = nullptr;

  [[nodiscard]] bool is_linear() const { return iterates == nullptr; }
  [[nodiscard]] bool counts_steps() const { return values_after != nullptr || iterates != nullptr; }
};

[[nodiscard]] Registry<FilterDefinition>& filter_registry();

// A user's own function has a definition that declares nothing.
[[nodiscard]] const FilterDefinition& definition_of(const Filter& filter);
[[nodiscard]] Parameters parameters_of(const Filter& filter);

// eta, at most 1 / (the largest eigenvalue), which is its default.
[[nodiscard]] Parameter step_size_parameter();

// (1 - (1 - fall)^power) / t without cancellation, or `limit` at t = 0.
[[nodiscard]] double geometric_sum(double t, double fall, double power, double limit);

}  // namespace gramian::detail
