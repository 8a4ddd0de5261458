// zeta(t) = 1 / (t + lambda)
#include "solve/filter_definition.hpp"

namespace gramian::detail {
namespace {

double tikhonov(const Parameters& /*p*/, double t, double regularization) { return 1 / (t + regularization); }

const bool has_tikhonov = filter_registry().add({.name = "tikhonov", .values = tikhonov, .is_ridge = true});

}  // namespace
}  // namespace gramian::detail
