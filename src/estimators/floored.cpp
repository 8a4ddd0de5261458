// Giulini's estimator with three things that the paper's lacks.
//
// - A floor under the sharpness. Catoni's falls as the squares' variance rises, so ten equal huge rows break
//   it. Under a floor f, it withstands a share psi(f) / (log 2 + psi(f)) of any size.
// - PCA polarizes within the leading directions of a first robust fit, and not on all pairs.
// - A covariance's correlations get nonlinear shrinkage.
#include "estimators/variances.hpp"
#include "features/subsample.hpp"
#include "gram/nonlinear_shrinkage.hpp"
#include "gram/polarization.hpp"
#include "linalg/linalg.hpp"
#include "robust/centre.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {
namespace {

// It withstands 12% of the rows. More biases the energies of light tails, and less lets bursts through.
constexpr double kSharpnessFloor = 0.1;
// Under a floor most rows lie in the tail of psi, and each search must hold them.
constexpr Index kFlooredRows = 30'000;
// Of the median squared distance. Rows beyond it lose weight in the centre.
constexpr double kCentreSquares = 25;

// One update, with each column at unit robust energy, so that a floor treats the sum of a pair and its
// difference alike.
Matrix polarized_at_unit_energy(const Matrix& columns, const Sample& sample, const Confidence& confidence) {
  const Vector shares = sample.weights() / sample.total_weight();
  const Vector plain = linalg::transpose_times(columns.cwiseAbs2(), shares);
  const Vector robust = column_energies({columns, sample}, plain, confidence);
  const Vector scales = (robust.array() > 0).select(robust, plain).cwiseSqrt();
  const Matrix unit = columns * inverse_where_positive(scales).asDiagonal();
  const Matrix empirical = linalg::transpose_times(unit, shares.asDiagonal() * unit);
  return scales.asDiagonal() * polarize({unit, sample}, empirical, confidence) * scales.asDiagonal();
}

Estimate floored(const Coordinates& z, const Vector& weights, const EstimatorSettings& settings,
                 Diagnostics& diagnostics) {
  Vector centre = Vector::Zero(z.rank());
  if (settings.centred) {
    const Subsample some(z, weights, kMedianRows);
    centre = median_centre(some.z, some.weights);
  }
  const Eigen::ArrayXd squares = over_median(z.sample(), squared_distances(z, centre), weights);
  if (settings.centred) centre = z.mean(weights.array() * kCentreSquares / squares.max(kCentreSquares));
  const Index size = std::min(settings.directions.value_or(z.rank()) + kSpareDirections, z.rank());
  Spectrum axes =
      leading_of(moments_of(z, weights.array() / (1 + squares), Matrix(), settings.centred), z.rank(), size);

  const Subsample rows(z.rebased(centre, axes.vectors), weights, kFlooredRows);
  const Sample sample(rows.z.rows(), rows.weights);
  const Confidence confidence{rows.weights, settings.epsilon, kSharpnessFloor};
  Matrix turn = Matrix::Identity(rows.z.cols(), rows.z.cols());
  for (int update = 0; update < settings.updates && turn.size() > 0; ++update) {
    const Spectrum inner =
        linalg::symmetric_eigen(polarized_at_unit_energy(linalg::times(rows.z, turn), sample, confidence));
    turn = linalg::times(turn, inner.vectors);
    axes.values = inner.values.cwiseMax(0);
  }
  axes.vectors = linalg::times(axes.vectors, turn);
  if (settings.directions) return {.moments = {.mean = centre}, .spectrum = axes, .needs_variances = true};

  Matrix second = linalg::compose(axes);
  if (settings.may_shrink) {
    const SampleSize count = sample_size(z, weights);
    shrink_correlations(second, settings.centred ? count.centred() : count, diagnostics);
  }
  return {.moments = {.mean = centre, .second = second}};
}

const bool has_floored =
    estimator_registry().add({.name = "floored", .estimate = floored, .options = {"epsilon", "updates"}});

}  // namespace
}  // namespace gramian::detail
