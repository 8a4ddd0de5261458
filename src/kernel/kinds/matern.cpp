// With r = sqrt(2 nu) gamma |x - x'|: exp(-r), (1 + r) exp(-r) and (1 + r + r^2 / 3) exp(-r) for nu = 0.5,
// 1.5 and 2.5. Its spectral measure is Student's law with 2 nu degrees of freedom, of scale gamma.
#include "core/checks.hpp"
#include "kernel/definition.hpp"

namespace gramian::detail {
namespace {

void check_smoothness(std::string_view name, double nu) {
  check_option(nu == 0.5 || nu == 1.5 || nu == 2.5, name, nu, "must be 0.5, 1.5 or 2.5");
}

simd::TileFormula matern_formula(const Parameters& p) {
  using simd::Profile;
  const double nu = p.at("nu");
  const double gamma = p.at("gamma");
  const Profile profile = nu < 1 ? Profile::matern12 : nu < 2 ? Profile::matern32 : Profile::matern52;
  return {simd::Pairing::squared_distance, profile, 2 * nu * gamma * gamma};
}

Vector matern_frequency(const Parameters& p, Index columns, Random& random) {
  const double freedom = 2 * p.at("nu");
  Vector frequency(columns);
  for (double& each : frequency) each = random.normal();
  double chi_square = 0;
  for (int j = 0; j < freedom; ++j) chi_square += std::pow(random.normal(), 2);
  return frequency / std::sqrt(chi_square / freedom) * p.at("gamma");
}

const bool has_matern = kernel_registry().add(
    {.name = "matern",
     .parameters = {gamma_parameter(),
                    {"nu", 1.5, check_smoothness, false, "The smoothness, 0.5, 1.5 or 2.5,"}},
     .traits = {.bounded = true, .local = true, .radial = true, .takes_sparse = true},
     .formula = matern_formula,
     .median_heuristic = {.power = 0.5},
     .draw_frequency = matern_frequency});

}  // namespace
}  // namespace gramian::detail
