// exp(-gamma |x - x'|_1). Its spectral measure is a product of Cauchy laws, of scale gamma.
#include "kernel/definition.hpp"

namespace gramian::detail {
namespace {

simd::TileFormula laplacian_formula(const Parameters& p) {
  return {simd::Pairing::l1_distance, simd::Profile::decay, p.at("gamma")};
}

Vector laplacian_frequency(const Parameters& p, Index columns, Random& random) {
  Vector frequency(columns);
  for (double& each : frequency) each = std::tan(std::numbers::pi * (random.uniform() - 0.5));
  return frequency * p.at("gamma");
}

const bool has_laplacian =
    kernel_registry().add({.name = "laplacian",
                           .parameters = {gamma_parameter()},
                           .traits = {.bounded = true, .local = true, .radial = true, .takes_sparse = true},
                           .formula = laplacian_formula,
                           .median_heuristic = {simd::Pairing::l1_distance},
                           .draw_frequency = laplacian_frequency});

}  // namespace
}  // namespace gramian::detail
