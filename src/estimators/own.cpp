#include "estimators/own.hpp"

#include "core/allocate.hpp"
#include "linalg/linalg.hpp"
#include "robust/centre.hpp"

namespace gramian::detail {
namespace {

Vector centre_for_function(const Coordinates& z, const Vector& weights, const Moments& plain, Centre rule) {
  if (rule == Centre::mean) return plain.mean;
  const Vector clipped = robust_mean(z, weights, plain.mean);
  return rule == Centre::tested_mean && means_agree(z, weights, plain.mean, clipped) ? plain.mean : clipped;
}

Matrix checked_matrix(Matrix matrix, Index rank, Diagnostics& diagnostics) {
  if (matrix.rows() != rank || matrix.cols() != rank) {
    throw OptionError(fmt::format("estimator: it must return a finite {0} x {0} matrix, not one of {1} x {2}",
                                  rank, matrix.rows(), matrix.cols()));
  }
  if (!matrix.allFinite()) {
    throw OptionError(
        fmt::format("estimator: it must return a finite {0} x {0} matrix, not NaN or infinity", rank));
  }
  if ((matrix - matrix.transpose()).lpNorm<Eigen::Infinity>() > 1e-5 * matrix.lpNorm<Eigen::Infinity>()) {
    diagnostics.warn(Warning::Kind::data,
                     "the estimator's matrix is not symmetric, so its lower triangle was used");
  }
  linalg::mirror_lower(matrix);
  return matrix;
}

}  // namespace

Estimate estimate_by_function(const Coordinates& z, const Vector& weights, const EstimatorSettings& settings,
                              Diagnostics& diagnostics) {
  const Sample& sample = z.sample();
  require_memory(matrix_bytes(2 * sample.live_rows(), z.rank()), "passing all coordinates to your estimator",
                 "lower rank");
  Estimate estimate{moments_of(z, weights, Matrix(), settings.centred)};
  Moments& moments = estimate.moments;
  estimate.plain_energies = moments.second.diagonal();
  if (z.rank() == 0) return estimate;
  if (settings.centred) moments.mean = centre_for_function(z, weights, moments, settings.centre);

  const RowList rows = rows_with_weight(weights);
  Matrix coordinates = z.gather(rows);
  coordinates.rowwise() -= moments.mean.transpose();
  moments.second =
      checked_matrix(settings.function(coordinates, sample.gather(weights, rows)), z.rank(), diagnostics);
  // The rows that it withstood must not set its noise.
  const double plain_trace = estimate.plain_energies->sum();
  if (plain_trace > moments.noise) {
    moments.noise *= std::min(std::abs(moments.second.trace()) / plain_trace, 1.0);
  }

  Spectrum& spectrum = estimate.spectrum.emplace(linalg::symmetric_eigen(moments.second));
  const bool is_indefinite = spectrum.values.minCoeff() < -moments.noise;
  spectrum.values = spectrum.values.cwiseMax(0);
  if (spectrum.values(0) == 0 && plain_trace > moments.noise) {
    diagnostics.warn(Warning::Kind::data,
                     "the estimator's matrix has no positive eigenvalue, though the rows vary");
  }
  if (is_indefinite) {
    moments.second = linalg::compose(spectrum);
    diagnostics.notes.emplace_back("the estimator's matrix has negative eigenvalues, which were raised to 0");
  }
  return estimate;
}

}  // namespace gramian::detail
