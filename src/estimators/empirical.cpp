// sum w z z' / sum w, about the weighted mean.
#include "estimators/estimator.hpp"

namespace gramian::detail {
namespace {

Estimate empirical(const Coordinates& z, const Vector& weights, const EstimatorSettings& settings,
                   Diagnostics& /*diagnostics*/) {
  Estimate estimate{moments_of(z, weights, Matrix(), settings.centred, settings.precision)};
  estimate.plain_energies = estimate.moments.second.diagonal();
  return estimate;
}

const bool has_empirical =
    estimator_registry().add({.name = "empirical", .estimate = empirical, .is_empirical = true});

}  // namespace
}  // namespace gramian::detail
