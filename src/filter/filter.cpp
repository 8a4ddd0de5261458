#include "gramian/filter.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "filter/filter_rules.hpp"

namespace gramian {
namespace {

using detail::check_option;

// The nu-method has no closed form, so its steps cost time.
constexpr std::int64_t kMostNuSteps = 10'000'000;
constexpr double kMostLandweberSteps = 1e18;

double largest_of(const Values& eigenvalues) { return eigenvalues.size() > 0 ? eigenvalues.maxCoeff() : 0; }

void check_eigenvalues(const Values& eigenvalues) {
  detail::check_finite_columns(eigenvalues, "eigenvalues");
  if ((eigenvalues.array() < 0).any()) throw DataError("a filter needs eigenvalues that are 0 or more");
}

// (1 - (1 - fall)^power) / t without cancellation, or `limit` at t = 0.
double geometric_sum(double t, double fall, double power, double limit) {
  if (t == 0) return limit;
  return fall >= 1 ? 1 / t : -std::expm1(power * std::log1p(-fall)) / t;
}

Vector iterated_tikhonov(const Values& eigenvalues, double regularization, double order) {
  const double limit = regularization > 0 ? order / regularization : 0;
  return eigenvalues.unaryExpr(
      [&](double t) { return geometric_sum(t, t / (t + regularization), order, limit); });
}

// Brakhage's three-term recursion, applied to the filter itself.
Vector nu_method(const Values& eigenvalues, double nu, double eta, std::int64_t steps) {
  Vector previous = Vector::Zero(eigenvalues.size());
  Vector current = Vector::Constant(eigenvalues.size(), eta * (4 * nu + 2) / (4 * nu + 1));
  for (std::int64_t step = 2; step <= steps; ++step) {
    const auto k = static_cast<double>(step);
    const double shared = (k + 2 * nu - 1) * (2 * k + 4 * nu - 1);
    const double momentum = (k - 1) * (2 * k - 3) * (2 * k + 2 * nu - 1) / (shared * (2 * k + 2 * nu - 3));
    const double rate = 4 * eta * (2 * k + 2 * nu - 1) * (k + nu - 1) / shared;
    previous = current.array() + momentum * (current - previous).array() +
               rate * (1 - eigenvalues.array() * current.array());
    current.swap(previous);
    if (step % 4096 == 0) detail::Context::poll();
  }
  return current;
}

Vector custom_values(const CustomFilter& filter, const Values& eigenvalues, double regularization) {
  Vector values = filter.values(eigenvalues, regularization);
  if (values.size() != eigenvalues.size()) {
    throw OptionError(
        fmt::format("filter: it returned {} values for {} eigenvalues", values.size(), eigenvalues.size()));
  }
  for (Index j = 0; j < values.size(); ++j) {
    if (std::isfinite(values(j))) continue;
    throw OptionError(fmt::format("filter: it returned {} at the eigenvalue {} with regularization = {}",
                                  values(j), eigenvalues(j), regularization));
  }
  return values;
}

std::optional<double> given_step_size(const Filter& filter) {
  if (const auto* landweber = std::get_if<Landweber>(&filter)) return landweber->step_size;
  if (const auto* nu = std::get_if<NuMethod>(&filter)) return nu->step_size;
  return std::nullopt;
}

}  // namespace

std::string filter_name(const Filter& filter) {
  static constexpr std::array<const char*, std::variant_size_v<Filter>> kNames{
      "tikhonov", "iterated-tikhonov", "cutoff", "landweber", "nu-method", "cg", "custom"};
  return kNames[filter.index()];
}

Vector filter_values(const Filter& filter, const Values& eigenvalues, double regularization) {
  detail::validate_filter(filter);
  detail::check_not_negative("regularization", regularization);
  check_eigenvalues(eigenvalues);
  check_option(!std::holds_alternative<ConjugateGradient>(filter), "filter", "cg",
               "it depends on y, so it is not a function of the eigenvalues");
  if (const auto* custom = std::get_if<CustomFilter>(&filter)) {
    return custom_values(*custom, eigenvalues, regularization);
  }
  if (const auto* iterated = std::get_if<IteratedTikhonov>(&filter)) {
    return iterated_tikhonov(eigenvalues, regularization, iterated->order);
  }
  if (std::holds_alternative<Cutoff>(filter)) {
    return eigenvalues.unaryExpr([&](double t) { return t >= regularization && t > 0 ? 1 / t : 0.0; });
  }
  if (std::holds_alternative<Tikhonov>(filter) || regularization == 0) {  // every iteration tends to 1 / t
    return eigenvalues.unaryExpr(
        [&](double t) { return t + regularization > 0 ? 1 / (t + regularization) : 0.0; });
  }
  return filter_values_after(filter, eigenvalues,
                             detail::steps_for(filter, regularization, largest_of(eigenvalues)));
}

Vector filter_values_after(const Filter& filter, const Values& eigenvalues, std::int64_t steps) {
  detail::validate_filter(filter);
  check_eigenvalues(eigenvalues);
  detail::validate_steps(filter, steps);
  const double eta = detail::step_size(filter, largest_of(eigenvalues));
  if (const auto* nu = std::get_if<NuMethod>(&filter)) {
    check_option(steps <= kMostNuSteps, "steps", steps,
                 "the nu-method takes at most 10000000; raise regularization");
    return nu_method(eigenvalues, nu->order, eta, steps);
  }
  check_option(std::holds_alternative<Landweber>(filter), "filter", filter_name(filter),
               "only landweber and nu-method have values after a number of steps");
  const auto count = static_cast<double>(steps);
  return eigenvalues.unaryExpr([&](double t) { return geometric_sum(t, eta * t, count, eta * count); });
}

namespace detail {

void validate_filter(const Filter& filter) {
  if (const auto* iterated = std::get_if<IteratedTikhonov>(&filter)) {
    check_option(iterated->order >= 1, "order", iterated->order, "must be at least 1");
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
  check_option(steps >= 1, "steps", steps, "must be at least 1");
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

}  // namespace detail
}  // namespace gramian
