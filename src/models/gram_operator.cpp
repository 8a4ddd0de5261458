// The stages of the three models, with the user between them.
#include "gramian/gram_operator.hpp"

#include "core/checks.hpp"
#include "linalg/linalg.hpp"
#include "models/counting.hpp"
#include "models/covariance/fit.hpp"
#include "models/pca/components.hpp"
#include "models/regression/solvers.hpp"
#include "models/regression/uncertainty.hpp"
#include "options/validate.hpp"

namespace gramian {

// Its members refer to each other, so it stays where it was made.
struct GramOperator::State {
  State(const KernelFeatures& features, const AnyRows& rows, Matrix target, const OperatorOptions& options);
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() = default;

  [[nodiscard]] const detail::CountedRows& counted() const { return groups.front().rows; }
  void estimate_alone();
  void estimate_with_target();

  Matrix y;  // one column, or none
  detail::Inputs inputs;
  detail::Coordinates z;
  detail::Stages stages;
  std::vector<detail::TargetGroup> groups;  // one
  detail::Estimate estimate;                // of Sigma, with its whole matrix and its positive eigenpairs
  detail::RegressionOperator joint;
  Vector cross_moments;
  Vector weights;
  detail::Diagnostics diagnostics;
  Report of_features;
  Report report;
};

GramOperator::State::State(const KernelFeatures& features, const AnyRows& rows, Matrix target,
                           const OperatorOptions& options)
    : y(std::move(target)),
      inputs(detail::inputs_for(
          features.state().map, detail::own_copy(rows),
          detail::Sample(rows.rows(), options.sample_weight, options.random_state, options.resources.cluster)
              .aged(options.halflife))),
      z(inputs.x, inputs.sample, features.state().map),
      stages(detail::resolve_stages(y.cols() > 0 ? detail::Task::regression : detail::Task::covariance,
                                    detail::robustness_part(options, inputs.base.kernel), inputs.traits)),
      of_features(features.report()) {
  detail::require_square_memory(z.rank());
  if (y.cols() == 0) {
    detail::draw_gaps(inputs);
    z = {inputs.x, inputs.sample, z.map()};
  }
  z.keep();
  diagnostics.n_samples = inputs.sample.total_rows();
  diagnostics.n_features = rows.cols();
  diagnostics.halflife = options.halflife;
  detail::describe_stages(stages, diagnostics);
  y.cols() > 0 ? estimate_with_target() : estimate_alone();
  detail::check_result(estimate.moments.second, "the Gram matrix");
  detail::describe_rows(inputs.sample, stages, counted().influence, diagnostics);
  weights = counted().influence.col(0);
  if (estimate.row_weights) weights.array() *= estimate.row_weights->array();
  report = detail::render(diagnostics, of_features);
}

void GramOperator::State::estimate_alone() {
  detail::CountedRows& rows =
      groups.emplace_back(detail::TargetGroup{detail::CountedRows(inputs.sample), {}}).rows;
  detail::count_rows(inputs, z, stages, rows, diagnostics);
  estimate = estimate_counted(z, rows, stages, diagnostics);
  detail::review_covariance(z, rows, estimate, stages, diagnostics);
  const Spectrum all = detail::leading_of(estimate, z.rank());
  const Index positive = (all.values.array() > 0).count();
  estimate.spectrum = {all.values.head(positive), all.vectors.leftCols(positive)};
}

void GramOperator::State::estimate_with_target() {
  groups = detail::group_targets(inputs, y, {inputs.x, y, inputs.sample}, stages, false);
  detail::CountedRows& rows = groups.front().rows;
  detail::count_rows(inputs, z, stages, rows, diagnostics);
  joint = detail::estimate_operator(z, rows, stages.estimator, true, diagnostics);
  rows.forget_smoother();

  detail::warn_of_far_rows(inputs, z, stages, diagnostics);

  const detail::NormalEquations& equations = joint.system->equations();
  const Spectrum& spectrum = estimate.spectrum.emplace(Spectrum{equations.values, equations.vectors});
  estimate.moments = {.mean = equations.z_mean, .second = linalg::compose(spectrum)};
  cross_moments = rows.targets.unit(0) * linalg::times(equations.vectors, equations.moments);
}

namespace {

GramOperator make_operator(const KernelFeatures& features, const AnyRows& x, Matrix y,
                           const OperatorOptions& options) {
  const detail::Context context(options.resources);
  detail::validate(options);
  if (y.cols() > 0) detail::check_targets(x, y);
  return GramOperator(std::make_shared<const GramOperator::State>(features, x, std::move(y), options));
}

void require_target(const GramOperator::State& state) {
  if (state.y.cols() == 0) {
    throw OptionError("this operator was estimated without a target; pass y to gram_operator");
  }
}

}  // namespace

GramOperator gram_operator(const KernelFeatures& features, const AnyRows& x, const OperatorOptions& options) {
  return make_operator(features, x, Matrix(x.rows(), 0), options);
}

GramOperator gram_operator(const KernelFeatures& features, const AnyRows& x, const Values& y,
                           const OperatorOptions& options) {
  return make_operator(features, x, y, options);
}

KernelPca GramOperator::pca(const ComponentOptions& options) const {
  const detail::Context context(options.resources);
  detail::validate(options);
  const State& s = *state_;
  detail::check_component_count(s.inputs.sample, options.n_components);
  detail::Diagnostics diagnostics = s.diagnostics;
  KernelPca::State model =
      detail::components_from(s.inputs, s.z, s.counted(), s.estimate, s.stages, options, diagnostics);
  model.report = detail::render(diagnostics, s.of_features);
  return detail::model_from<KernelPca>(std::move(model));
}

GramEstimate GramOperator::covariance(const Resources& resources) const {
  return shrink({.resources = resources});
}

GramEstimate GramOperator::shrink(const ShrinkageOptions& options) const {
  const detail::Context context(options.resources);
  detail::validate(options);
  const State& s = *state_;
  detail::Diagnostics diagnostics = s.diagnostics;
  GramEstimate::State model =
      detail::covariance_from(s.z, s.counted(), s.estimate, s.stages, options, diagnostics);
  model.report = detail::render(diagnostics, s.of_features);
  return detail::model_from<GramEstimate>(std::move(model));
}

Regressor GramOperator::regress(const FilterOptions& options) const {
  using namespace detail;
  const Context context(options.resources);
  validate(options);
  const State& s = *state_;
  require_target(s);
  const Sample& sample = s.inputs.sample;
  Diagnostics diagnostics = s.diagnostics;
  std::vector<Strength> given;
  if (const auto strength = given_strength(options, sample.total_weight())) given = {*strength};
  if (!given.empty() && s.stages.any_policy(&RowPolicyDefinition::needs_targets)) {
    diagnostics.notes.emplace_back(
        "the row policy ran before the filter was known, at a lambda of its own choice");
  }
  const HeldOutPlan plan(s.inputs.x, s.y, sample, options.fold_order);
  const Evidence evidence{s.z, s.counted(), s.joint, s.stages.policy_settings.centred, plan};
  auto outputs = filtered_outputs(
      s.z.shared_map(), s.joint.system, options.filter, s.counted(), s.stages,
      select_and_filter(evidence, options, plan_selection(options, s.stages, s.inputs.traits), given,
                        diagnostics));
  RegressionFit fit = RegressionFit::of(s.z.map(), std::move(outputs));
  assess_uncertainty(fit, s.inputs, s.y, {}, options.filter);
  return conclude(std::move(fit), s.inputs, s.y, {}, options.filter, s.stages, diagnostics, s.of_features);
}

const Vector& GramOperator::cross_moments() const {
  require_target(*state_);
  return state_->cross_moments;
}

const Matrix& GramOperator::matrix() const { return state_->estimate.moments.second; }
const Spectrum& GramOperator::spectrum() const { return state_->estimate.spectrum.value(); }
const Vector& GramOperator::location() const { return state_->estimate.moments.mean; }
const Vector& GramOperator::weights() const { return state_->weights; }
const Report& GramOperator::report() const { return state_->report; }

}  // namespace gramian
