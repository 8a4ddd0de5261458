// Iteratively reweighted least squares with Catoni's influence function: a row has weight psi(t) / t, for
// t = |residual| * leverage / scale.
//
// The weights are at most 1, so the plain Gram operator bounds the weighted one, and refitting the target
// fit + weight * residual descends to the weighted solution with no new decomposition.
#include <cmath>

#include "core/random.hpp"
#include "gram/polarization.hpp"
#include "gramian/energy.hpp"
#include "linalg/linalg.hpp"
#include "robust/centre.hpp"
#include "robust/constants.hpp"
#include "robust/row_policy.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

// sqrt(max(1, h / N)), with h = z' (Q + lambda)^-1 z and N its mean. Unless the kernel is local, a few rows
// can inflate the leading eigenvalues and so hide, and Q takes their robust energies.
Vector leverages(const SpectralSmoother& smoother, const Observations& rows, double regularization,
                 const ReweightingPlan& plan) {
  using namespace reweighting;
  Vector energies = smoother.eigenvalues();
  if (!plan.is_local) {
    const Index count = std::min(energies.size(), kRobustDirections);
    const Coordinates leading = smoother.rotated(Matrix::Identity(energies.size(), count));
    const Vector counts = rows.shares * rows.count;
    const Vector robust = column_energies(leading, energies.head(count), {counts, plan.epsilon});
    // A rare indicator has robust energy 0, yet its rows are no outliers; keep one row's worth.
    energies.head(count) = robust.cwiseMax(energies.head(count) / rows.count);
  }
  const Vector filter = 1 / (energies.array() + regularization);
  const double dimension = std::max(filter.dot(energies), 1e-300);
  // For many rows at a high rank, a random projection stands in for all the directions.
  Matrix mixing = Matrix::Identity(filter.size(), filter.size());
  if (!smoother.is_small() && filter.size() > kSketchColumns) {
    Random random(rows.sample.seed());
    mixing = Matrix::NullaryExpr(smoother.eigenvectors().rows(), kSketchColumns,
                                 [&] { return random.normal() / std::sqrt(kSketchColumns); });
    // Drawn in the original basis, so that the eigenvectors' arbitrary signs cancel.
    mixing = linalg::transpose_times(smoother.eigenvectors(), mixing);
  }
  const Vector squares = squared_distances(smoother.rotated(filter.cwiseSqrt().asDiagonal() * mixing),
                                           Vector::Zero(mixing.cols()));
  return (squares / dimension).cwiseMax(1).cwiseSqrt();
}

// The wide scale clips about N + log(1 / epsilon) rows' worth. It takes over from the sharp one where
// most residuals vanish.
double residual_scale(const Observations& rows, const Vector& sizes, double dimension, double least,
                      bool is_sharp, double epsilon) {
  const double sharp = is_sharp ? reweighting::kSharpScale * rows.quantile(sizes, 0.5) : 0;
  if (sharp > least) return sharp;
  const double clipped = std::min((dimension + std::log(1 / epsilon)) / rows.count, 0.5);
  return std::sqrt(clipping_level(rows.sample, sizes.cwiseAbs2(), rows.shares, clipped));
}

void reweight_rows(const PolicyInput& input, CountedRows& rows, Diagnostics& diagnostics) {
  const PolicySettings& settings = input.settings;
  const Reweighting result =
      reweight(rows.smoother(input.z, settings.centred), rows.observations(0), rows.targets.values.col(0),
               input.smoothing[0], {settings.epsilon, settings.contamination > 0, input.inputs.traits.local});
  if (settings.solves_ridge) {  // the decomposition then still serves
    rows.targets.values.col(0) = result.target;
    rows.influence.col(0).array() *= result.row_weights.array();
  } else {
    rows.weigh(result.row_weights);
  }
  diagnostics.rows.residual_scale.push_back(result.scale * rows.targets.unit(0));
  if (result.converged) return;
  diagnostics.warn(
      Warning::Kind::convergence,
      "the row weights did not settle; rows far out in x are the usual cause, so set contamination");
}

const bool has_reweighted = row_policy_registry().add(
    {.name = "reweighted", .apply = reweight_rows, .needs_targets = true, .options = {"epsilon"}});

}  // namespace

Reweighting reweight(const SpectralSmoother& smoother, const Observations& rows, const Vector& y,
                     const Smoothing& smoothing, const ReweightingPlan& plan) {
  using namespace reweighting;
  const SmoothFit plain = smoother.fit(rows, y, smoothing);
  const double strongest = 100 * (smoother.eigenvalues().size() > 0 ? smoother.eigenvalues()(0) : 1);
  double regularization = std::min(plain.regularization, smoothing.fixed.value_or(strongest));
  const Vector leverage = leverages(smoother, rows, regularization, plan);
  // The targets are of order 1.
  const double least_scale = 1e-7 * std::sqrt(rows.mean(y.cwiseAbs2().cwiseMin(1)));
  Vector fitted = plain.fitted;
  Reweighting result{Vector::Ones(y.size()), y};
  for (int step = 0; step < kMostSteps && !result.converged; ++step) {
    Context::begin_stage("reweighting");
    const Vector residuals = y - fitted;
    const Vector sizes = residuals.cwiseAbs().cwiseProduct(leverage);
    const double dimension =
        (smoother.eigenvalues().array() / (smoother.eigenvalues().array() + regularization)).sum();
    // Gross rows make the plain fit choose a large lambda, so a small N, so a scale too wide to clip them.
    // The sharp scale breaks that circle while lambda is being chosen.
    const bool choosing = step < kRechoosingSteps && !smoothing.fixed;
    if (step < kRescalingSteps) {
      result.scale =
          residual_scale(rows, sizes, dimension, least_scale, plan.sharp || choosing, plan.epsilon);
    }
    if (result.scale <= least_scale) {
      return {Vector::Ones(y.size()), y, 0, true};  // an exact fit, or nearly all rows on it
    }

    parallel_ranges(y.size(), 2048, [&](Range r) {
      result.row_weights.segment(r.begin, r.size) =
          (sizes.segment(r.begin, r.size) / result.scale).unaryExpr([](double t) {
            return t > 0 ? psi(t) / t : 1;
          });
    });
    result.target = fitted + result.row_weights.cwiseProduct(residuals);
    const Vector before = std::move(fitted);
    if (choosing) {
      SmoothFit refit = smoother.fit(rows, result.target, smoothing);
      regularization = std::min(refit.regularization, strongest);
      fitted = std::move(refit.fitted);
    } else {
      fitted = smoother.fitted(rows, result.target, regularization);
    }
    const double variance = rows.mean((result.target - before).cwiseAbs2()) * (dimension + 1) / rows.count;
    result.converged = !choosing && rows.mean((fitted - before).cwiseAbs2()) <= kSettled * variance;
  }
  return result;
}

}  // namespace gramian::detail
