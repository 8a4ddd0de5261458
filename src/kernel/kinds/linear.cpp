// x.x'. Its features are the columns themselves, so fits never evaluate it alone.
#include "kernel/definition.hpp"

namespace gramian::detail {
namespace {

simd::TileFormula linear_formula(const Parameters& /*p*/) { return {simd::Pairing::dot}; }

const bool has_linear = kernel_registry().add(
    {.name = "linear",
     .traits = {.takes_sparse = true},
     .formula = linear_formula,
     .dimension = [](const Parameters&, Index columns) { return static_cast<double>(columns); }});

}  // namespace
}  // namespace gramian::detail
