#include "options/validate.hpp"

#include <fmt/ranges.h>

#include "kernel/learned.hpp"
#include "kernel/traits.hpp"
#include "options/table.hpp"
#include "plan/kernel_plan.hpp"
#include "solve/filter.hpp"

namespace gramian::detail {
namespace {

constexpr std::size_t kMostQuantiles = 100;

void validate_projection(const Projection& projection, const Kernel& kernel) {
  const ProjectionKind kind = projection.kind;
  const std::string_view name = name_of(kind);
  const bool has_landmarks = projection.landmarks || projection.landmark_rows;
  if (const auto rank = projection.rank) {
    check_option(kind != ProjectionKind::exact, "rank", *rank,
                 "projection = exact has no rank to set; use nystrom");
    check_option(!has_landmarks, "rank", *rank, "the landmarks fix the rank; give one or the other");
  }
  check_option(!has_landmarks || kind == ProjectionKind::automatic || kind == ProjectionKind::nystrom,
               "projection", name, "landmarks are for projection = nystrom");
  check_option(!(projection.landmarks && projection.landmark_rows), "landmarks", "points and row numbers",
               "give one or the other");
  check_option(!projection.grid || kind == ProjectionKind::basis, "projection", name,
               "grid is for projection = basis");
  check_option(
      kind != ProjectionKind::fourier || has_spectral_measure(kernel), "projection", name,
      fmt::format("it needs a shift-invariant kernel (rbf, laplacian or matern), not {}", kernel.name()));
  check_option(kind != ProjectionKind::basis || !kernel.is<Precomputed>(), "projection", name,
               "it needs sampled curves, and a precomputed kernel has none");
  if (!projection.subspace && !projection.function) return;
  check_option(!(projection.subspace && projection.function) && kind != ProjectionKind::basis, "projection",
               "your own", "give one of a subspace, a function and a basis of curves");
  check_option(!kernel.is<Precomputed>(), "projection", "your own",
               "it needs columns, and a precomputed kernel has none");
}

void validate_learning(const RegressionOptions& options) {
  const Kernel& kernel = options.kernel;
  const bool is_open = is_still_to_learn(kernel);
  check_option(takes_codes(options) || options.categorical.empty(), "categorical", "codes",
               "only the learned kernel takes them; give each level a 0/1 column");
  check_option(takes_codes(options) || options.dates.empty(), "dates", "given",
               "only the learned kernel takes them; Schema::expand gives any other their trend and cycles");
  const std::string obstacle = obstacle_to_learned_kernel(options);
  check_option(!is_open || !options.learn_kernel || obstacle.empty(), "kernel", "learned",
               obstacle + "; name another, such as rbf");
  if (is_open || (!options.learn_kernel && options.scale != Scale::learned)) return;
  const auto refuse_unless = [&](bool holds, std::string_view reason) {
    check_option(holds, options.learn_kernel ? "learn_kernel" : "scale",
                 options.learn_kernel ? "true" : "learned", reason);
  };
  refuse_unless(!kernel.is<Precomputed>() && !kernel.is<FittedKernel>() && !kernel.is<Learned>(),
                "the kernel is fixed, and has nothing left to learn");
  const auto has_parameters = [](const Leaf& leaf) { return !leaf.parameters.empty(); };
  refuse_unless(
      options.scale == Scale::learned || !kernel.is<CustomKernel>() || has_parameters(leaf_of(kernel)),
      "your kernel has no parameters; in Python they are keyword arguments whose defaults are positive "
      "floats");
  if (options.scale != Scale::learned) return;
  const Projection& projection = options.projection;
  refuse_unless(projection.kind != ProjectionKind::basis && !projection.subspace && !projection.function,
                "it is for a table's own columns, not for a basis or your own projection");
  refuse_unless(std::ranges::none_of(leaves_of(kernel),
                                     [](const Leaf& leaf) { return leaf.definition.domain.has_value(); }),
                "the kernel's inputs have a fixed range");
}

void validate_loss_parameters(const RegressionOptions& options) {
  const RegressionOptions usual;
  const std::string levels = fmt::format("{}", fmt::join(options.quantile, ", "));
  check_option(options.power == usual.power || options.loss == Loss::tweedie, "power", options.power,
               "it is for loss = tweedie");
  check_option(options.power >= 1 && options.power <= 2, "power", options.power, "must be from 1 to 2");
  check_option(options.quantile == usual.quantile || options.loss == Loss::quantile, "quantile", levels,
               "it is for loss = quantile");
  check_option(!options.quantile.empty() && options.quantile.size() <= kMostQuantiles, "quantile",
               fmt::format("{} levels", options.quantile.size()),
               fmt::format("give from 1 to {}", kMostQuantiles));
  for (const double level : options.quantile) {
    check_probability("quantile", level);
    check_option(std::ranges::count(options.quantile, level) == 1, "quantile", levels,
                 "a level is given twice");
  }
  check_option(
      !options.exposure || options.loss != Loss::quantile, "loss", "quantile",
      "a total's quantile is not in proportion to its exposure; pass the exposure as a column instead");
}

// Estimators, and the policies that change targets, are built on the squared loss of a numeric target.
void refuse_squared_stages(const RegressionOptions& options, std::string_view reason) {
  check_option(robustness_part(options).has_plain_method(), "method", name_of(options.method), reason);
  check_option(!options.estimator, "estimator", "given", reason);
  const auto* policy = std::get_if<std::string>(&options.row_policy);
  check_option(policy == nullptr || *policy == "none" || row_policy_registry().at(*policy).sets_rows_aside,
               "row_policy", policy != nullptr ? *policy : "", reason);
}

void validate_loss(const RegressionOptions& options) {
  validate_loss_parameters(options);
  if (options.loss == Loss::squared) return;
  const std::string reason =
      fmt::format("it is for the squared loss, not for loss = {}", name_of(options.loss));
  refuse_squared_stages(options, reason);
  check_option(!std::holds_alternative<Lepski>(options.regularization), "regularization", "lepski", reason);
  check_option(definition_of(options.filter).is_linear(), "filter", filter_name(options.filter), reason);
}

template <class Options>
void validate_features(const Options& options) {
  const bool is_open = kTaskOf<Options> == Task::regression && is_still_to_learn(options.kernel);
  const Kernel& kernel = is_open ? Rbf{} : options.kernel;
  validate_kernel(kernel);
  validate_projection(options.projection, kernel);
  if (kernel.is<FittedKernel>()) {
    const Projection& projection = options.projection;
    check_option(!options.scale && projection.kind != ProjectionKind::basis && !projection.subspace &&
                     !projection.function,
                 "kernel", "fitted", "it keeps the scales and the features of its own fit; give no others");
  }
  check_option(options.scale != Scale::learned || kTaskOf<Options> == Task::regression, "scale", "learned",
               "it needs a target, so it is for regression");
  if constexpr (requires { options.missing; }) {
    const bool has_columns = !options.kernel.template is<Precomputed>();
    check_option(options.missing != Missing::impute || has_columns, "missing", "impute",
                 "a precomputed kernel has no columns to impute from");
  }
  if (!options.kernel.template is<Precomputed>()) return;
  const Scale scale = options.scale.value_or(Scale::none);
  check_option(scale == Scale::none, "scale", name_of(scale), "a precomputed kernel has no columns to scale");
  check_option(!options.resources.cluster || options.resources.cluster->size() == 1, "kernel", "precomputed",
               "its rows cannot be spread over several processes");
}

template <class Options>
void validate_strength(const Options& options) {
  validate_filter(options.filter);
  if (const auto* number = std::get_if<double>(&options.regularization)) {
    check_not_negative("regularization", *number);
  }
  if (const auto* list = std::get_if<std::vector<double>>(&options.regularization)) {
    check_option(!list->empty(), "regularization", "[]", "a list to choose from cannot be empty");
    for (const double value : *list) check_not_negative("regularization", value);
  }
}

template <class Options>
void validate_pca_filter(const Options& options) {
  const double share = options.variance_share.value_or(0.5);
  check_option(share > 0 && share < 1, "variance_share", share, "must be between 0 and 1");
  if (options.n_components ? options.variance_share || options.choose_components
                           : options.variance_share && options.choose_components) {
    throw OptionError("n_components, variance_share and choose_components each set their number; give one");
  }
  validate_strength(options);
  check_option(definition_of(options.filter).is_linear(), "filter", filter_name(options.filter),
               "it depends on a target, and PCA has none");
  check_option(!std::holds_alternative<Lepski>(options.regularization), "regularization", "lepski",
               "it depends on a target, and PCA has none");
  if (!options.steps) return;
  validate_steps(options.filter, *options.steps);
  check_option(options.regularization.index() == 0, "steps", *options.steps,
               "regularization is given too; they are two ways of giving lambda");
}

template <class Options>
void validate_regression_filter(const Options& options) {
  validate_strength(options);
  const FilterDefinition& filter = definition_of(options.filter);
  std::vector<const char*> ways;
  if (options.regularization.index() != 0) ways.push_back("regularization");
  if (options.alpha) ways.push_back("alpha");
  if (options.steps) ways.push_back("steps");
  if (options.n_components) ways.push_back("n_components");
  if (ways.size() > 1) {
    throw OptionError(fmt::format("{} and {} are two ways of giving lambda; give one", ways[0], ways[1]));
  }
  if (options.steps) validate_steps(options.filter, *options.steps);
  check_option(!options.n_components || filter.is_projector, "n_components", options.n_components.value_or(0),
               "in regression it is for filter = cutoff");
  check_option(filter.is_linear() || !std::holds_alternative<Lepski>(options.regularization),
               "regularization", "lepski",
               fmt::format("it needs a linear filter, and {} depends on y", filter.name));
}

template <class Options>
void validate_fit(const Options& options) {
  check_fields(option_table(options));
  static_cast<void>(resolve_stages(kTaskOf<Options>, robustness_part(options), {}));
  validate_features(options);
}

template <class Options>
void validate_graph(const Options& options) {
  check_fields(option_table(options));
  const Robustness asked{options.method, options.contamination};
  check_option(asked.has_plain_method(), "method", name_of(options.method),
               "a graph takes auto or empirical");
  static_cast<void>(resolve_stages(Task::pca, asked, {}));
  check_option(options.scale != Scale::learned, "scale", "learned",
               "it needs a target, so it is for regression");
}

}  // namespace

void validate(const FeatureOptions& options) {
  check_fields(option_table(options));
  validate_features(options);
}

void validate(const GramOptions& options) {
  validate_fit(options);
  validate(ShrinkageOptions{options.shrinkage, options.nonlinear_shrinkage});
}

void validate(const ShrinkageOptions& options) {
  check_fields(option_table(options));
  if (options.shrinkage && options.nonlinear_shrinkage) {
    throw OptionError("shrinkage and nonlinear_shrinkage are two ways of shrinking; give one");
  }
}

void validate(const PcaOptions& options) {
  validate_fit(options);
  validate_pca_filter(options);
}

void validate(const RegressionOptions& options) {
  validate_fit(options);
  validate_learning(options);
  validate_regression_filter(options);
  validate_loss(options);
  check_option(!options.time || !options.time_column, "time", "values and a column", "give one or the other");
  check_option(
      !(options.groups || options.time || options.time_column) || options.fold_order == FoldOrder::random,
      "fold_order", "consecutive", "groups and time say which rows go out together; leave it unset");
}

void validate(const ClassifierOptions& options) {
  const RegressionOptions& scores = options.scores;
  constexpr std::string_view kReason = "it is for regression, not for classes";
  refuse_squared_stages(scores, kReason);
  check_option(scores.row_policy.index() == 0, "row_policy", "given", kReason);
  check_option(scores.n_blocks == 1, "n_blocks", scores.n_blocks, kReason);
  check_option(scores.loss == Loss::squared, "loss", name_of(scores.loss), kReason);
  check_option(!scores.exposure, "exposure", "given", kReason);
  check_option(!scores.intervals, "intervals", true, kReason);
  validate(scores);
  if (!options.class_weight) return;
  check_option(!options.balanced, "class_weight", "balanced", "weights are given too; give one or the other");
  for (const double weight : *options.class_weight) check_not_negative("class_weight", weight);
  check_option(options.class_weight->sum() > 0, "class_weight", 0, "at least one must be positive");
}

void validate(const OutlierOptions& options) { check_fields(option_table(options)); }

void validate(const CellOptions& options) { check_fields(option_table(options)); }

void validate(const EmbeddingOptions& options) { validate_graph(options); }

void validate(const ClusteringOptions& options) { validate_graph(options); }

void validate(const OperatorOptions& options) { check_fields(option_table(options)); }

void validate(const ComponentOptions& options) {
  check_fields(option_table(options));
  validate_pca_filter(options);
}

void validate(const FilterOptions& options) {
  check_fields(option_table(options));
  validate_regression_filter(options);
}

}  // namespace gramian::detail
