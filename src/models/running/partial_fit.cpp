// partial_fit: project on the first rows, add each batch to the moments, and run a model's last stage on
// them.
#include "core/names.hpp"
#include "core/quantile.hpp"
#include "estimators/variances.hpp"
#include "gram/nonlinear_shrinkage.hpp"
#include "models/covariance/fit.hpp"
#include "models/pca/components.hpp"
#include "models/regression/solvers.hpp"
#include "models/regression/uncertainty.hpp"
#include "models/running/running.hpp"
#include "options/validate.hpp"

namespace gramian {
namespace detail {
namespace {

constexpr Index kSignedComponents = 20;
constexpr Index kExtremesOfEach = 5;  // more than one, since the components still turn

// Under the linear kernel. Later rows will leave the span of the first batch, however few those are.
bool keeps_all_columns(const AnyRows& x) { return x.cols() <= kMostLinearColumns; }

std::string needs_all_rows(std::string_view option, std::string_view value) {
  return fmt::format("{} = {}: it needs all the rows at once, so use fit", option, value);
}

template <class Options>
std::optional<std::string> shared_obstacle(Task task, const Options& options) {
  if (options.kernel.template is<Precomputed>()) return needs_all_rows("kernel", "precomputed");
  const Robustness asked = robustness_part(options);
  const EstimatorDefinition& estimator = *resolve_stages(task, asked, {}).estimator.definition;
  if (estimator.is_empirical || asked.leaves_estimator_open()) return std::nullopt;
  return options.estimator ? needs_all_rows("estimator", estimator.name)
                           : needs_all_rows("method", name_of(options.method));
}

template <class Options>
RunningFit::State started(const AnyRows& x, const Columns& /*y*/, Task task, const Options& options) {
  Diagnostics diagnostics;
  InputPlan input_plan;
  if constexpr (std::is_same_v<Options, PcaOptions>) input_plan = plan_inputs(options);
  input_plan.draws_gaps = false;
  input_plan.shows_coordinates = task == Task::covariance || keeps_all_columns(x);
  const Inputs inputs = prepare_inputs(x, feature_part(options), diagnostics, input_plan);
  const RunningPlan plan = plan_running(feature_part(options), facts_of(inputs));
  const Coordinates z = shown_coordinates(inputs, plan.projection, diagnostics);
  return start_running(z, diagnostics, task, options.center, plan.enough_rows);
}

RunningFit::State started(const AnyRows& x, const Columns& y, Task task, const RegressionOptions& asked) {
  const RegressionOptions options = suited_to(x, asked);
  Diagnostics diagnostics;
  InputPlan input_plan = plan_inputs(options);
  input_plan.shows_coordinates = keeps_all_columns(x);
  Inputs inputs = prepare_inputs(x, feature_part(options), diagnostics, input_plan);
  choose_kernel(inputs, y, options, diagnostics);
  const RunningPlan plan = plan_running(feature_part(options), facts_of(inputs));
  const Coordinates z = project(inputs, plan.projection, diagnostics).z;
  return start_running(z, diagnostics, task, options.fit_intercept, plan.enough_rows);
}

// A running fit after one more batch.
struct Advanced {
  RunningFit::State state;
  RunningStages stages;
  Diagnostics diagnostics{};
  Matrix influence{};  // of the batch's rows
};

template <class Options>
Advanced advanced(const RunningFit& running, const AnyRows& x, const Columns& y, Task task,
                  const Options& options) {
  validate(options);
  if (const auto reason = why_no_partial_fit(options)) throw OptionError(*reason);
  if (running.state && running.state->task != task) {
    throw OptionError("this running fit was begun for another kind of model");
  }
  if (task == Task::regression) check_targets(x, y);
  Advanced next{running.state ? *running.state : started(x, y, task, options),
                running_stages(task, robustness_part(options), options.kernel)};
  if constexpr (std::is_same_v<Options, PcaOptions>) {
    next.stages.policy_settings.directions = options.n_components;
  }
  const auto start = [&](const AnyRows& rows, const Columns& targets, const Vector& weights) {
    Options weighted = options;
    weighted.sample_weight = weights;
    weighted.halflife.reset();
    return started(rows, targets, task, weighted);
  };
  next.influence = add_batch(next.state, x, y, feature_part(options), next.stages, start, next.diagnostics);
  return next;
}

// The last stages work on the reservoir, whose rows the policies have judged already.
Stages without_policies(Stages stages) {
  stages.policies.clear();
  stages.policy_settings.contamination.reset();
  stages.policy_settings.function = nullptr;
  return stages;
}

Matrix plain_scores(const KernelPca::State& model, const AnyRows& rows) {
  return (model.map.apply(rows).rowwise() - model.offsets.transpose())
      .leftCols(std::min(model.variance.size(), kSignedComponents));
}

// Those of the candidates that have the largest scores, of every process.
AnyRows extreme_rows(const KernelPca::State& model, const AnyRows& candidates, const Sample& batch) {
  const Matrix scores = plain_scores(model, candidates);
  Vector is_extreme = Vector::Zero(scores.rows());
  for (const auto component : scores.colwise()) {
    RowList order = ascending_order(-component.cwiseAbs());
    order.resize(std::min(scores.rows(), kExtremesOfEach));
    is_extreme(order).setOnes();
  }
  return gather_stored(batch, candidates, rows_with_weight(is_extreme));
}

// The reservoir may lack the row whose score settles a sign.
void settle_signs(KernelPca::State& model, const AnyRows& extremes) {
  const Matrix scores = plain_scores(model, extremes);
  for (Index j = 0; j < scores.cols() && scores.rows() > 0; ++j) {
    if (scores.col(j).maxCoeff() >= -(1 - 1e-7) * scores.col(j).minCoeff()) continue;
    model.map.mixing.col(j) *= -1;
    model.offsets(j) *= -1;
  }
}

// As `fit` would count those of the reservoir, where copies are one, and in proportion for the whole stream.
double observations_in(const RunningFit::State& state, const Inputs& past) {
  const Sample& sample = past.sample;
  const Matrix y = state.reservoir.beside.leftCols(state.units.unit.size());
  const Matrix leaving = HeldOutPlan(past.x, y, sample).leaving_weights();
  double count = HUGE_VAL;
  for (Index t = 0; t < y.cols(); ++t) {
    count =
        std::min(count, Observations(sample, sample.weights(), leaving.col(t)).likelihood_count(y.col(t)));
  }
  return count * state.weight / state.squared_weight * state.weight * state.reservoir.shares().squaredNorm();
}

std::vector<OutputFit> solved_outputs(const RunningFit::State& state, const Inputs& past,
                                      const RegressionOptions& options, const Stages& stages,
                                      Diagnostics& diagnostics) {
  const Sample& sample = past.sample;
  const FilterOptions filter = filter_part(options);
  const auto strength = given_strength(filter, state.weight);
  const MomentSelection selection{strength ? 0 : observations_in(state, past), state.centred,
                                  stages.is_automatic};
  const Index rank = state.features.rank();
  const auto map = std::make_shared<const FeatureMap>(state.features.state().map);
  const Vector origin = state.units.origin + state.units.unit.cwiseProduct(unbalanced_part(state));
  std::vector<OutputFit> outputs;
  for (const Moments& moments : state.moments) {
    const Index first = std::ssize(outputs);
    const Index count = moments.mean.size() - rank;
    const Targets units{origin.segment(first, count), state.units.unit.segment(first, count),
                        Matrix::Zero(sample.rows(), count)};
    const auto system = std::make_shared<const LinearSystem>(moments, rank);
    std::vector<Filtered> fits;
    if (strength) {
      for (Solution& solution : system->solve(options.filter, std::vector(count, *strength))) {
        fits.push_back({std::move(solution)});
      }
    } else {
      fits = select_from_moments(*system, filter, selection, diagnostics);
    }
    std::ranges::move(
        filtered_outputs(map, system, options.filter, CountedRows(sample, units), stages, std::move(fits)),
        std::back_inserter(outputs));
  }
  return outputs;
}

// The rows are gone, but their moments give the squared residuals.
Uncertainty uncertainty_of(const RunningFit::State& state, const std::vector<OutputFit>& outputs) {
  const Index rank = state.features.rank();
  const Index count = std::ssize(outputs);
  Uncertainty known{{}, Vector(count), false, Vector(count)};
  for (Index j = 0; const Moments& moments : state.moments) {
    for (Index t = rank; t < moments.mean.size(); ++t, ++j) {
      Vector direction = state.units.unit(j) * Vector::Unit(moments.mean.size(), t);
      known.variances(j) = std::pow(direction(t), 2) * moments.second(t, t);
      direction.head(rank) = -outputs[j].solution.coefficients;
      known.squared_errors(j) = std::abs(direction.dot(moments.second.lazyProduct(direction)));
    }
  }
  return known;
}

}  // namespace
}  // namespace detail

std::optional<std::string> why_no_partial_fit(const GramOptions& options) {
  return detail::shared_obstacle(detail::Task::covariance, options);
}

std::optional<std::string> why_no_partial_fit(const PcaOptions& options) {
  if (options.groups || options.time) {
    return detail::needs_all_rows(options.groups ? "groups" : "time", "given");
  }
  return detail::shared_obstacle(detail::Task::pca, options);
}

std::optional<std::string> why_no_partial_fit(const RegressionOptions& options) {
  using namespace detail;
  if (options.loss != Loss::squared) return needs_all_rows("loss", name_of(options.loss));
  if (options.exposure) return needs_all_rows("exposure", "given");
  if (options.groups) return needs_all_rows("groups", "given");
  if (options.time || options.time_column) return needs_all_rows("time", "given");
  if (options.intervals) return needs_all_rows("intervals", "true");
  if (options.n_blocks > 1) return needs_all_rows("n_blocks", std::to_string(options.n_blocks));
  if (!given_strength(filter_part(options), 1)) {
    if (options.folds) return needs_all_rows("folds", std::to_string(*options.folds));
    if (options.fold_order != FoldOrder::random) return needs_all_rows("fold_order", "consecutive");
    const FilterDefinition& filter = definition_of(options.filter);
    if (!filter.is_linear()) return needs_all_rows("filter", fmt::format("{} without steps", filter.name));
  }
  return shared_obstacle(Task::regression, options);
}

GramEstimate partial_fit(RunningFit& running, const AnyRows& x, const GramOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  auto [state, stages, diagnostics, influence] =
      advanced(running, x, Matrix(x.rows(), 0), Task::covariance, options);

  const Inputs past = reservoir_inputs(state, feature_part(options));
  Estimate estimate{.moments = current_moments(state), .size = state.size()};
  estimate.plain_energies = estimate.moments.second.diagonal();
  if (stages.is_automatic && !options.shrinkage && !options.nonlinear_shrinkage) {
    shrink_correlations(estimate.moments.second, options.center ? state.size().centred() : state.size(),
                        diagnostics);
  }
  GramEstimate::State model = covariance_from(
      {past.x, past.sample, state.features.state().map}, CountedRows(past.sample), std::move(estimate),
      stages, {options.shrinkage, options.nonlinear_shrinkage, options.n_factors}, diagnostics);
  if (stages.clips) diagnostics.estimate.trace_ratio.reset();  // the plain trace is not kept
  model.weights = influence;
  model.report = render(diagnostics, state.features.report());
  running.state = std::make_shared<const RunningFit::State>(std::move(state));
  return model_from<GramEstimate>(std::move(model));
}

KernelPca partial_fit(RunningFit& running, const AnyRows& x, const PcaOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  const bool was_judged_again = !running.state || running.state->reservoir.is_complete();
  auto [state, stages, diagnostics, influence] =
      advanced(running, x, Matrix(x.rows(), 0), Task::pca, options);

  const Inputs past = reservoir_inputs(state, feature_part(options));
  check_component_count(past.sample, options.n_components);
  KernelPca::State model =
      components_from(past, {past.x, past.sample, state.features.state().map}, CountedRows(past.sample),
                      {.moments = current_moments(state), .size = state.size()}, without_policies(stages),
                      component_part(options), diagnostics);
  const Vector weights =
      options.sample_weight.value_or(Vector::Ones(x.rows())).cwiseProduct(influence.col(0));
  const AnyRows earlier = was_judged_again ? take_stored(past.x, past.sample.live()) : state.extremes;
  state.extremes = extreme_rows(model, one_above_other(earlier, take_stored(x, rows_with_weight(weights))),
                                Sample(x.rows(), {}, 0, options.resources.cluster));
  settle_signs(model, state.extremes);
  if (stages.clips) diagnostics.estimate.trace_ratio.reset();
  model.weights = influence;
  model.report = render(diagnostics, state.features.report());
  running.state = std::make_shared<const RunningFit::State>(std::move(state));
  return model_from<KernelPca>(std::move(model));
}

Regressor partial_fit(RunningFit& running, const AnyRows& x, const Columns& y,
                      const RegressionOptions& options) {
  using namespace detail;
  const Context context(options.resources);
  auto [state, stages, diagnostics, influence] = advanced(running, x, y, Task::regression, options);

  const Inputs past = reservoir_inputs(state, feature_part(options));
  const Stages last = without_policies(stages);
  std::vector<OutputFit> outputs = solved_outputs(state, past, options, last, diagnostics);
  Uncertainty uncertainty = uncertainty_of(state, outputs);
  RegressionFit fit = RegressionFit::of(state.features.state().map, std::move(outputs));
  fit.uncertainty = std::move(uncertainty);
  give_design(fit, past, options.filter, state.count());
  for (Index t = 0; t < y.cols(); ++t) fit.outputs[t].influence = influence.col(t);
  if (past.traits.tabular) fit.reference_rows = reference_rows_of(past);
  Regressor model = conclude(std::move(fit), past, Matrix(), {}, options.filter, last, diagnostics,
                             state.features.report());
  running.state = std::make_shared<const RunningFit::State>(std::move(state));
  return model;
}

}  // namespace gramian
