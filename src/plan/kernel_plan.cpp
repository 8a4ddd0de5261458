#include "plan/kernel_plan.hpp"

#include "features/fitted_kernel.hpp"
#include "kernel/bandwidth.hpp"
#include "kernel/learned.hpp"
#include "kernel/traits.hpp"
#include "metric/constants.hpp"

namespace gramian::detail {
namespace {

bool has_own_units(const Projection& projection) {
  return projection.kind == ProjectionKind::basis || projection.subspace || projection.function;
}

bool has_ambiguous_scale(const Inputs& inputs) {
  const Vector deviations = column_scales(Scale::standard, inputs.x, inputs.sample);
  return (deviations.array() > learning::kAmbiguousScale * inputs.base.scale.array()).any();
}

}  // namespace

std::string obstacle_to_learned_kernel(const RegressionOptions& options) {
  if (options.scale.value_or(Scale::learned) != Scale::learned) return "it scales the columns itself";
  if (has_own_units(options.projection)) {
    return "it is for a table's own columns, not for a basis or your own projection";
  }
  return options.projection.kind == ProjectionKind::fourier ? "it has no Fourier features" : "";
}

// Wide sparse rows have too many columns to learn a length for each.
RegressionOptions suited_to(const AnyRows& x, RegressionOptions options) {
  if (is_still_to_learn(options.kernel) && (!takes_codes(options) || is_wide_sparse(x))) {
    options.kernel = Rbf{};
    options.learn_kernel = false;
    // Only Fourier features are then in the way, and they allow a length for each column.
    if (!options.scale && !has_own_units(options.projection) && !is_wide_sparse(x)) {
      options.scale = Scale::learned;
    }
  }
  return options;
}

// Standardising leaves the functions that such a kernel can fit as they are, and changes only their penalty.
InputPlan plan_inputs(const RegressionOptions& options) {
  const bool is_open = !options.scale && options.fit_intercept && !given_strength(filter_part(options), 1) &&
                       options.regularization.index() == 0 && !has_own_units(options.projection);
  EffectColumns effects;
  if (is_still_to_learn(options.kernel)) {
    effects = {options.groups ? std::optional(options.categorical.back()) : std::nullopt, options.time_column,
               options.dates};
  }
  return {.categorical = options.categorical,
          .groups = options.groups,
          .time = options.time,
          .effects = effects,
          .looks_for_hidden_columns = true,
          .may_standardise = is_open && is_open_to_standardising(options.kernel),
          .shows_coordinates = false};
}

std::optional<LearningPlan> plan_learning(const RegressionOptions& options, const Inputs& inputs) {
  const Kernel& kernel = options.kernel;
  const bool is_radial = traits_of(kernel).radial;
  const bool has_open_gamma = is_leaf(kernel) && is_radial && needs_gamma(kernel);
  const bool may_scale = is_radial && !options.scale && !has_own_units(options.projection) &&
                         inputs.has_table() &&
                         (options.learn_kernel || (has_open_gamma && has_ambiguous_scale(inputs)));
  const bool learns_lengths = is_still_to_learn(kernel) || options.scale == Scale::learned || may_scale;
  const LearningPlan plan{.learns_lengths = learns_lengths,
                          .learns_parameters = options.learn_kernel,
                          .learns_gamma = has_open_gamma && !learns_lengths,
                          .intercept = options.fit_intercept,
                          .contamination = options.contamination.value_or(0),
                          .categorical = options.categorical,
                          .effects = inputs.effects,
                          .order = options.fold_order,
                          .has_classes = inputs.has_classes};
  // A kernel that was learned elsewhere stays as it is, but its route needs to know the noise.
  const bool needs_noise = kernel.is<FittedKernel>() && inputs.traits.tabular;
  return learns_lengths || plan.learns_parameters || plan.learns_gamma || needs_noise ? std::optional(plan)
                                                                                      : std::nullopt;
}

}  // namespace gramian::detail

bool gramian::takes_codes(const RegressionOptions& options) {
  if (const auto* fitted = std::get_if<FittedKernel>(&options.kernel.form())) {
    return fitted->state().base.coding != nullptr;
  }
  return detail::is_still_to_learn(options.kernel) && detail::obstacle_to_learned_kernel(options).empty();
}
