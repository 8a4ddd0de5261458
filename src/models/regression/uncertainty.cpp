#include "models/regression/uncertainty.hpp"

#include <limits>

#include "core/checks.hpp"
#include "models/regression/intervals.hpp"
#include "models/regression/response.hpp"

namespace gramian::detail {
namespace {

// They give a standard deviation within a few percent; the second, even if only one row in thirty has a
// claim.
constexpr Index kResidualRows = 512;
constexpr Index kResidualClaimRows = 10'000;

std::shared_ptr<const Posterior> posterior_of(const Regressor::State& state, Index output) {
  const Uncertainty& known = state.uncertainty;
  return known.design.counts.size() > 0
             ? known.posteriors->at(state.map, known.design, known.design.regularization(output))
             : nullptr;
}

double usual_q(const Regressor::State& state, Index output) {
  if (state.uncertainty.usual_q.size() > 0) return state.uncertainty.usual_q(output);
  const auto posterior = posterior_of(state, output);
  return posterior ? posterior->typical() : 0;
}

// A training row's residual is 1 + q times smaller than if it were left out; and the fit has no more degrees
// of freedom than points. One that interpolates leaves no residuals, so the prior's scale is then the
// target's.
double usual_squared_error(const Regressor::State& state, Index output) {
  const Uncertainty& known = state.uncertainty;
  const double error = known.squared_errors(output);
  const auto posterior = posterior_of(state, output);
  if (known.are_held_out || !posterior) return error;
  const double spare = 1 - static_cast<double>(known.design.counts.size()) / known.design.counts.sum();
  const double growth = 1 / std::max(1 / (1 + posterior->typical()), spare);
  const double variance = known.variances(output);
  return std::max(
      {error, std::min(error * growth * growth, variance), posterior->interpolation_error() * variance});
}

// The weighted mean of each column of squared residuals, over the mean's power. NaN marks a row that does not
// count.
Vector pearson_means(const Sample& sample, const Matrix& y, const Matrix& means, double power) {
  Matrix sums(2, y.cols());
  for (Index j = 0; j < y.cols(); ++j) {
    const Eigen::ArrayXd weights = y.col(j).array().isNaN().select(0.0, sample.weights().array());
    const Eigen::ArrayXd squares =
        (y.col(j) - means.col(j)).array().square() / means.col(j).array().abs().pow(power);
    sums.col(j) << (weights > 0).select(weights * squares, 0.0).sum(), weights.sum();
  }
  sample.sum(sums);
  return (sums.row(0).array() / (sums.row(1).array() + 1e-300))
      .min(std::numeric_limits<double>::max())
      .transpose();
}

}  // namespace

Matrix predictions_at(const Regressor::State& state, const NewRows& rows) {
  Matrix predictors = state.map.apply(rows.x);
  predictors.rowwise() += state.intercept.transpose();
  if (state.inner && !state.inner->coefficients.isZero(0)) {
    predictors += inner_predictors(*state.inner, rows.x);
  }
  if (state.between || rows.offsets.size() > 0) predictors += group_terms(state, rows);
  return predictions_from(std::move(predictors), state.response, state.bounds);
}

// So many steps of conjugate gradients fit about as many leading directions.
void give_design(RegressionFit& fit, const Inputs& inputs, const Filter& filter, double observations) {
  Design& design = fit.uncertainty.design = design_of(fit.map, inputs, observations);
  design.regularization.resize(std::ssize(fit.outputs));
  for (Index j = 0; const OutputFit& output : fit.outputs) {
    const Strength& strength = output.solution.strength;
    const Vector spectrum =
        definition_of(filter).is_linear() || !output.path.spectrum ? Vector() : output.path.spectrum();
    design.regularization(j++) = spectrum.size() > 0
                                     ? spectrum(std::clamp<Index>(strength.steps, 1, spectrum.size()) - 1)
                                     : strength.regularization;
  }
}

void assess_uncertainty(RegressionFit& fit, const Inputs& inputs, const Columns& y, const Response& response,
                        const Filter& filter, const Matrix& held_out, double mean_exposure) {
  if (response.loss == Loss::quantile) return;
  const Sample& sample = inputs.sample;
  Uncertainty& known = fit.uncertainty;
  const auto& loss = fit.outputs.front().held_out;
  give_design(fit, inputs, filter, observations_of(fit, sample));
  known.variances.setZero(y.cols());
  known.are_held_out = true;
  if (loss && response.loss == Loss::squared) {
    known.squared_errors = Vector::NullaryExpr(
        y.cols(), [&](Index j) { return expected_loss(fit.outputs[j].held_out.value(), inputs); });
  } else if (held_out.cols() > 0) {
    known.squared_errors =
        pearson_means(sample, held_out.array().isNaN().select(held_out, y), y - held_out, response.power);
  } else {
    known.are_held_out = false;
    const RowList drawn =
        sample.draw(has_log_link(response.loss) ? kResidualClaimRows : kResidualRows, Stream::pilot);
    const Sample part = sample.subset(drawn);
    Matrix fitted = fit.map.apply(take_stored(inputs.x, drawn));
    Matrix counted = take(y, drawn);
    Matrix means = counted;
    for (Index j = 0; const OutputFit& output : fit.outputs) {
      fitted.col(j).array() += output.solution.intercept;
      if (has_log_link(response.loss)) fitted.col(j) = means_of(fitted.col(j));
      counted.col(j) = (output.influence(drawn).array() > 0).select(counted.col(j), std::nan(""));
      means.col(j).setConstant(part.mean(fitted.col(j)));
      ++j;
    }
    known.squared_errors = pearson_means(part, counted, fitted, response.power);
    known.variances = pearson_means(part, counted, means, response.power);
  }
  // A rate's variance is divided by its exposure, which its weight holds.
  known.squared_errors *= mean_exposure;
  known.variances *= mean_exposure;
}

Matrix posterior_variances(const Regressor::State& state, const AnyRows& x, bool leaves_out) {
  Matrix q = Matrix::Zero(x.rows(), state.intercept.size());
  for (Index j = 0; j < q.cols() && q.rows() > 0; ++j) {
    if (const auto posterior = posterior_of(state, j)) q.col(j) = posterior->variances(x, leaves_out);
  }
  return q;
}

Matrix widenings(const Regressor::State& state, const Matrix& q) {
  const Vector& floors = state.uncertainty.floors;
  Matrix factors = q;
  for (Index j = 0; j < q.cols() && q.rows() > 0; ++j) {
    const double floor = floors.size() > 0 ? floors(j) : 1;
    factors.col(j) = ((floor + q.col(j).array()) / (floor + usual_q(state, j))).sqrt();
  }
  return factors;
}

Matrix unfollowed_trends(const Regressor::State& state, const NewRows& rows, const Matrix& rates) {
  Matrix trends = Matrix::Zero(rates.rows(), rates.cols());
  const auto& coding = state.map.coding;
  if (!coding || state.uncertainty.design.counts.size() == 0) return trends;
  const RowMatrix x = to_dense(rows.x);
  RowMatrix excess = RowMatrix::Zero(x.rows(), x.cols());
  Vector reach = Vector::Zero(x.rows());  // the largest excess, in halves of its column's range
  for (std::size_t k = 0; k < coding->numeric.size(); ++k) {
    const Index j = coding->numeric[k];
    const Warp& warp = coding->warps[k];
    if (j >= x.cols()) continue;
    excess.col(j) =
        x.col(j).array().isNaN().select(0.0, x.col(j) - x.col(j).cwiseMax(warp.low).cwiseMin(warp.high));
    reach = reach.cwiseMax(2 * excess.col(j).cwiseAbs() / (warp.high - warp.low));
  }
  const RowList beyond = rows_with_weight(reach);
  if (beyond.empty()) return trends;
  const RowMatrix steps = take_rows(excess, beyond);
  NewRows inside(RowMatrix(take_rows(x, beyond) - steps - reach(beyond).cwiseInverse().asDiagonal() * steps));
  if (rows.offsets.size() > 0) inside.offsets = take(rows.offsets, beyond);
  trends(beyond, Eigen::indexing::all) =
      reach(beyond).cwiseMin(1e100).asDiagonal() * (take(rates, beyond) - predictions_at(state, inside));
  return trends;
}

Matrix deviations_at(const Regressor::State& state, const NewRows& rows, const Values& exposure) {
  check_option(state.response.loss != Loss::quantile, "return_std", true,
               "quantiles are no mean; fit the levels that you need, or use intervals");
  check_option(!state.map.kernel.is<Precomputed>(), "return_std", true,
               "a precomputed kernel does not give k(x, x) of a new row; pass the kernel as a function");
  check_option(state.uncertainty.squared_errors.size() > 0, "return_std", true,
               "this model was saved before version 2.0, and does not know its errors; fit it again");
  const Matrix rates = predictions_at(state, rows);
  Matrix deviations(rates.rows(), rates.cols());
  if (const auto& errors = state.errors) {
    deviations =
        error_scales(state, rows.x, exposure.asDiagonal() * rates) * errors->root_mean_squares().asDiagonal();
    deviations = (exposure.array() > 0).cast<double>().matrix().asDiagonal() * deviations;
  } else {
    deviations = widenings(state, posterior_variances(state, rows.x));
    for (Index j = 0; j < rates.cols(); ++j) {
      deviations.col(j).array() *= (usual_squared_error(state, j) * exposure.array() *
                                    rates.col(j).array().abs().pow(state.response.power))
                                       .sqrt();
    }
  }
  const Matrix trends = exposure.asDiagonal() * unfollowed_trends(state, rows, rates);
  deviations = deviations.binaryExpr(trends, [](double a, double b) { return std::hypot(a, b); });
  check_result(deviations, "a standard deviation");
  return deviations;
}

}  // namespace gramian::detail
