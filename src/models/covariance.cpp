// estimate_gram: project, count the rows, estimate, shrink.
#include "models/covariance.hpp"

#include "core/checks.hpp"
#include "linalg/linalg.hpp"
#include "models/counting.hpp"
#include "options/validate.hpp"
#include "plan/route.hpp"
#include "robust/rules.hpp"

namespace gramian {

GramEstimate estimate_gram(const Rows& x, const GramOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  validate(options);
  Diagnostics diagnostics;
  const Inputs inputs = prepare_inputs(x, feature_part(options), diagnostics);
  const auto [projection, stages] = plan_covariance(options, facts_of(inputs));
  describe_stages(stages, diagnostics);

  Coordinates z = shown_coordinates(inputs, projection, diagnostics);
  require_square_memory(z.rank());
  CountedRows rows(inputs.sample);
  count_rows(inputs, z, stages, rows, diagnostics);
  describe_rows(inputs.sample, stages, rows.influence, diagnostics);
  Estimate estimate = stages.estimator(z, rows.weights(), diagnostics);
  review_covariance(z, rows, estimate, stages, diagnostics);

  GramEstimate::State state =
      covariance_from(z, rows, std::move(estimate), stages, options.shrinkage, diagnostics);
  state.report = render(diagnostics);
  return model_from<GramEstimate>(std::move(state));
}

namespace detail {
namespace {

constexpr double kEigenvalueFloor = 1e-12;

// Columns may differ in scale by more than one floor on the eigenvalues could allow for, so each is first
// put on its own. A constant one, and a kernel's coordinates, take the scale of the largest.
void set_whitening(GramEstimate::State& state, double resolution, Diagnostics& diagnostics) {
  Vector energies = state.matrix.diagonal();
  const double largest = energies.lpNorm<Eigen::Infinity>() > 1e-280 ? energies.maxCoeff() : 1;
  energies = energies.cwiseMax(resolution / kEigenvalueFloor * largest);
  energies =
      (energies.array() > (state.map.kernel.is<Linear>() ? 1e-280 : largest)).select(energies, largest);
  const Vector per_scale = energies.cwiseSqrt().cwiseInverse();
  const Spectrum scaled =
      linalg::symmetric_eigen(per_scale.asDiagonal() * state.matrix * per_scale.asDiagonal());
  const double floor = kEigenvalueFloor * std::max(scaled.values.lpNorm<Eigen::Infinity>(), 1.0);
  state.whitening = per_scale.asDiagonal() * scaled.vectors *
                    scaled.values.cwiseMax(floor).cwiseSqrt().cwiseInverse().asDiagonal();
  diagnostics.estimate.eigenvalue_floor = floor * (energies.size() > 0 ? energies.minCoeff() : 1);
}

}  // namespace

void review_covariance(const Coordinates& z, const CountedRows& rows, const Estimate& estimate,
                       const Stages& stages, Diagnostics& diagnostics) {
  const auto review_columns = stages.estimator.definition->review_columns;
  if (review_columns != nullptr && z.map().raw == FeatureMap::Raw::columns) {
    review_columns(z, rows.weights(), stages.estimator.settings, estimate, diagnostics);
  }
  if (stages.is_classical() ||
      !is_dominated(z.sample(), squared_distances(z, estimate.moments.mean), rows.weights())) {
    return;
  }
  diagnostics.warn(
      Warning::Kind::data,
      "a few rows dominate the result, with over half of the energy; set contamination if they are errors");
}

GramEstimate::State covariance_from(const Coordinates& z, const CountedRows& rows, Estimate estimate,
                                    const Stages& stages, std::optional<double> shrinkage,
                                    Diagnostics& diagnostics) {
  GramEstimate::State state{z.map(),
                            std::move(estimate.moments.second),
                            std::move(estimate.moments.mean),
                            {},
                            rows.influence.col(0),
                            {}};
  if (estimate.row_weights) state.weights.array() *= estimate.row_weights->array();
  if (shrinkage) {
    const double level = state.matrix.trace() / static_cast<double>(std::max<Index>(z.rank(), 1));
    state.matrix *= 1 - *shrinkage;
    state.matrix.diagonal().array() += *shrinkage * level;
    diagnostics.estimate.shrinkage = shrinkage;
  }
  check_result(state.location, "the centre");
  check_result(state.matrix, "the Gram matrix");

  const double plain_trace =
      estimate.plain_energies
          ? estimate.plain_energies->sum()
          : moments_of(z, rows.weights(), Matrix(), stages.estimator.settings.centred).second.trace();
  diagnostics.estimate.trace_ratio = plain_trace > 0 ? state.matrix.trace() / plain_trace : 1.0;
  set_whitening(state, stages.estimator.definition->resolution, diagnostics);
  return state;
}

}  // namespace detail
}  // namespace gramian
