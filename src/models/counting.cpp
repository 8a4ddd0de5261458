#include "models/counting.hpp"

#include "robust/bad_cells.hpp"

namespace gramian::detail {

void describe_stages(const Stages& stages, Diagnostics& diagnostics) {
  diagnostics.stages = stages.summary;
  diagnostics.notes.insert(diagnostics.notes.end(), stages.notes.begin(), stages.notes.end());
}

void count_rows(const Inputs& inputs, Coordinates& z, const Stages& stages, CountedRows& rows,
                Diagnostics& diagnostics, std::vector<Smoothing> smoothing,
                const SmootherSource& whole_span) {
  if (!stages.is_classical()) z.keep();
  smoothing.resize(rows.targets.count());
  const PolicyInput input{inputs, z, stages.policy_settings, std::move(smoothing), whole_span};
  for (const RowPolicyDefinition* policy : stages.policies) policy->apply(input, rows, diagnostics);
}

Estimate estimate_counted(const Coordinates& z, const CountedRows& rows, const Stages& stages,
                          Diagnostics& diagnostics) {
  if (!stages.repairs_far_cells) return stages.estimator(z, rows.weights(), diagnostics);
  const RepairedCells repaired = repair_cells(z, rows.weights(), stages.policy_settings.centred);
  diagnostics.estimate.cells_repaired = repaired.count;
  Estimate estimate = stages.estimator(repaired.z, rows.weights(), diagnostics);
  if (repaired.count == 0) return estimate;
  estimate.plain_energies.reset();
  diagnostics.warn(
      Warning::Kind::data,
      "{} cell(s) far beyond the rest of both their row and their column were taken for errors, and moved "
      "towards what the rest of the row implies; contamination = 0 keeps them",
      repaired.count);
  return estimate;
}

void describe_rows(const Sample& sample, const Stages& stages, const Columns& influence,
                   Diagnostics& diagnostics) {
  const PolicySettings& settings = stages.policy_settings;
  if (settings.contamination || settings.function ||
      stages.any_policy(&RowPolicyDefinition::sets_rows_aside)) {
    diagnostics.rows.set_aside = count_set_aside(sample, influence);
  }
}

}  // namespace gramian::detail
