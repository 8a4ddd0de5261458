// The screen for a whole matrix, where small columns matter as much as large ones: under `contamination`,
// each coordinate is first divided by its median absolute deviation.
#include "core/quantile.hpp"
#include "features/subsample.hpp"
#include "robust/constants.hpp"
#include "robust/row_policy.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

Coordinates on_common_scale(const Coordinates& z, bool centred) {
  const Subsample pilot(z, z.sample().weights(), kMedianRows);
  Vector middle = Vector::Zero(z.rank());
  Matrix scaling = Matrix::Identity(z.rank(), z.rank());
  for (Index j = 0; j < z.rank(); ++j) {
    if (centred) middle(j) = median(pilot.z.col(j), pilot.weights);
    const double spread = positive_median((pilot.z.col(j).array() - middle(j)).abs().matrix(), pilot.weights);
    if (spread > 0) scaling(j, j) = 1 / spread;
  }
  return z.rebased(middle, scaling);
}

void screen_columns(const PolicyInput& input, CountedRows& rows, Diagnostics& diagnostics) {
  const bool centred = input.settings.centred;
  if (const auto contamination = input.settings.contamination) {
    const Coordinates scaled = on_common_scale(input.z, centred);
    rows.weigh(trim_rows(scaled, rows_before_gap(scaled, *contamination, centred), *contamination,
                         trimming::kMostDirections, centred));
    return;
  }
  const Vector kept = rows_before_gap(input.z, 0, centred);
  warn_of_gross_rows(input.z.sample(), kept, diagnostics);
  rows.weigh(kept);
}

const bool has_column_screen =
    row_policy_registry().add({.name = "column-screen", .apply = screen_columns, .sets_rows_aside = true});

}  // namespace
}  // namespace gramian::detail
