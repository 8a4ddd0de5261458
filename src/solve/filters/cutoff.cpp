// zeta(t) = 1 / t where t >= lambda, else 0
#include "solve/filter_definition.hpp"

namespace gramian::detail {
namespace {

double cutoff(const Parameters& /*p*/, double t, double regularization) {
  return t >= regularization ? 1 / t : 0;
}

const bool has_cutoff = filter_registry().add({.name = "cutoff", .values = cutoff, .is_projector = true});

}  // namespace
}  // namespace gramian::detail
