#include "solve/spectral_smoother.hpp"

#include <limits>

#include "linalg/linalg.hpp"

namespace gramian::detail {

SpectralSmoother::SpectralSmoother(const Coordinates& z, const Vector& weights, bool intercept)
    : z_(z),
      intercept_(intercept),
      equations_(decompose(moments_of(z, weights, Matrix(), intercept, Precision::roots), z.rank())) {
  const auto n = static_cast<double>(z.sample().live_rows());
  const auto k = static_cast<double>(z.rank());
  if (n <= 5000 || n * k * k <= 1e9 || z.map().kernel.is<Linear>()) {
    rotated_ = z.rebased(equations_.z_mean, equations_.vectors);
  }
}

Coordinates SpectralSmoother::rotated(const Columns& mixing) const {
  return z_.rebased(equations_.z_mean, linalg::times(equations_.vectors, mixing));
}

// All but the eigenvectors, which are large and seldom needed.
NormalEquations SpectralSmoother::project(const Observations& rows, const Columns& targets) const {
  NormalEquations projected{equations_.values,     {}, {}, {}, Vector::Zero(targets.cols()),
                            Vector(targets.cols())};
  Matrix weighted(targets.rows(), targets.cols());
  for (Index t = 0; t < targets.cols(); ++t) {
    if (intercept_) projected.y_mean(t) = rows.mean(targets.col(t));
    weighted.col(t) = targets.col(t).array() - projected.y_mean(t);
    projected.y_energy(t) = rows.mean(weighted.col(t).cwiseAbs2());
    weighted.col(t).array() *= rows.shares.array();
  }
  projected.moments = rotated_ ? rotated_->transpose_times(weighted)
                               : linalg::transpose_times(equations_.vectors, z_.transpose_times(weighted));
  return projected;
}

NormalEquations SpectralSmoother::equations(const Observations& rows, const Columns& targets) const {
  NormalEquations full = project(rows, targets);
  full.vectors = equations_.vectors;
  full.z_mean = equations_.z_mean;
  return full;
}

Vector SpectralSmoother::predict(const NormalEquations& projected, double regularization) const {
  const Vector coefficients = projected.moments.col(0).array() / (equations_.values.array() + regularization);
  if (rotated_) return rotated_->times(coefficients).array() + projected.y_mean(0);
  const Vector beta = linalg::times(equations_.vectors, coefficients);
  return z_.times(beta).array() + (projected.y_mean(0) - equations_.z_mean.dot(beta));
}

Vector SpectralSmoother::fitted(const Observations& rows, const Vector& target, double regularization) const {
  return predict(project(rows, target), regularization);
}

Vector SpectralSmoother::unit_leverages(double regularization) const {
  const Vector filter = 1 / (equations_.values.array() + regularization);
  Vector leverages = Vector::Constant(z_.sample().rows(), intercept_ ? 1 : 0);
  if (!rotated_) return leverages.array() + filter.dot(equations_.values);
  rotated_->for_each_block([&](Range r, const Columns& block) {
    for (Index j = 0; j < block.cols(); ++j) {
      leverages.segment(r.begin, r.size) += filter(j) * block.col(j).cwiseAbs2();
    }
  });
  return leverages;
}

SmoothFit SpectralSmoother::fit(const Observations& rows, const Vector& target,
                                const Smoothing& smoothing) const {
  const NormalEquations projected = project(rows, target);
  const Vector grid = regularization_grid(equations_);
  Vector candidates(smoothing.fixed ? 2 : grid.size() + 1);
  candidates(0) = std::numeric_limits<double>::infinity();
  candidates.tail(candidates.size() - 1) = smoothing.fixed ? Vector::Constant(1, *smoothing.fixed) : grid;
  Vector scores = deviances(projected, 0, candidates, rows.likelihood_count(target), intercept_);
  scores(0) -= smoothing.head_start;
  Index best = 1;
  if (!smoothing.fixed) scores.minCoeff(&best);
  const double chosen = candidates(best);
  const Vector leverage = (rows.held.array() > 0).select(rows.held.cwiseProduct(unit_leverages(chosen)), 0.0);
  return {predict(projected, chosen), (1 - leverage.array()).max(1e-9), chosen, scores(best),
          scores(0) - scores(best)};
}

}  // namespace gramian::detail
