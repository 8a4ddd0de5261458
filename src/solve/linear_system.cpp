#include "solve/linear_system.hpp"

#include <algorithm>

#include "linalg/linalg.hpp"

namespace gramian::detail {

const NormalEquations& LinearSystem::equations() const {
  const std::lock_guard lock(decomposing_);
  if (!equations_) equations_ = decompose(moments_.value(), rank_);
  return *equations_;
}

Vector LinearSystem::eigenvalues() const {
  if (!moments_ || is_decomposed()) return equations().values;
  const Vector values = linalg::symmetric_eigenvalues(moments_->second.topLeftCorner(rank_, rank_));
  return values.head((values.array() > moments_->noise).count());
}

// A lambda that all targets share, and that is well above the noise, needs only a Cholesky factorisation, at
// a tenth of the cost.
std::optional<std::vector<Solution>> LinearSystem::solve_ridge(const std::vector<Strength>& strengths) const {
  const Strength& strength = strengths.front();
  const auto differs = [&](const Strength& other) { return other.regularization != strength.regularization; };
  if (!moments_ || moments_->root.size() > 0 || strength.regularization < 1e3 * moments_->noise ||
      std::any_of(strengths.begin(), strengths.end(), differs)) {
    return std::nullopt;
  }
  Matrix system = moments_->second.topLeftCorner(rank_, rank_);
  system.diagonal().array() += strength.regularization;
  if (!linalg::cholesky_in_place(system)) return std::nullopt;
  Matrix beta = moments_->second.topRightCorner(rank_, std::ssize(strengths));
  linalg::solve_cholesky(system, beta);
  std::vector<Solution> solutions;
  for (Index t = 0; t < beta.cols(); ++t) {
    solutions.push_back(
        {beta.col(t), moments_->mean(rank_ + t) - moments_->mean.head(rank_).dot(beta.col(t)), strength});
  }
  return solutions;
}

std::vector<Solution> LinearSystem::solve(const Filter& filter,
                                          const std::vector<Strength>& strengths) const {
  if (definition_of(filter).is_ridge) {
    if (auto solutions = solve_ridge(strengths)) return std::move(*solutions);
  }
  std::vector<Solution> solutions;
  for (Index t = 0; t < std::ssize(strengths); ++t) solutions.push_back(solve(filter, strengths[t], t));
  return solutions;
}

Solution LinearSystem::solve(const Filter& filter, const Strength& strength, Index target) const {
  const NormalEquations& system = equations();
  Solution solution{.strength = resolved(strength, filter, system.values)};
  solution.coefficients = linalg::times(
      system.vectors,
      filtered_coefficients(system.values, system.moments.col(target), filter, {solution.strength}));
  solution.intercept = system.y_mean(target) - system.z_mean.dot(solution.coefficients);
  return solution;
}

}  // namespace gramian::detail
