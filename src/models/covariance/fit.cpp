// estimate_gram: project, count the rows, estimate, shrink.
#include "models/covariance/fit.hpp"

#include "core/checks.hpp"
#include "gram/nonlinear_shrinkage.hpp"
#include "linalg/leading.hpp"
#include "linalg/linalg.hpp"
#include "models/counting.hpp"
#include "options/validate.hpp"
#include "plan/route.hpp"
#include "robust/rules.hpp"

namespace gramian {

GramEstimate estimate_gram(const AnyRows& x, const GramOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  validate(options);
  Diagnostics diagnostics;
  const Inputs inputs = prepare_inputs(x, feature_part(options), diagnostics, {.draws_gaps = true});
  const auto [projection, stages] = plan_covariance(options, facts_of(inputs));
  describe_stages(stages, diagnostics);

  Coordinates z = shown_coordinates(inputs, projection, diagnostics);
  require_square_memory(z.rank());
  CountedRows rows(inputs.sample);
  count_rows(inputs, z, stages, rows, diagnostics);
  describe_rows(inputs.sample, stages, rows.influence, diagnostics);
  Estimate estimate = estimate_counted(z, rows, stages, diagnostics);
  review_covariance(z, rows, estimate, stages, diagnostics);

  const ShrinkageOptions last{options.shrinkage, options.nonlinear_shrinkage, options.n_factors};
  GramEstimate::State state = covariance_from(z, rows, std::move(estimate), stages, last, diagnostics);
  state.report = render(diagnostics);
  return model_from<GramEstimate>(std::move(state));
}

namespace detail {
namespace {

constexpr double kEigenvalueFloor = 1e-12;

// W with W W' the inverse, at a tenth of the cost of eigenvectors; nothing if an eigenvalue may be below
// `floor`.
std::optional<Matrix> inverse_root_above(Matrix symmetric, double floor) {
  if (symmetric.size() == 0 || !linalg::cholesky_in_place(symmetric)) return std::nullopt;
  Matrix root = linalg::last_rows_of_inverse(symmetric, symmetric.rows()).transpose();
  return root.squaredNorm() * floor < 1 ? std::optional(std::move(root)) : std::nullopt;
}

Spectrum spectrum_of_factor(Matrix factor) {
  linalg::Svd svd = linalg::thin_svd(std::move(factor));
  return {svd.values.cwiseAbs2(), std::move(svd.left)};
}

// The same for F F' with few columns in F, whose other eigenvalues are 0 and are raised to `floor`.
Matrix inverse_root_of_thin(const Spectrum& pairs, double floor) {
  const double beyond = 1 / std::sqrt(floor);
  Matrix root = linalg::times_transpose(
      pairs.vectors * (pairs.values.array().max(floor).rsqrt() - beyond).matrix().asDiagonal(),
      pairs.vectors);
  root.diagonal().array() += beyond;
  return root;
}

// Columns may differ in scale by more than one floor on the eigenvalues could allow for, so each is first
// put on its own. A constant one, and a kernel's coordinates, take the scale of the largest.
void set_whitening(GramEstimate::State& state, const std::optional<Matrix>& thin_factor, double resolution,
                   Diagnostics& diagnostics) {
  Vector energies = state.matrix.diagonal();
  const double largest = energies.lpNorm<Eigen::Infinity>() > 1e-280 ? energies.maxCoeff() : 1;
  energies = energies.cwiseMax(resolution / kEigenvalueFloor * largest);
  energies =
      (energies.array() > (state.map.kernel.is<Linear>() ? 1e-280 : largest)).select(energies, largest);
  const Vector per_scale = energies.cwiseSqrt().cwiseInverse();
  const Matrix scaled =
      thin_factor ? Matrix() : Matrix(per_scale.asDiagonal() * state.matrix * per_scale.asDiagonal());
  const Spectrum leading = thin_factor         ? spectrum_of_factor(per_scale.asDiagonal() * *thin_factor)
                           : scaled.size() > 0 ? linalg::leading_eigenpairs(scaled, 1, 1e-8)
                                               : Spectrum();
  const double floor = kEigenvalueFloor * std::max(leading.values.size() > 0 ? leading.values(0) : 1, 1.0);
  if (thin_factor) {
    state.whitening = per_scale.asDiagonal() * inverse_root_of_thin(leading, floor);
  } else if (const auto root = inverse_root_above(scaled, floor)) {
    state.whitening = per_scale.asDiagonal() * *root;
  } else {
    const Spectrum pairs = linalg::symmetric_eigen(scaled);
    state.whitening = per_scale.asDiagonal() * pairs.vectors *
                      pairs.values.cwiseMax(floor).cwiseSqrt().cwiseInverse().asDiagonal();
  }
  diagnostics.estimate.eigenvalue_floor = floor * (energies.size() > 0 ? energies.minCoeff() : 1);
}

void shrink_linearly(Matrix& matrix, double share, Diagnostics& diagnostics) {
  const double level = matrix.trace() / static_cast<double>(std::max<Index>(matrix.rows(), 1));
  matrix *= 1 - share;
  matrix.diagonal().array() += share * level;
  diagnostics.estimate.shrinkage = share;
}

}  // namespace

void review_covariance(const Coordinates& z, const CountedRows& rows, const Estimate& estimate,
                       const Stages& stages, Diagnostics& diagnostics) {
  const auto review_columns = stages.estimator.definition->review_columns;
  if (review_columns != nullptr && z.map().raw == FeatureMap::Raw::columns) {
    review_columns(z, rows.weights(), stages.estimator.settings, estimate, diagnostics);
  }
  if (stages.is_classical()) return;
  const Vector energies =
      estimate.row_energies ? *estimate.row_energies : squared_distances(z, estimate.moments.mean);
  if (!is_dominated(z.sample(), energies, rows.weights())) return;
  diagnostics.warn(
      Warning::Kind::data,
      "a few rows dominate the result, with over half of the sum of squares; set contamination if they are "
      "errors");
}

GramEstimate::State covariance_from(const Coordinates& z, const CountedRows& rows, Estimate estimate,
                                    const Stages& stages, const ShrinkageOptions& options,
                                    Diagnostics& diagnostics) {
  GramEstimate::State state{z.map(), std::move(estimate.moments.second), std::move(estimate.moments.mean)};
  state.weights = rows.influence.col(0);
  if (estimate.row_weights) state.weights.array() *= estimate.row_weights->array();
  check_result(state.location, "the centre");
  check_result(state.matrix, "the Gram matrix");
  const Estimator& estimator = stages.estimator;
  if (options.shrinkage) shrink_linearly(state.matrix, *options.shrinkage, diagnostics);
  if (options.nonlinear_shrinkage && !estimator.definition->shrinks_eigenvalues) {
    const SampleSize size = estimate.size ? *estimate.size : sample_size(z, rows.weights());
    diagnostics.estimate.shrinkage =
        shrink_nonlinearly(state.matrix, estimator.settings.centred ? size.centred() : size);
  }
  if (const auto count = diagnostics.estimate.n_factors = options.n_factors) {
    check_option(*count < z.rank(), "n_factors", *count,
                 fmt::format("it must be below the number of columns or coordinates, {}", z.rank()));
    state.factors = fit_factor_model(state.matrix, *count, diagnostics);
    state.matrix = state.factors.covariance();
  }

  const Vector& given = z.sample().weights();
  const double plain_trace =
      estimate.plain_energies && z.sample().everywhere(rows.weights() == given)
          ? estimate.plain_energies->sum()
          : mean_squares(z, estimator.settings.centred ? column_means(z, given) : Vector::Zero(z.rank()),
                         given)
                .sum();
  diagnostics.estimate.trace_ratio = plain_trace > 0 ? state.matrix.trace() / plain_trace : 1.0;
  if (options.shrinkage || options.nonlinear_shrinkage || options.n_factors) estimate.thin_factor.reset();
  set_whitening(state, estimate.thin_factor, stages.estimator.definition->resolution, diagnostics);
  return state;
}

}  // namespace detail
}  // namespace gramian
