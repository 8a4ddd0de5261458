#include "select/lepski.hpp"

#include <algorithm>
#include <cmath>

namespace gramian::detail {

// Fits are compared in the norm |(Sigma + lambda)^(1/2) .| of the weaker one, which controls the error
// in prediction and in H at once. The noise there is sigma sqrt(N(lambda) / n), N being the effective
// dimension, or what this filter lets through if that is more.
Index balanced_candidate(const NormalEquations& equations, Index target, const Filter& filter,
                         const std::vector<Strength>& candidates, double count, bool intercept) {
  const Eigen::ArrayXd mu = equations.values;
  const Vector grid = regularization_grid(equations);
  Index likeliest = 0;
  deviances(equations, target, grid, count, intercept).minCoeff(&likeliest);
  const double explained = (equations.moments.col(target).array().square() / (mu + grid(likeliest))).sum();
  const double noise = std::sqrt(std::max(equations.y_energy(target) - explained, 0.0) / count);

  const Matrix filters = filtered_coefficients(equations.values, Vector::Ones(mu.size()), filter, candidates);
  const Matrix beta = equations.moments.col(target).asDiagonal() * filters;
  const auto agrees = [&](Index strong, Index weak) {
    const Eigen::ArrayXd metric = mu + candidates[weak].regularization;
    const double dimension =
        std::max((mu / metric).sum(), (metric * mu * filters.col(weak).array().square()).sum());
    const double distance = std::sqrt((metric * (beta.col(strong) - beta.col(weak)).array().square()).sum());
    return distance <= noise * (std::sqrt(dimension) + 1);
  };
  Index strong = 0;
  for (Index weak = 1; weak < beta.cols(); ++weak) {
    if (!agrees(strong, weak)) weak = ++strong;
  }
  return strong;
}

}  // namespace gramian::detail
