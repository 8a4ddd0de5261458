#include "core/diagnostics.hpp"

#include <algorithm>

namespace gramian::detail {
namespace {

// Enters what is known, and passes over what is not.
struct ReportWriter {
  Report report;

  template <class Value>
  void entry(const char* key, const std::optional<Value>& value) {
    if (value) report.set(key, *value);
  }
  void list(const char* key, const std::vector<double>& values) {
    if (!values.empty()) report.set(key, values);
  }
  // A number if there is one, else a list.
  template <class Number>
  void each(const char* key, const std::vector<Number>& values) {
    if (values.size() == 1) report.set(key, values.front());
    if (values.size() > 1) report.set(key, std::vector<double>(values.begin(), values.end()));
  }
};

void write_features(ReportWriter& out, const Diagnostics& d) {
  out.report.set("n_samples", d.n_samples);
  out.report.set("n_features", d.n_features);
  if (d.imputed_cells) out.report.set("missing", std::string("impute"));
  out.entry("imputed_cells", d.imputed_cells);
  out.entry("wild_cells", d.wild_cells);
  out.entry("halflife", d.halflife);
  if (d.basis) {
    out.report.set("basis", d.basis->name);
    out.report.set("basis_rank", d.basis->rank);
    out.report.set("basis_lost_energy", d.basis->lost_energy);
  }
  if (d.kernel) {
    out.report.set("kernel", d.kernel->name);
    out.each("gamma", d.kernel->gammas);
    for (const auto& [name, value] : d.kernel->parameters) out.report.set(name, value);
  }
  out.entry("scale", d.scale);

  if (d.kernel) out.list("term_shares", d.kernel->term_shares);
  if (d.projection) {
    out.report.set("projection", d.projection->name);
    out.report.set("rank", d.projection->rank);
    out.entry("lost_energy", d.projection->lost_energy);
    out.entry("regions", d.projection->regions);
    out.entry("kernel_error", d.projection->kernel_error);
    out.entry("eigenvalue_error", d.projection->eigenvalue_error);
    out.entry("folded_rank", d.projection->ritz_rank);
  }
}

void write_estimate(ReportWriter& out, const Diagnostics& d) {
  out.entry("method", d.stages.method);
  out.entry("row_policy", d.stages.row_policy);
  out.entry("estimator", d.stages.estimator);
  out.entry("epsilon", d.stages.epsilon);
  out.entry("updates", d.stages.updates);
  out.entry("contamination", d.stages.contamination);
  out.entry("center", d.stages.center);
  out.entry("fit_intercept", d.stages.fit_intercept);
  out.entry("n_blocks", d.stages.n_blocks);
  out.entry("rows_set_aside", d.rows.set_aside);
  out.each("robustness", d.rows.robustness);
  out.each("tail_paid", d.rows.bias_correction);
  out.each("residual_scale", d.rows.residual_scale);
  out.entry("shrinkage", d.estimate.shrinkage);
  out.entry("n_factors", d.estimate.n_factors);
  out.entry("cells_repaired", d.estimate.cells_repaired);
  out.entry("softness", d.estimate.softness);
  out.list("plain_variance", d.estimate.plain_variance);
  out.list("zero_energy_columns", d.estimate.zero_energy_columns);
}

void write_loss(ReportWriter& out, const Diagnostics& d) {
  out.entry("loss", d.loss.name);
  out.entry("power", d.loss.power);
  out.each("quantile", d.loss.quantiles);
  out.entry("total_exposure", d.loss.total_exposure);
  out.each("dispersion", d.loss.dispersion);
  out.each("degrees_of_freedom", d.loss.degrees_of_freedom);
  out.entry("n_classes", d.classes.count);
  out.entry("wrong_labels", d.classes.wrong_labels);
}

void write_graph(ReportWriter& out, const GraphSummary& graph) {
  out.entry("graph_rows", graph.nodes);
  out.entry("n_neighbors", graph.neighbours);
  out.entry("graph_parts", graph.components);
  out.entry("diffusion_time", graph.diffusion_time);
  out.entry("n_components", graph.n_components);
  out.entry("n_clusters", graph.n_clusters);
  out.entry("junk_rows", graph.junk_rows);
}

void write_model_figures(ReportWriter& out, const Diagnostics& d) {
  out.entry("selection", d.filter.selection);
  out.entry("filter", d.filter.name);
  out.each("regularization", d.filter.regularization);
  out.each("alpha", d.filter.alpha);
  out.each("steps", d.filter.steps);
  out.each("step_size", d.filter.step_size);
  out.entry("solver", d.filter.solver);
  out.entry("solver_steps", d.filter.solver_steps);
  if (!d.explained_variance.empty()) out.report.set("n_components", std::ssize(d.explained_variance));
  out.entry("components_kept", d.components_kept);
  out.list("explained_variance", d.explained_variance);
  out.entry("explained_share", d.explained_share);
  out.entry("false_alarms", d.alarms.false_alarms);
  out.each("alarm_limit", d.alarms.limits);
  out.entry("trace_ratio", d.estimate.trace_ratio);
  out.entry("eigenvalue_floor", d.estimate.eigenvalue_floor);
  out.each("held_out_loss", d.held_out_loss);
  out.entry("held_out_rows", d.held_out_rows);
  out.each("stretch_ratio", d.stretch_ratio);
  if (d.stretch_ratio.size() == d.held_out_loss.size() && !d.classes.count) {
    PerTarget losses = d.held_out_loss;
    std::ranges::transform(losses, d.stretch_ratio, losses.begin(), std::multiplies());
    out.each("held_out_loss_of_stretches", losses);
  }
  out.entry("held_out_error", d.classes.held_out_error);
  out.each("total_ratio", d.total_ratio);
  out.entry("interval_residuals", d.intervals);
}

}  // namespace

void Diagnostics::warn(Remark remark) {
  if (std::ranges::count(warnings, remark.topic, &Remark::topic) == 0) warnings.push_back(std::move(remark));
}

Report render(const Diagnostics& diagnostics, Report earlier) {
  ReportWriter out{std::move(earlier)};
  write_features(out, diagnostics);
  write_estimate(out, diagnostics);
  write_loss(out, diagnostics);
  write_graph(out, diagnostics.graph);
  write_model_figures(out, diagnostics);
  for (const std::string& note : diagnostics.notes) out.report.note(note);
  for (const Remark& remark : diagnostics.warnings) {
    out.report.warn(remark.warning.kind, remark.warning.message);
  }
  return std::move(out.report);
}

}  // namespace gramian::detail
