// Conjugate gradients on the normal equations, stopped early.
#include <algorithm>
#include <cmath>

#include "solve/filter_definition.hpp"

namespace gramian::detail {
namespace {

Matrix conjugate_gradient_path(const Values& eigenvalues, const Values& moments,
                               const std::vector<std::int64_t>& steps) {
  const Index size = eigenvalues.size();
  Matrix path = Matrix::Zero(size, std::ssize(steps));
  const double length = moments.stableNorm();
  if (steps.empty() || length == 0) return path;
  const Index last = std::min<Index>(*std::max_element(steps.begin(), steps.end()), size);
  Matrix past_residuals(size, last);
  Vector solution = Vector::Zero(size);
  Vector residual = moments / length;
  Vector direction = residual;
  for (Index step = 0; step < last; ++step) {
    const double energy = residual.squaredNorm();
    const Vector image = eigenvalues.cwiseProduct(direction);
    const double curvature = direction.dot(image);
    if (energy < 1e-30 || curvature <= 0) break;
    past_residuals.col(step) = residual / std::sqrt(energy);
    solution += energy / curvature * direction;
    residual -= energy / curvature * image;
    // Rounding soon destroys the orthogonality of the residuals, and the meaning of a step with it.
    for (Index j = 0; j <= step; ++j) residual -= past_residuals.col(j).dot(residual) * past_residuals.col(j);
    direction = residual + residual.squaredNorm() / energy * direction;
    for (Index j = 0; j < path.cols(); ++j) {
      if (steps[j] > step) path.col(j) = length * solution;
    }
  }
  return path;
}

const bool has_conjugate_gradient =
    filter_registry().add({.name = "cg", .iterates = conjugate_gradient_path});

}  // namespace
}  // namespace gramian::detail
