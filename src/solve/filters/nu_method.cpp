// Brakhage's accelerated descent of qualification nu = `order`: his three-term recursion, applied to the
// filter itself. It has no closed form, so its steps cost time, and are limited.
#include "core/checks.hpp"
#include "core/context.hpp"
#include "solve/filter_definition.hpp"

namespace gramian::detail {
namespace {

Vector nu_method(const Parameters& p, const Values& eigenvalues, double eta, std::int64_t steps) {
  check_option(steps <= 10'000'000, "steps", steps,
               "the nu-method takes at most 10000000; raise regularization");
  const double nu = p.at("order");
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
    if (step % 4096 == 0) Context::poll();
  }
  return current;
}

const bool has_nu_method = filter_registry().add(
    {.name = "nu-method",
     .parameters = {{"order", 1, check_positive, false, "The qualification"}, step_size_parameter()},
     .values_after = nu_method,
     .acceleration = 2,
     .most_searched_steps = 30'000});

}  // namespace
}  // namespace gramian::detail
