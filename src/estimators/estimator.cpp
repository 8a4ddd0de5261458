#include "estimators/estimator.hpp"

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "linalg/linalg.hpp"
#include "robust/centre.hpp"

namespace gramian {
namespace detail {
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

// A user's function as an estimator. GramEstimator, in gramian/method.hpp, says what it is given.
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
