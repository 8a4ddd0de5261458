#include "filter/filter_rules.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"

namespace gramian::detail {
namespace {

constexpr double kMostLandweberSteps = 1e18;

std::optional<double> given_step_size(const Filter& filter) {
  if (const auto* landweber = std::get_if<Landweber>(&filter)) return landweber->step_size;
  if (const auto* nu = std::get_if<NuMethod>(&filter)) return nu->step_size;
  return std::nullopt;
}

}  // namespace

void validate_filter(const Filter& filter) {
  if (const auto* iterated = std::get_if<IteratedTikhonov>(&filter)) {
    check_count("order", iterated->order);
  }
  if (const auto* nu = std::get_if<NuMethod>(&filter)) check_positive("order", nu->order);
  if (const auto given = given_step_size(filter)) check_positive("step_size", *given);
  if (const auto* custom = std::get_if<CustomFilter>(&filter)) {
    check_option(static_cast<bool>(custom->values), "filter", "custom", "it needs a function");
  }
}

void validate_regularization(const Regularization& regularization) {
  if (const auto* number = std::get_if<double>(&regularization)) {
    check_not_negative("regularization", *number);
  }
  if (const auto* list = std::get_if<std::vector<double>>(&regularization)) {
    check_option(!list->empty(), "regularization", "[]", "a list to choose from cannot be empty");
    for (const double value : *list) check_not_negative("regularization", value);
  }
}

void validate_steps(const Filter& filter, std::int64_t steps) {
  check_count("steps", steps);
  check_option(is_iterative(filter), "steps", steps,
               fmt::format("filter = {} takes regularization; steps is for landweber, nu-method and cg",
                           filter_name(filter)));
}

bool is_iterative(const Filter& filter) {
  return std::holds_alternative<Landweber>(filter) || std::holds_alternative<NuMethod>(filter) ||
         std::holds_alternative<ConjugateGradient>(filter);
}

double step_size(const Filter& filter, double largest) {
  const auto given = given_step_size(filter);
  if (!given) return largest > 0 ? 1 / largest : 1;
  check_option(*given * largest <= 1 + 1e-9, "step_size", *given,
               fmt::format("must be at most {:.6g}, the reciprocal of the largest eigenvalue", 1 / largest));
  return *given;
}

std::int64_t steps_for(const Filter& filter, double regularization, double largest) {
  const double time = std::min(1 / (step_size(filter, largest) * regularization), kMostLandweberSteps);
  return std::max<std::int64_t>(
      1, std::llround(std::holds_alternative<NuMethod>(filter) ? std::sqrt(time) : time));
}

double regularization_after(const Filter& filter, std::int64_t steps, double largest) {
  const auto count = static_cast<double>(steps);
  return 1 /
         (step_size(filter, largest) * (std::holds_alternative<NuMethod>(filter) ? count * count : count));
}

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

}  // namespace gramian::detail
