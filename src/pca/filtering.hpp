// A spectral filter in PCA weights each component by mu zeta(mu).
#pragma once

#include "gramian/pca.hpp"

namespace gramian::detail {

void validate_pca_filter(const PcaOptions& options);

// `variance` is decreasing. Enters the filter and its strength in the report.
[[nodiscard]] Vector filter_weights_of(const Vector& variance, const PcaOptions& options, Report& report);

}  // namespace gramian::detail
