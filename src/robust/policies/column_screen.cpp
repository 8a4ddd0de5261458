// The screen for a whole matrix, where small columns matter as much as large ones: each is first divided by
// its median absolute deviation.
#include "robust/constants.hpp"
#include "robust/row_policy.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

void screen_columns(const PolicyInput& input, CountedRows& rows, Diagnostics& diagnostics) {
  const PolicySettings& settings = input.settings;
  const bool centred = settings.centred;
  const bool keeps_units = !settings.contamination && !input.inputs.base.kernel.is<Linear>();
  const Coordinates scaled = keeps_units ? input.z : screened_columns(input.z, centred, true);
  if (!settings.contamination) {
    rows.weigh(all_but_few_far_rows(scaled, centred, settings.least_gap, diagnostics));
    return;
  }
  const double share = *settings.contamination;
  const Vector kept =
      trim_rows(scaled, rows_before_gap(scaled, share, centred), share, trimming::kMostDirections, centred);
  rows.weigh(settings.seeks_valley ? rows_before_valley(scaled, kept, share, centred) : kept);
}

const bool has_column_screen =
    row_policy_registry().add({.name = "column-screen", .apply = screen_columns, .sets_rows_aside = true});

}  // namespace
}  // namespace gramian::detail
