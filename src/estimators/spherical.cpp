// The spatial sign covariance: the mean of u u', for u = (z - c) / |z - c| and c the spatial median. Under an
// elliptical law it has the covariance's eigenvectors, but not its eigenvalues.
#include "core/quantile.hpp"
#include "estimators/estimator.hpp"
#include "features/subsample.hpp"
#include "robust/centre.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {
namespace {

Estimate spherical(const Coordinates& z, const Vector& weights, const EstimatorSettings& settings,
                   Diagnostics& /*diagnostics*/) {
  const Sample& sample = z.sample();
  Vector centre = Vector::Zero(z.rank());
  if (settings.centred) {
    const Subsample pilot(z, weights, 2 * kMedianRows);
    centre = median_centre(pilot.z, pilot.weights, 0.01);
  }
  const Vector squares = squared_distances(z, centre);
  const double usual = positive_median(sample.on_pilot(squares), sample.on_pilot(weights));
  if (usual == 0) return {moments_of(z, weights, Matrix(), settings.centred, Precision::roots)};
  const Vector scaling = usual / squares.array().max(1e-12 * usual);
  Estimate estimate{.row_weights = scaling.cwiseMin(1), .needs_variances = true};
  estimate.moments.second = z.gram(weights.cwiseProduct(scaling), Matrix(), centre) / sample.total_weight();
  estimate.moments.mean = std::move(centre);
  return estimate;
}

const bool has_spherical =
    estimator_registry().add({.name = "spherical", .estimate = spherical, .gives_directions_only = true});

}  // namespace
}  // namespace gramian::detail
