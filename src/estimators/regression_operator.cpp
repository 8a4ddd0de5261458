#include "estimators/regression_operator.hpp"

#include <cmath>

#include "core/allocate.hpp"

namespace gramian::detail {
namespace {

// The rows (z, factor * y). The factor gives y the energy of z, so that its units do not matter.
struct JointRows {
  Coordinates joint;
  double factor;

  [[nodiscard]] NormalEquations equations(Moments moments) const {
    const Index k = joint.rank() - 1;
    moments.root = {};
    moments.mean(k) /= factor;
    moments.second.col(k) /= factor;
    moments.second.row(k) /= factor;
    return decompose(moments, k);
  }
};

JointRows join_target(const Coordinates& z, const Values& y, const Moments& plain) {
  const Index k = z.rank();
  const double features = plain.second.diagonal().head(k).sum();
  const double target = plain.second(k, k);
  const double factor = target > 0 && features > plain.noise ? std::sqrt(features) / std::sqrt(target) : 1;
  Matrix columns = allocate(y.size(), k + 1);
  z.for_each_block([&](Range r, const Columns& block) { columns.block(r.begin, 0, r.size, k) = block; });
  columns.col(k) = factor * y;
  return {{std::move(columns), z.sample()}, factor};
}

}  // namespace

RegressionOperator estimate_operator(const Coordinates& z, CountedRows& rows, const Estimator& estimator,
                                     bool needs_spectrum, Diagnostics& diagnostics) {
  const Matrix& y = rows.targets.values;
  const bool is_empirical = estimator.definition->is_empirical;
  if (const SpectralSmoother* smoother = rows.known_smoother(); smoother != nullptr && is_empirical) {
    return {std::make_shared<LinearSystem>(smoother->equations(rows.observations(0), y))};
  }
  Moments plain = moments_of(z, rows.weights(), y, estimator.settings.centred, Precision::roots);
  if (is_empirical) {
    return {needs_spectrum ? std::make_shared<LinearSystem>(decompose(plain, z.rank()))
                           : std::make_shared<LinearSystem>(std::move(plain), z.rank())};
  }

  if (z.map().kernel.is<Linear>()) warn_of_unequal_columns(z, decompose(plain, z.rank()).values, diagnostics);
  require_memory(matrix_bytes(y.rows(), 3 * (z.rank() + 1)),
                 fmt::format("the {} estimator at rank {}", estimator.definition->name, z.rank()),
                 "use method = auto or a lower rank");
  const JointRows pairs = join_target(z, y.col(0), plain);
  Estimate estimate = estimator(pairs.joint, rows.weights(), diagnostics);
  if (estimate.row_weights) rows.influence.col(0).array() *= estimate.row_weights->array();
  return {std::make_shared<LinearSystem>(pairs.equations(std::move(estimate.moments))),
          [pairs, estimator](const Vector& weights) {
            Diagnostics of_fold;
            return pairs.equations(estimator(pairs.joint, weights, of_fold).moments);
          }};
}

void warn_of_unequal_columns(const Coordinates& z, const Vector& eigenvalues, Diagnostics& diagnostics) {
  if (!z.map().kernel.is<Linear>() || eigenvalues.size() == 0) return;
  if (eigenvalues.minCoeff() > 1e-12 * eigenvalues(0)) return;
  diagnostics.warn(
      Warning::Kind::data,
      "the columns differ over a millionfold in scale, or are nearly dependent, and this method or "
      "filter may miss the small ones; set scale = standard");
}

}  // namespace gramian::detail
