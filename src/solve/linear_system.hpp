// Sigma beta = gamma for one or more targets, solved under any filter.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "solve/filter.hpp"
#include "solve/normal_equations.hpp"

namespace gramian::detail {

struct Solution {
  Vector coefficients{};  // on the coordinates
  double intercept = 0;
  Strength strength{};
};

// Safe to share between threads.
class LinearSystem {
 public:
  explicit LinearSystem(NormalEquations equations) : equations_(std::move(equations)) {}
  // From the moments of (z, y), with z of this rank. They are decomposed only when that is needed.
  LinearSystem(Moments moments, Index rank) : moments_(std::move(moments)), rank_(rank) {}

  [[nodiscard]] const NormalEquations& equations() const;
  [[nodiscard]] bool is_decomposed() const { return !moments_ || moments_->root.size() > 0; }
  // The positive eigenvalues of Sigma, without the cost of its eigenvectors.
  [[nodiscard]] Vector eigenvalues() const;

  // Each target at its own strength.
  [[nodiscard]] std::vector<Solution> solve(const Filter& filter,
                                            const std::vector<Strength>& strengths) const;
  [[nodiscard]] Solution solve(const Filter& filter, const Strength& strength, Index target) const;

 private:
  [[nodiscard]] std::optional<std::vector<Solution>> solve_ridge(
      const std::vector<Strength>& strengths) const;

  std::optional<Moments> moments_;
  Index rank_ = 0;
  mutable std::mutex decomposing_;
  mutable std::optional<NormalEquations> equations_;
};

}  // namespace gramian::detail
