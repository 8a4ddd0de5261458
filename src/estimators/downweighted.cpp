// The default directions of PCA. If the tails are light they are the plain ones. Otherwise a row has weight
//
//     1 / (1 + e / softness),    e = its squared Mahalanobis distance over the median one,
//
// which is the M-estimate of scatter for Student's law. That is unbiased for the directions under an
// elliptical law only, so the softness is the least at which held-out rows cannot detect a bias.
#include <fmt/format.h>

#include <cmath>

#include "core/quantile.hpp"
#include "estimators/estimator.hpp"
#include "features/subsample.hpp"
#include "linalg/linalg.hpp"
#include "robust/centre.hpp"
#include "robust/constants.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

// For a Gaussian, |z|^2 has variance 2 |G|^2.
bool has_light_tails(const Coordinates& z, const Vector& weights, const Moments& plain) {
  const double trace = plain.second.trace();
  if (!(trace > plain.noise)) return true;
  const Vector spread =
      (weights.array() > 0).select((squared_distances(z, plain.mean).array() / trace - 1).square(), 0.0);
  return z.sample().sum(weights.dot(spread)) / plain.weight <=
         downweighting::kLightTails * 2 * (plain.second / trace).squaredNorm();
}

// A first robust fit, which says how far out each row is and where the robust directions can lie.
struct Pilot {
  Vector distances;  // squared Mahalanobis distances over their median
  Matrix span;       // its own leading directions
};

Pilot fit_pilot(const Coordinates& z, const Vector& weights, Index count, Index spare, bool centred) {
  const Sample& sample = z.sample();
  Vector middle = Vector::Zero(z.rank());
  if (centred) {
    const Subsample rows(z, weights, kMedianRows);
    middle = median_centre(rows.z, rows.weights);
  }
  const Vector first =
      weights.array() / (1 + over_median(sample, squared_distances(z, middle), weights).array());
  const Moments moments = moments_of(z, first, Matrix(), centred);
  const Spectrum axes = leading_of(moments, z.rank(), spare);

  // Every direction past the wanted ones is given the next eigenvalue.
  const Vector variances = axes.values.cwiseMax(std::max(1e-8 * axes.values(0), 1e-300));
  const double beyond = variances(std::min(count, spare - 1));
  const Matrix leading = axes.vectors.leftCols(count);
  Vector distances(sample.rows());
  z.for_each_block([&](Range r, const Columns& block) {
    const Matrix offsets = block.rowwise() - moments.mean.transpose();
    const Matrix squares = linalg::times(offsets, leading).cwiseAbs2();
    distances.segment(r.begin, r.size) =
        linalg::times(squares, variances.head(count).cwiseInverse()) +
        (offsets.rowwise().squaredNorm() - squares.rowwise().sum()).cwiseMax(0) / beyond;
  });
  return {over_median(sample, distances, weights), axes.vectors};
}

// Compares two fits by the energy that their directions capture of rows left out of them.
struct HeldOutContest {
  Matrix rows;          // in the span that holds both fits
  Vector full_squares;  // their squared norms in the whole space
  Vector counts;
  RowList sizes;  // the numbers of leading directions that are compared

  // One column for each size, to first order in `influence`, the share of the fit that one observation of
  // each row has. Energies are in units of `unit`.
  [[nodiscard]] Matrix captured(const Spectrum& fit, const Vector& influence, double unit) const {
    const Index spare = fit.values.size();
    const Vector values = fit.values / unit;
    Matrix squares(rows.rows(), spare + 1);  // all further directions count as one
    squares.leftCols(spare) = linalg::times(rows, fit.vectors).cwiseAbs2() / unit;
    squares.col(spare) = (full_squares / unit - squares.leftCols(spare).rowwise().sum()).cwiseMax(0);
    Matrix energies = Matrix::Zero(rows.rows(), std::ssize(sizes));
    for (Index s = 0; s < energies.cols(); ++s) {
      const Index size = sizes[s];
      Matrix closeness(spare + 1 - size, size);
      for (Index j = 0; j < size; ++j) {
        for (Index i = size; i <= spare; ++i) {
          closeness(i - size, j) = 1 / (values(j) - values(std::min(i, spare - 1)) + 1e-9);
        }
      }
      // How far the row turned each axis towards itself; an axis that it alone holds up goes with it.
      const Matrix pull =
          2 * influence.asDiagonal() * linalg::times(squares.rightCols(closeness.rows()), closeness);
      for (Index j = 0; j < size; ++j) {
        const Vector support = (1 - influence.array() * squares.col(j).array() * closeness(0, j)).max(1e-9);
        energies.col(s).array() += squares.col(j).array() / (1 + pull.col(j).array() / support.array());
      }
    }
    return energies;
  }

