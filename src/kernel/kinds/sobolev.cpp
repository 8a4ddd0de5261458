// min(x, x') - x x' on [0, 1]; with several columns, the product over them. That product spreads the energies
// of rows over orders of magnitude, so the kernel does not count as bounded.
#include "kernel/definition.hpp"

namespace gramian::detail {
namespace {

simd::TileFormula sobolev_formula(const Parameters& /*p*/) { return {simd::Pairing::sobolev}; }

const bool has_sobolev =
    kernel_registry().add({.name = "sobolev", .formula = sobolev_formula, .domain = Interval{0, 1}});

}  // namespace
}  // namespace gramian::detail
