#include "gram/catoni.hpp"

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "gram/centre.hpp"
#include "gram/polarization.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

Spectrum own_spectrum(const Coordinates& z, const Vector& weights, const Vector& centre,
                      const GramEstimator& estimator) {
  const Sample& sample = z.sample();
  require_memory(matrix_bytes(2 * sample.live_rows(), z.rank()), "passing all coordinates to your estimator",
                 "lower rank");
  const RowList rows = sample.live();
  Matrix estimate = estimator(z.gather(rows).rowwise() - centre.transpose(), sample.gather(weights, rows));
  if (estimate.rows() != z.rank() || estimate.cols() != z.rank() || !estimate.allFinite()) {
    throw OptionError(fmt::format("estimator: it must return a finite {0} x {0} matrix", z.rank()));
  }
  Spectrum spectrum = linalg::symmetric_eigen(std::move(estimate));
  spectrum.values = spectrum.values.cwiseMax(0);
  return spectrum;
}

}  // namespace

CentredSpectrum estimate_by_catoni(const Coordinates& z, const Vector& weights, const Moments& plain,
                                   const CatoniPlan& plan) {
  Vector centre = plan.centred ? robust_mean(z, weights, plain.mean) : plain.mean;
  Spectrum spectrum =
      plan.estimator ? own_spectrum(z, weights, centre, plan.estimator)
                     : catoni_spectrum(z, centre, plain.about(centre), plan.updates, {weights, plan.epsilon});
  return {std::move(centre), std::move(spectrum)};
}

}  // namespace gramian::detail
