// exp(-gamma |x - x'|^2). Its spectral measure is Gaussian, of variance 2 gamma.
#include "kernel/definition.hpp"

namespace gramian::detail {
namespace {

simd::TileFormula rbf_formula(const Parameters& p) {
  return {simd::Pairing::squared_distance, simd::Profile::decay, p.at("gamma")};
}

Vector rbf_frequency(const Parameters& p, Index columns, Random& random) {
  Vector frequency(columns);
  for (double& each : frequency) each = random.normal();
  return frequency * std::sqrt(2 * p.at("gamma"));
}

const bool has_rbf =
    kernel_registry().add({.name = "rbf",
                           .parameters = {gamma_parameter()},
                           .traits = {.bounded = true, .local = true, .radial = true, .takes_sparse = true},
                           .formula = rbf_formula,
                           .draw_frequency = rbf_frequency});

}  // namespace
}  // namespace gramian::detail
