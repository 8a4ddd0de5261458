#include "estimators/estimator.hpp"

#include "core/checks.hpp"
#include "estimators/own.hpp"

namespace gramian {
namespace detail {
namespace {

// A library estimator in the shape of a user's function.
struct NamedEstimator {
  const EstimatorDefinition* definition;

  Matrix operator()(const Matrix& coordinates, const Vector& weights) const {
    const Context context({});
    check_option(!definition->gives_directions_only, "estimator", definition->name,
                 "it finds directions and no matrix, so it is for PCA");
    check_finite_columns(coordinates, "coordinates");
    const Sample sample(coordinates.rows(), weights);
    Diagnostics unused;
    return Estimator{definition, {.centred = false}}({coordinates, sample}, weights, unused).moments.second;
  }
};

}  // namespace

Registry<EstimatorDefinition>& estimator_registry() {
  static Registry<EstimatorDefinition> registry("estimator");
  return registry;
}

const EstimatorDefinition& definition_of(const GramEstimator& estimator) {
  static const EstimatorDefinition own{.name = "custom", .estimate = estimate_by_function};
  const auto* named = estimator.target<NamedEstimator>();
  return named != nullptr ? *named->definition : own;
}

Estimate Estimator::operator()(const Coordinates& z, const Vector& weights, Diagnostics& diagnostics) const {
  Estimate estimate = definition->estimate(z, weights, settings, diagnostics);
  Moments& moments = estimate.moments;
  if (moments.noise == 0) moments.noise = 1e-14 * moments.second.trace();
  return estimate;
}

Spectrum leading_of(const Estimate& estimate, Index count) {
  if (!estimate.spectrum) return leading_of(estimate.moments, estimate.moments.mean.size(), count);
  const auto values = estimate.spectrum->values.head(std::min(count, estimate.spectrum->values.size()));
  return {(values.array() > estimate.moments.noise).select(values, 0.0),
          estimate.spectrum->vectors.leftCols(values.size())};
}

}  // namespace detail

GramEstimator named_estimator(std::string_view name) {
  return detail::NamedEstimator{&detail::estimator_registry().at(name)};
}

std::vector<std::string> estimator_names() { return detail::estimator_registry().names(); }

}  // namespace gramian
