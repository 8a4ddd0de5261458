// The factor model L L' + diag(psi) that is likeliest for Gaussian rows with a given covariance. Unlike the
// leading components, it does not depend on the columns' units.
#pragma once

#include "core/diagnostics.hpp"

namespace gramian::detail {

struct FactorModel {
  Matrix loadings;  // the strongest factor first, each with a positive sum of correlations
  Vector specific_variance;

  [[nodiscard]] Matrix covariance() const;
};

// Warns if it does not converge.
[[nodiscard]] FactorModel fit_factor_model(const Matrix& covariance, Index count, Diagnostics& diagnostics);

}  // namespace gramian::detail
