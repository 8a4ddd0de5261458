// (gamma x.x' + coef0)^degree
#include "core/checks.hpp"
#include "kernel/definition.hpp"

namespace gramian::detail {
namespace {

simd::TileFormula polynomial_formula(const Parameters& p) {
  return {simd::Pairing::dot, simd::Profile::power, p.at("gamma"), p.at("coef0"),
          static_cast<int>(p.at("degree"))};
}

// (columns + degree) choose degree
double count_monomials(const Parameters& p, Index columns) {
  double monomials = 1;
  for (int power = 1; power <= p.at("degree") && monomials < 1e18; ++power) {
    monomials *= static_cast<double>(columns + power) / power;
  }
  return std::round(monomials);
}

const bool has_polynomial =
    kernel_registry().add({.name = "poly",
                           .parameters = {gamma_parameter(),
                                          {"degree", 3, check_at_least_one, true, "The degree"},
                                          {"coef0", 1, check_not_negative, false, "The constant"}},
                           .traits = {.takes_sparse = true},
                           .formula = polynomial_formula,
                           .dimension = count_monomials});

}  // namespace
}  // namespace gramian::detail
