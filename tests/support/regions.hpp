#pragma once

#include "models/regression/large.hpp"
#include "models/regression/response.hpp"

namespace gramian::test {

// The default fit at a given lambda, but in regions of a size that a test can afford.
inline Regressor fit_in_regions(const RowMatrix& x, const Vector& y, Index region_rows,
                                const RegressionOptions& options) {
  const detail::Context context(options.resources);
  detail::Diagnostics diagnostics;
  detail::Rates rates(x, y, options, diagnostics);
  detail::choose_kernel(rates.inputs, y, options, diagnostics);
  const detail::Problem problem(rates.inputs, y, options);
  const double regularization = std::get<double>(options.regularization);
  return detail::conclude(detail::fit_regions(problem, region_rows, {{regularization}}, diagnostics),
                          rates.inputs, y, {}, options.filter,
                          detail::regression_stages(options, rates.inputs.traits), diagnostics);
}

}  // namespace gramian::test