  // Whether plain PCA never wins, or loses on the whole subspace by more than it wins on any part.
  [[nodiscard]] bool passes(const Matrix& plain, const Matrix& robust) const {
    const double n = counts.sum();
    double best = 0;
    double last = 0;
    for (Index s = 0; s < plain.cols(); ++s) {
      Vector gains = (counts.array() > 0).select(plain.col(s) - robust.col(s), 0.0);
      const double edge = quantile(gains.cwiseAbs(), counts, 1 - (kClippedRows - 1) / n);
      gains = gains.cwiseMax(-edge).cwiseMin(edge);  // so that no single row decides
      const double gain = counts.dot(gains) / n;
      last = gain / (std::sqrt(counts.dot((gains.array() - gain).square().matrix())) / n + 1e-12);
      best = std::max(best, last);
    }
    return best <= std::max(downweighting::kBiasLimit, -last);
  }
};

// 1, 2, 4, ... and `most`.
RowList doubling_sizes(Index most) {
  RowList sizes;
  for (Index size = 1; size < 2 * most; size *= 2) sizes.push_back(std::min(size, most));
  return sizes;
}

Estimate downweighted(const Coordinates& z, const Vector& weights, const EstimatorSettings& settings,
                      Diagnostics& diagnostics) {
  const Sample& sample = z.sample();
  const bool centred = settings.centred;
  const Index count = std::min(settings.directions.value_or(z.rank()), z.rank());
  const Index spare = std::min(count + kSpareDirections, z.rank());
  const Moments moments = moments_of(z, weights, Matrix(), centred, Precision::roots);
  const Spectrum plain = leading_of(moments, z.rank(), spare);
  const auto keep_plain = [&](const char* reason) -> Estimate {
    diagnostics.notes.emplace_back(reason);
    return {{.mean = moments.mean, .second = moments.second}, plain};
  };
  if (sample.count() < kFewestRobustRows) {
    return keep_plain("there are too few rows to measure the tails, so this is plain PCA");
  }
  if (has_light_tails(z, weights, moments)) return keep_plain("the tails are light, so this is plain PCA");

  const Vector centre = centred ? robust_mean(z, weights, moments.mean) : moments.mean;
  const bool has_columns = z.map().kernel.is<Linear>();
  const Pilot pilot =
      fit_pilot(has_columns ? screened_columns(z, centred, false) : z, weights, count, spare, centred);
  Matrix span(z.rank(), spare + pilot.span.cols());
  span << plain.vectors, pilot.span;
  const Matrix basis = linalg::qr_basis(std::move(span));
  const Coordinates within = z.rebased(centre, basis);

  const double per_weight = sample.count() / sample.total_weight();
  const Subsample validation(within, weights * per_weight,
                             std::clamp<Index>(4'000'000 / basis.cols(), 2000, 30'000));
  const HeldOutContest contest{validation.z, sample.gather(squared_distances(z, centre), validation.rows),
                               validation.weights, doubling_sizes(std::min(count, spare - 1))};
  const Matrix plain_energies = contest.captured(
      {plain.values, linalg::transpose_times(basis, plain.vectors)},
      Vector::Constant(validation.z.rows(), 1 / (moments.weight * per_weight)), plain.values(0));
  for (const double softness : downweighting::kSoftness) {
    const Vector row_weights = 1 / (1 + pilot.distances.array() / softness);
    const Moments weighted = moments_of(within, weights.cwiseProduct(row_weights), Matrix(), centred);
    const Spectrum fit = leading_of(weighted, within.rank(), spare);
    const Vector influence = sample.gather(row_weights, validation.rows) / (weighted.weight * per_weight);
    if (!contest.passes(plain_energies, contest.captured(fit, influence, plain.values(0)))) continue;

    diagnostics.estimate.softness = softness;
    diagnostics.estimate.plain_variance.assign(plain.values.begin(), plain.values.begin() + count);
    diagnostics.notes.push_back(
        fmt::format("the tails are heavy, so a row has weight 1 / (1 + e / {}), where e is its squared "
                    "Mahalanobis distance over the median one",
                    softness));
    return {.moments = {.mean = centre},
            .spectrum = Spectrum{fit.values, linalg::times(basis, fit.vectors)},
            .row_weights = row_weights,
            .needs_variances = true,
            .plain_variance = plain.values.head(count)};
  }
  return keep_plain(
      "the tails are heavy, but held-out rows show that weighting would bias the directions, so this is "
      "plain PCA");
}

const bool has_downweighted = estimator_registry().add(
    {.name = "downweighted", .estimate = downweighted, .gives_directions_only = true});

}  // namespace
}  // namespace gramian::detail
