// zeta(t) = (1 - (lambda / (t + lambda))^order) / t: Tikhonov's fit to its own residuals, `order` times.
#include "core/checks.hpp"
#include "solve/filter_definition.hpp"

namespace gramian::detail {
namespace {

double iterated_tikhonov(const Parameters& p, double t, double regularization) {
  const double order = p.at("order");
  return geometric_sum(t, t / (t + regularization), order, order / regularization);
}

const bool has_iterated_tikhonov =
    filter_registry().add({.name = "iterated-tikhonov",
                           .parameters = {{"order", 2, check_at_least_one, true, "The qualification"}},
                           .values = iterated_tikhonov});

}  // namespace
}  // namespace gramian::detail
