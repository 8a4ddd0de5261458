#include "models/regression/large.hpp"

#include "models/regression/feature_space.hpp"
#include "models/regression/held_out_rows.hpp"
#include "select/regions.hpp"

namespace gramian::detail {
namespace {

// The outputs have no coefficients. The rest is scaled to the whole sample.
std::vector<OutputFit> choose_on_boxes(const Problem& problem, Diagnostics& diagnostics) {
  Context::begin_stage("choosing lambda");
  const Context::Hush hush;
  const Sample& sample = problem.inputs.sample;
  const Part part(problem, rows_of_some_boxes(problem.inputs));
  const Sample& fewer = part.inputs.sample;
  const double share = fewer.total_weight() / sample.total_weight();
  Diagnostics of_trial;
  RegressionOptions options = problem.options;
  const auto* listed = std::get_if<std::vector<double>>(&problem.options.regularization);
  if (auto* scaled = std::get_if<std::vector<double>>(&options.regularization)) {
    for (double& each : *scaled) each /= share;
  }
  std::vector<OutputFit> outputs = choose_strengths({part.inputs, part.y, options}, of_trial);
  diagnostics.filter.selection = of_trial.filter.selection;
  diagnostics.held_out_rows = of_trial.held_out_rows;
  // One from the user's list comes back as it was given, without any rounding.
  const auto of_whole = [&](double each) {
    if (listed == nullptr) return each * share;
    return std::ranges::min(*listed, {}, [&](double given) { return std::abs(given / share - each); });
  };
  for (OutputFit& output : outputs) {
    output.solution.strength.regularization = of_whole(output.solution.strength.regularization);
    output.losses.regularization = output.losses.regularization.unaryExpr(of_whole);
    output.held_out.value().count *=
        static_cast<double>(sample.live_rows()) / static_cast<double>(fewer.live_rows());
  }
  return outputs;
}

// Where rows go out singly, the whole sample's own held-out loss replaces that of the boxes.
void enter_choice(const std::vector<OutputFit>& chosen, bool go_out_singly, const Problem& problem,
                  RegressionFit& fit) {
  for (std::size_t t = 0; t < chosen.size(); ++t) {
    fit.outputs[t].losses = chosen[t].losses;
    fit.outputs[t].held_out = chosen[t].held_out;
  }
  if (!go_out_singly || !fit.outputs.front().residuals) return;
  enter_held_out_loss(fit, problem, own_residuals(fit));
  for (std::size_t t = 0; t < chosen.size(); ++t) {
    const double before = chosen[t].held_out.value().of_fit.raw;
    if (before > 0) fit.outputs[t].losses.error *= fit.outputs[t].held_out.value().of_fit.raw / before;
  }
}

}  // namespace

RegressionFit fit_without_low_rank(const Problem& problem, const std::vector<Strength>& given,
                                   Diagnostics& diagnostics) {
  const LargePlan plan = plan_large(problem.options, facts_of(problem.inputs, problem.y.cols()), given);
  const auto fit_at = [&](const Problem& posed, const std::vector<Strength>& strengths) {
    return plan.region_rows ? fit_regions(posed, *plan.region_rows, strengths, diagnostics)
                            : fit_whole(posed, strengths, diagnostics);
  };
  if (!plan.chooses_on_boxes) return fit_at(problem, given);

  const std::vector<OutputFit> chosen = choose_on_boxes(problem, diagnostics);
  std::vector<Strength> strengths;
  std::ranges::transform(chosen, std::back_inserter(strengths),
                         [](const OutputFit& each) { return each.solution.strength; });
  Inputs inputs = problem.inputs;
  inputs.needs_held_out = true;
  RegressionFit fit = fit_at({inputs, problem.y, problem.options}, strengths);
  enter_choice(chosen, !diagnostics.held_out_rows && !inputs.sample.is_dependent(), problem, fit);
  return fit;
}

}  // namespace gramian::detail
