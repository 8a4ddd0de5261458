#include "pca/directions.hpp"

#include "core/quantile.hpp"
#include "gram/catoni.hpp"
#include "gram/centre.hpp"
#include "kernel/traits.hpp"
#include "projection/subsample.hpp"

namespace gramian::detail {
namespace {

Directions plain_directions(const Coordinates& z, const Vector& weights, Index count, bool centred) {
  const Moments moments = moments_of(z, weights, Matrix(), centred, Precision::roots);
  return {moments.mean, leading_of(moments, z.rank(), count), Vector::Ones(weights.size())};
}

Directions spherical_directions(const Coordinates& z, const Vector& weights, Index count, bool centred) {
  const Sample& sample = z.sample();
  Vector centre = Vector::Zero(z.rank());
  if (centred) {
    const Subsample pilot(z, weights, 10'000);
    centre = median_centre(pilot.z, pilot.weights, 0.01);
  }
  const Vector squares = squared_distances(z, centre);
  const double usual = positive_median(sample.on_pilot(squares), sample.on_pilot(weights));
  if (usual == 0) return plain_directions(z, weights, count, centred);
  const Vector scaling = usual / squares.array().max(1e-12 * usual);
  Moments moments;
  moments.second = z.gram(weights.cwiseProduct(scaling), Matrix(), centre) / sample.total_weight();
  moments.noise = 1e-14 * moments.second.trace();
  return {centre, leading_of(moments, z.rank(), count), scaling.cwiseMin(1), true};
}

Directions catoni_directions(const Coordinates& z, const Vector& weights, Index count,
                             const PcaOptions& options) {
  const Moments plain = moments_of(z, weights, Matrix(), options.center);
  const auto [centre, spectrum] = estimate_by_catoni(
      z, weights, plain, {options.center, options.epsilon, options.updates, options.estimator});
  const auto values = spectrum.values.head(count);
  return {centre,
          {(values.array() > plain.noise).select(values, 0.0), spectrum.vectors.leftCols(count)},
          Vector::Ones(weights.size())};
}

}  // namespace

bool is_plain(const PcaOptions& options) {
  return options.method == Method::empirical ||
         (options.method == Method::automatic && !options.contamination &&
          is_shift_invariant(options.kernel));
}

Directions find_directions(const Coordinates& z, const Vector& weights, Index count,
                           const PcaOptions& options, Report& report) {
  if (is_plain(options) || count == 0 ||
      (options.method == Method::automatic && is_shift_invariant(options.kernel))) {
    if (options.method == Method::automatic) {
      report.note("a bounded kernel has light tails, so the rows are not weighted");
    }
    return plain_directions(z, weights, count, options.center);
  }
  if (options.method == Method::catoni) return catoni_directions(z, weights, count, options);
  if (options.method == Method::spherical) return spherical_directions(z, weights, count, options.center);
  return automatic_directions(z, weights, count, options.center, report);
}

}  // namespace gramian::detail
