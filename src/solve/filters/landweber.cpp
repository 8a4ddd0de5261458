// Gradient descent: zeta(t) = eta sum_{i < steps} (1 - eta t)^i
#include "solve/filter_definition.hpp"

namespace gramian::detail {
namespace {

Vector landweber(const Parameters& /*p*/, const Values& eigenvalues, double eta, std::int64_t steps) {
  const auto count = static_cast<double>(steps);
  return eigenvalues.unaryExpr([&](double t) { return geometric_sum(t, eta * t, count, eta * count); });
}

const bool has_landweber = filter_registry().add(
    {.name = "landweber", .parameters = {step_size_parameter()}, .values_after = landweber});

}  // namespace
}  // namespace gramian::detail
