// Sets aside the rows that could disturb the leading directions: those beyond a gap in distance, and under
// `contamination` those too many for how far out they lie.
#include "data/sparse.hpp"
#include "robust/constants.hpp"
#include "robust/row_policy.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {
namespace {

// Under a radial kernel a far row is only orthogonal to the others, and no farther from their centre than
// they are. So its gap is looked for among the inputs. Gives those, and whether they are to be centred.
std::pair<Coordinates, bool> where_gaps_show(const PolicyInput& input, const Coordinates& z) {
  const Inputs& inputs = input.inputs;
  if (!inputs.traits.radial) return {z, input.settings.centred};
  if (is_wide_sparse(inputs.x)) {  // their centre is all but the origin
    return {{row_lengths(inputs.base.stored_inputs(inputs.x)), inputs.sample}, false};
  }
  FeatureMap columns = inputs.base;
  columns.kernel = Linear{};
  return {Coordinates(inputs.x, inputs.sample, columns), true};
}

void screen(const PolicyInput& input, CountedRows& rows, Diagnostics& diagnostics) {
  const PolicySettings& settings = input.settings;
  const Index directions = std::min(settings.directions.value_or(input.z.rank()), input.z.rank());
  if (directions == 0) return;
  const bool has_columns = input.inputs.base.kernel.is<Linear>();
  const Coordinates z = has_columns && input.inputs.has_table()
                            ? screened_columns(input.z, settings.centred, !settings.contamination)
                            : input.z;
  const auto [far, centred] = where_gaps_show(input, z);
  if (!settings.contamination) {
    rows.weigh(all_but_few_far_rows(far, centred, settings.least_gap, diagnostics));
    return;
  }
  const double share = *settings.contamination;
  const Vector kept = trim_rows(z, rows_before_gap(far, share, centred), share, directions, settings.centred);
  rows.weigh(settings.seeks_valley && has_columns ? rows_before_valley(z, kept, share, settings.centred)
                                                  : kept);
}

const bool has_screen =
    row_policy_registry().add({.name = "screen", .apply = screen, .sets_rows_aside = true});

}  // namespace
}  // namespace gramian::detail
