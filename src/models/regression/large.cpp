#include "models/regression/large.hpp"

#include "models/regression/held_out_rows.hpp"
#include "select/regions.hpp"

namespace gramian::detail {
namespace {

// Boxes may have missed the signal if they want so many times the lambda that learning the kernel found, and
// then leave over this share of their variance.
constexpr double kLargestRise = 20;
constexpr double kMostUnexplained = 0.5;

// Of lambda, as it bears on the whole sample.
struct Choice {
  std::vector<OutputFit> outputs;  // without coefficients, unless a low rank held the rows
  bool took_folds = false;
  Diagnostics diagnostics{};
};

// Errors may crowd into a few places. So a part may set aside as many rows as the whole sample may.
RegressionOptions options_of_part(const Problem& whole, Index rows) {
  RegressionOptions options = whole.options;
  if (options.contamination) {
    const double ratio = static_cast<double>(whole.inputs.sample.live_rows()) / static_cast<double>(rows);
    options.contamination = std::min(*options.contamination * ratio, kLargestContamination);
  }
  return options;
}

// Each process makes the same choice, so all work within the least of their memories.
Choice choose_on(const RowList& rows, const Problem& problem) {
  const Sample& sample = problem.inputs.sample;
  const Context context({.memory = static_cast<std::size_t>(sample.shared_memory())});
  const Context::Hush hush;
  const Part part(problem, rows);
  const auto of_part = [&](double each) { return at_same_noise(each, sample, part.inputs.sample); };
  RegressionOptions options = options_of_part(problem, part.y.rows());
  if (auto* scaled = std::get_if<std::vector<double>>(&options.regularization)) {
    for (double& each : *scaled) each = of_part(each);
  }
  Choice choice;
  const Problem in_part{part.inputs, part.y, options};
  choice.outputs = choose_strengths(in_part, choice.diagnostics);
  choice.took_folds = in_part.needs_folds();

  // One from the user's list comes back as it was given, without any rounding.
  const auto of_whole = [&](double each) {
    const auto* listed = std::get_if<std::vector<double>>(&problem.options.regularization);
    if (listed == nullptr) return at_same_noise(each, part.inputs.sample, sample);
    return std::ranges::min(*listed, {}, [&](double given) { return std::abs(of_part(given) - each); });
  };
  for (OutputFit& output : choice.outputs) {
    output.solution.strength.regularization = of_whole(output.solution.strength.regularization);
    output.losses.regularization = output.losses.regularization.unaryExpr(of_whole);
    output.held_out.value().count *=
        static_cast<double>(sample.live_rows()) / static_cast<double>(part.y.rows());
  }
  return choice;
}

// Where rows go out singly, the whole sample's own held-out loss replaces that of the rows that chose. Either
// may show that the fit beats the mean: those were scored robustly, and these are all the rows.
void enter_choice(const Choice& choice, const Problem& problem, RegressionFit& fit,
                  Diagnostics& diagnostics) {
  diagnostics.filter.selection = choice.diagnostics.filter.selection;
  diagnostics.held_out_rows = choice.diagnostics.held_out_rows;
  for (std::size_t t = 0; t < fit.outputs.size(); ++t) {
    fit.outputs[t].losses = choice.outputs[t].losses;
    fit.outputs[t].held_out = choice.outputs[t].held_out;
  }
  if (choice.took_folds || problem.inputs.sample.is_dependent() || !fit.outputs.front().residuals) {
    return;
  }
  enter_held_out_loss(fit, problem, own_residuals(fit));
  for (std::size_t t = 0; t < fit.outputs.size(); ++t) {
    const HeldOutLoss& before = choice.outputs[t].held_out.value();
    HeldOutLoss& loss = fit.outputs[t].held_out.value();
    if (before.of_fit.raw > 0) fit.outputs[t].losses.error *= loss.of_fit.raw / before.of_fit.raw;
    if (before.of_mean.fitted > 0) {
      loss.of_fit.fitted =
          std::min(loss.of_fit.fitted, loss.of_mean.fitted * before.of_fit.fitted / before.of_mean.fitted);
    }
  }
}

// The regions' raised shares hold only for as long as their total stays within the whole sample's.
RegressionFit fit_contaminated_regions(const Problem& problem, Index region_rows,
                                       const std::vector<Strength>& given, Diagnostics& diagnostics) {
  const Sample& sample = problem.inputs.sample;
  const auto n = static_cast<double>(sample.live_rows());
  const double share = problem.options.contamination.value_or(0);
  if (share > 0) {
    const RegressionOptions crowded = options_of_part(problem, region_rows);
    Diagnostics of_trial = diagnostics;
    RegressionFit fit = fit_regions({problem.inputs, problem.y, crowded}, region_rows, given, of_trial);
    const auto is_within = [&](const OutputFit& output) {
      return sample.mean((output.influence.array() == 0).cast<double>().matrix()) <=
             share + 3 * std::sqrt(share / n);
    };
    if (std::ranges::all_of(fit.outputs, is_within)) {
      diagnostics = std::move(of_trial);
      return fit;
    }
  }
  return fit_regions(problem, region_rows, given, diagnostics);
}

}  // namespace

RegressionFit fit_least_squares(const Problem& problem, const LargePlan& plan,
                                const std::vector<Strength>& given, Diagnostics& diagnostics) {
  const auto fit_at = [&](const Problem& posed, const std::vector<Strength>& strengths) {
    return plan.region_rows ? fit_contaminated_regions(posed, *plan.region_rows, strengths, diagnostics)
                            : fit_whole(posed, strengths, diagnostics);
  };
  if (!plan.chooses_on_boxes || (!plan.region_rows && problem.needs_folds())) return fit_at(problem, given);

  Context::begin_stage("choosing lambda");
  Choice choice = choose_on(rows_of_some_boxes(problem.inputs), problem);
  const bool is_doubtful = std::ranges::any_of(choice.outputs, [&](const OutputFit& each) {
    const HeldOutLoss& loss = each.held_out.value();
    return each.solution.strength.regularization >
               kLargestRise * problem.inputs.learned.value().regularization &&
           loss.of_fit.fitted > kMostUnexplained * loss.of_mean.fitted;
  });
  const bool has_low_rank = choice.outputs.front().solution.coefficients.size() > 0;
  if (!plan.region_rows && (is_doubtful || has_low_rank)) return fit_at(problem, given);
  if (is_doubtful) {
    choice = choose_on(problem.inputs.sample.draw(plan.region_rows.value(), Stream::regions), problem);
  }

  Inputs inputs = problem.inputs;
  inputs.needs_held_out = true;
  RegressionFit fit = fit_at({inputs, problem.y, problem.options}, strengths_of(choice.outputs));
  enter_choice(choice, problem, fit, diagnostics);
  return fit;
}

}  // namespace gramian::detail
