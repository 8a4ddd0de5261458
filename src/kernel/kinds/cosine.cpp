// x.x' / (|x| |x'|), and 0 for a row of zeros.
#include "kernel/definition.hpp"

namespace gramian::detail {
namespace {

RowMatrix unit_rows(const Rows& x) {
  RowMatrix unit = x;
  for (Index i = 0; i < unit.rows(); ++i) {
    const double length = unit.row(i).stableNorm();
    if (length > 0) unit.row(i) /= length;
  }
  return unit;
}

void cosine_tile(const Parameters& /*p*/, const Rows& a, const Rows& b, Eigen::Ref<Matrix> out) {
  evaluate_formula({simd::Pairing::dot}, unit_rows(a), unit_rows(b), out);
}

const bool has_cosine = kernel_registry().add(
    {.name = "cosine",
     .traits = {.bounded = true},
     .tile = cosine_tile,
     .dimension = [](const Parameters&, Index columns) { return static_cast<double>(columns); }});

}  // namespace
}  // namespace gramian::detail
