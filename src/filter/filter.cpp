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

}  // namespace gramian
