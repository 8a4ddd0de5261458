// The screen for a whole matrix, where small columns matter as much as large ones: under `contamination`,
// each coordinate is first divided by its median absolute deviation.
#include "features/subsample.hpp"
#include "robust/column_spread.hpp"
#include "robust/constants.hpp"
#include "robust/row_policy.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

Coordinates on_common_scale(const Coordinates& z, bool centred) {
  const Subsample pilot(z, z.sample().weights(), kMedianRows);
  const ColumnSpread columns = column_spread(pilot.z, pilot.weights, centred);
  const Vector scaling = (columns.spread.array() > 0).select(columns.spread.cwiseInverse(), 1.0);
  return z.rebased(columns.middle, Matrix(scaling.asDiagonal()));
}

void screen_columns(const PolicyInput& input, CountedRows& rows, Diagnostics& diagnostics) {
  const PolicySettings& settings = input.settings;
  const bool centred = settings.centred;
  if (!settings.contamination) {
    rows.weigh(only_gross_rows(input.inputs, input.z, rows_before_gap(input.z, 0, centred), diagnostics));
    return;
  }
  const double share = *settings.contamination;
  const Coordinates scaled = on_common_scale(input.z, centred);
  const Vector kept =
      trim_rows(scaled, rows_before_gap(scaled, share, centred), share, trimming::kMostDirections, centred);
  rows.weigh(settings.seeks_valley ? rows_before_valley(scaled, kept, share, centred) : kept);
}

const bool has_column_screen =
    row_policy_registry().add({.name = "column-screen", .apply = screen_columns, .sets_rows_aside = true});

}  // namespace
}  // namespace gramian::detail
