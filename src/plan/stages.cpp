#include "plan/stages.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <array>

#include "core/checks.hpp"
#include "core/names.hpp"

namespace gramian::detail {
namespace {

struct Preset {
  Task task;
  Method method;
  std::string_view policy;
  std::string_view estimator;
};

constexpr auto kPresets = std::to_array<Preset>({
    {Task::covariance, Method::automatic, "column-screen", "clipped"},
    {Task::covariance, Method::empirical, "none", "empirical"},
    {Task::covariance, Method::catoni, "none", "catoni"},
    {Task::pca, Method::automatic, "screen", "downweighted"},
    {Task::pca, Method::empirical, "none", "empirical"},
    {Task::pca, Method::catoni, "none", "catoni"},
    {Task::pca, Method::spherical, "none", "spherical"},
    {Task::regression, Method::automatic, "bias-corrected", "empirical"},
    {Task::regression, Method::empirical, "none", "empirical"},
    {Task::regression, Method::catoni, "none", "catoni"},
    {Task::regression, Method::reweighted, "reweighted", "empirical"},
});

// What sets rows aside under `contamination`.
std::string_view screen_of(Task task) {
  return task == Task::regression ? "residual-screen" : task == Task::pca ? "screen" : "column-screen";
}

Preset preset_of(Task task, Method method) {
  for (const Preset& preset : kPresets) {
    if (preset.task == task && preset.method == method) return preset;
  }
  throw OptionError(fmt::format(
      "method = {}: {}", name_of(method),
      task == Task::pca          ? "it is for regression; PCA takes auto, empirical, catoni or spherical"
      : task == Task::regression ? "it is for PCA; regression takes auto, empirical, catoni or reweighted"
                                 : "a Gram matrix takes auto, empirical or catoni"));
}

const EstimatorDefinition& estimator_of(const Preset& preset, const Robustness& asked,
                                        const KernelTraits& traits) {
  if (preset.estimator != "clipped") return estimator_registry().at(preset.estimator);
  return estimator_registry().at(asked.shrinks_columns                 ? "shrunk"
                                 : asked.has_columns || traits.bounded ? "clipped"
                                                                       : "polarized");
}

const EstimatorDefinition& chosen_estimator(Task task, const Robustness& asked, const Preset& preset,
                                            const KernelTraits& traits) {
  if (!asked.estimator) return estimator_of(preset, asked, traits);
  check_option(asked.method != Method::spherical, "method", "spherical",
               "it is an estimator, and another is given too; give one");
  const EstimatorDefinition& given = definition_of(asked.estimator);
  check_option(task == Task::pca || !given.gives_directions_only, "estimator", given.name,
               "it finds directions and no matrix, so it is for a PCA fit alone");
  return given;
}

// Naming the robust estimator that would have run anyway changes nothing.
bool names_default_estimator(Task task, const Robustness& asked, const KernelTraits& traits) {
  if (asked.method != Method::automatic || !asked.estimator || (task == Task::pca && traits.bounded)) {
    return false;
  }
  const EstimatorDefinition& given = definition_of(asked.estimator);
  return !given.is_empirical && &given == &estimator_of(preset_of(task, Method::automatic), asked, traits);
}

// Null if the user gave none.
const RowPolicyDefinition* given_policy(Task task, const Robustness& asked) {
  if (const auto* function = std::get_if<RowWeighting>(&asked.row_policy)) {
    check_option(static_cast<bool>(*function), "row_policy", "custom", "it needs a function");
    return &own_row_policy();
  }
  const auto* name = std::get_if<std::string>(&asked.row_policy);
  if (name == nullptr) return nullptr;
  const RowPolicyDefinition& policy = row_policy_registry().at(*name);
  check_option(task == Task::regression || !policy.needs_targets, "row_policy", *name, "it needs a target");
  check_option(asked.contamination > 0 || !policy.needs_contamination, "row_policy", *name,
               "it needs contamination, the share of rows that it may set aside");
  check_option(asked.contamination != 0 || !policy.sets_rows_aside, "row_policy", *name,
               "it sets rows aside, and contamination = 0 says that every row is real");
  return &policy;
}

std::vector<const RowPolicyDefinition*> chosen_policies(Task task, const Robustness& asked,
                                                        const Preset& preset) {
  const RowPolicyDefinition* policy = given_policy(task, asked);
  if (policy == nullptr) policy = &row_policy_registry().at(preset.policy);
  std::vector<const RowPolicyDefinition*> policies;
  if (asked.contamination > 0 && !policy->sets_rows_aside) {
    policies.push_back(&row_policy_registry().at(screen_of(task)));
  }
  if (policy->name != "none" && (asked.contamination != 0 || !policy->sets_rows_aside)) {
    policies.push_back(policy);
  }
  return policies;
}

StageSummary summarise(Task task, const Robustness& asked, const Stages& stages) {
  std::vector<std::string_view> policies;
  policies.reserve(stages.policies.size());
  for (const RowPolicyDefinition* policy : stages.policies) policies.push_back(policy->name);
  StageSummary summary{.row_policy = policies.empty() ? "none" : fmt::format("{}", fmt::join(policies, ", ")),
                       .estimator = std::string(stages.estimator.definition->name),
                       .contamination = asked.contamination};
  if (asked.method) summary.method = name_of(*asked.method);
  if (stages.reads("epsilon") || asked.method == Method::catoni) summary.epsilon = asked.epsilon;
  if (stages.reads("updates") || asked.method == Method::catoni) summary.updates = asked.updates;
  (task == Task::regression ? summary.fit_intercept : summary.center) = asked.centred;
  return summary;
}

}  // namespace

bool Robustness::has_plain_method() const {
  return method == Method::automatic || method == Method::empirical;
}

bool Robustness::leaves_estimator_open() const { return method == Method::automatic && !estimator; }

bool Stages::any_policy(bool RowPolicyDefinition::*trait, bool value) const {
  return std::any_of(policies.begin(), policies.end(),
                     [&](const auto* policy) { return policy->*trait == value; });
}

bool Stages::reads(std::string_view option) const {
  const auto lists = [&](const auto* stage) { return std::ranges::count(stage->options, option) > 0; };
  return lists(estimator.definition) || std::any_of(policies.begin(), policies.end(), lists);
}

bool repairs_cells(Method method, std::optional<double> contamination) {
  return method == Method::automatic && contamination != 0;
}

Stages resolve_stages(Task task, const Robustness& asked, const KernelTraits& traits) {
  check_option(!(asked.contamination > 0) || asked.method != Method::empirical, "contamination",
               asked.contamination.value_or(0), "method = empirical is not robust to it; use auto");
  const bool is_automatic = asked.leaves_estimator_open() || names_default_estimator(task, asked, traits);
  const bool has_light_tails = is_automatic && task == Task::pca && traits.bounded;
  const bool is_plain =
      !asked.method || has_light_tails || (asked.method == Method::automatic && !is_automatic);
  const Preset preset = preset_of(task, is_plain ? Method::empirical : *asked.method);

  const auto* weighting = std::get_if<RowWeighting>(&asked.row_policy);
  const Centre centre = asked.method == Method::empirical ? Centre::mean
                        : asked.method == Method::catoni  ? Centre::clipped_mean
                                                          : Centre::tested_mean;
  Stages stages{chosen_policies(task, asked, preset),
                {.contamination = asked.contamination,
                 .centred = asked.centred,
                 .epsilon = asked.epsilon,
                 .seeks_valley = is_automatic && asked.contamination > 0,
                 .function = weighting != nullptr ? *weighting : RowWeighting()},
                {&chosen_estimator(task, asked, preset, traits),
                 {.centred = asked.centred,
                  .epsilon = asked.epsilon,
                  .updates = asked.updates,
                  .may_shrink = task == Task::covariance,
                  .values_are_real = asked.contamination == 0,
                  .centre = centre,
                  .function = asked.estimator}},
                is_automatic};
  const bool is_default_covariance = is_automatic && task == Task::covariance;
  stages.repairs_far_cells = asked.has_columns && asked.contamination != 0 &&
                             (is_default_covariance || stages.estimator.definition->name == "shrunk");
  stages.summary = summarise(task, asked, stages);
  if (has_light_tails) {
    stages.notes.emplace_back("a bounded kernel has light tails, so the rows are not weighted");
  }
  return stages;
}

}  // namespace gramian::detail
