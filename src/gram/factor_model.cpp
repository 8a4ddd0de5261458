// For a given psi, the best L comes from the leading eigenpairs of psi^-1/2 C psi^-1/2. Then psi is what L
// leaves of the diagonal. The two steps alternate.
#include "gram/factor_model.hpp"

#include <limits>

#include "core/context.hpp"
#include "gram/moments.hpp"
#include "linalg/leading.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// Of a column's variance. The likelihood may want 0, which would make the matrix singular.
constexpr double kLeastSpecificShare = 0.005;
// Of the deviance of one cell.
constexpr double kSettledFactors = 1e-9;
constexpr int kMostFactorSteps = 5000;

}  // namespace

Matrix FactorModel::covariance() const {
  Matrix matrix = linalg::times_transpose(loadings, loadings);
  matrix.diagonal() += specific_variance;
  linalg::mirror_lower(matrix);
  return matrix;
}

FactorModel fit_factor_model(const Matrix& covariance, Index count, Diagnostics& diagnostics) {
  Context::begin_stage("factor model");
  const Vector variances = covariance.diagonal().cwiseMax(0);
  const Vector per_scale = inverse_where_positive(variances).cwiseSqrt();
  Matrix correlations = per_scale.asDiagonal() * covariance * per_scale.asDiagonal();
  correlations.diagonal().setOnes();

  Vector specific = Vector::Constant(variances.size(), 0.5);
  Matrix loadings;
  double gain = std::numeric_limits<double>::infinity();
  double deviance = gain;
  for (int step = 0; step < kMostFactorSteps && gain > kSettledFactors; ++step) {
    const Vector roots = specific.cwiseSqrt();
    const Spectrum leading = linalg::leading_eigenpairs(
        correlations.cwiseQuotient(linalg::times_transpose(roots, roots)), count, 1e-10);
    const Eigen::ArrayXd excess = (leading.values.array() - 1).max(0);
    loadings = roots.asDiagonal() * leading.vectors * excess.sqrt().matrix().asDiagonal();
    const double total =
        (specific.array().log() + specific.array().inverse()).sum() + (excess.log1p() - excess).sum();
    gain = (std::exchange(deviance, total) - total) / static_cast<double>(variances.size());
    specific = (1 - loadings.rowwise().squaredNorm().array()).max(kLeastSpecificShare);
    Context::poll();
  }
  if (gain > kSettledFactors) {
    diagnostics.warn(Warning::Kind::convergence,
                     "the factor model did not settle in {} steps; the data may hold fewer than {} factors",
                     kMostFactorSteps, count);
  }
  for (auto factor : loadings.colwise()) factor *= factor.sum() < 0 ? -1 : 1;
  return {variances.cwiseSqrt().asDiagonal() * loadings, variances.cwiseProduct(specific)};
}

}  // namespace gramian::detail
