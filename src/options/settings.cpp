#include "gramian/settings.hpp"

#include "options/table.hpp"
#include "plan/kernel_plan.hpp"

namespace gramian {
namespace {

using namespace detail;

template <class Options>
const char* task_name() {
  if constexpr (std::is_same_v<Options, OperatorOptions>) return "a Gram operator";
  if constexpr (std::is_same_v<Options, ShrinkageOptions>) return "an operator's covariance";
  if constexpr (std::is_same_v<Options, ComponentOptions>) return "an operator's PCA";
  if constexpr (std::is_same_v<Options, FilterOptions>) return "an operator's regression";
  constexpr std::array kNames{"a projection", "a Gram matrix", "PCA", "regression", "an outlier detector"};
  return kNames.at(static_cast<std::size_t>(kTaskOf<Options>));
}

// The defaults that follow from other options, and the stages that no text can name.
template <class Options>
Options starting_point(SettingsReader& in, const OwnStages& own) {
  Options options;
  if constexpr (requires { options.projection; }) {
    options.projection.function = own.projection;
    if (own.projection || std::get_if<RowMatrix>(in.find("projection")) != nullptr) options.kernel = Linear{};
  } else {
    check_option(!own.projection, "projection", "a function",
                 fmt::format("{} has no such option", task_name<Options>()));
  }
  if constexpr (requires { options.estimator; }) {
    options.estimator = own.estimator;
    if (own.row_policy) options.row_policy = own.row_policy;
  } else {
    check_option(!own.estimator && !own.row_policy, own.estimator ? "estimator" : "row_policy", "a function",
                 fmt::format("{} has no such option", task_name<Options>()));
  }
  if constexpr (requires { options.alpha; }) {
    if (in.integer("n_components")) options.filter = Cutoff{};
  }
  if constexpr (std::is_same_v<Options, PcaOptions>) {
    if (in.integer("n_blocks").value_or(1) != 1) {
      in.refuse("n_blocks", "divide-and-average is for regression, not PCA");
    }
  }
  return options;
}

// "auto" or "learned", if the kernel's setting is one of those.
std::optional<std::string> open_kernel(SettingsReader& in) {
  const auto word = std::get_if<std::string>(in.find("kernel")) != nullptr ? in.word("kernel") : std::nullopt;
  return word == "auto" || word == "learned" ? word : std::nullopt;
}

// Reads a form of a setting that has a field of its own, and returns whether it had that form.
template <class Options>
bool read_other_form(SettingsReader& in, std::string_view name, Options& options) {
  if constexpr (requires { options.nonlinear_shrinkage; }) {
    if (name == "shrinkage") return options.nonlinear_shrinkage = in.word(name) == "nonlinear";
  }
  if constexpr (requires { options.variance_share; }) {
    if (name != "n_components") return false;
    if (const auto number = in.number(name); number > 0 && number < 1) options.variance_share = number;
    options.choose_components = in.word(name) == "auto";
    return options.variance_share.has_value();
  }
  return false;
}

template <class Options>
std::vector<std::string> idle_names(const Settings& settings, const Options& options) {
  Choices choices{&options.kernel, &options.projection};
  std::optional<Stages> stages;
  if constexpr (requires { options.method; }) {
    choices.stages = &stages.emplace(resolve_stages(kTaskOf<Options>, robustness_part(options), {}));
  }
  if constexpr (requires { options.filter; }) choices.filter = &options.filter;
  if constexpr (requires { options.folds; }) {
    choices.holds_out =
        !given_strength(filter_part(options), 1) && !std::holds_alternative<Lepski>(options.regularization);
  }
  std::vector<std::string> names;
  for (const Option& option : option_table(options)) {
    if (option.has_effect == nullptr || !settings.contains(option.name)) continue;
    if (!option.has_effect(option.name, choices)) names.push_back(option.name);
  }
  return names;
}

template <class Value>
Value read_alone(const Settings& settings, std::initializer_list<std::string_view> names) {
  SettingsReader in(settings);
  Value value{};
  for (const std::string_view name : names) read_field(in, name, value);
  return value;
}

}  // namespace

template <class Options>
Options options_from(const Settings& settings, const OwnStages& own) {
  SettingsReader in(settings);
  auto options = starting_point<Options>(in, own);
  constexpr bool can_learn = requires { options.learn_kernel; };
  const auto kernel = can_learn ? open_kernel(in) : std::nullopt;
  for (const Option& option : option_table(options)) {
    if ((kernel && option.name == "kernel") || read_other_form(in, option.name, options)) continue;
    if (option.field.read) option.field.read(in, option.name);
  }
  if constexpr (requires { options.loss; }) {
    if (options.loss != Loss::quantile && in.list("quantile")) {
      in.refuse("quantile", "it is for loss = quantile");
    }
    if (options.loss != Loss::tweedie && in.number("power")) in.refuse("power", "it is for loss = tweedie");
  }
  if constexpr (can_learn) {
    const bool is_unasked = kernel == "auto" || in.find("kernel") == nullptr;
    if (kernel) read_field(in, "", options.kernel);  // its parameters alone
    options.learn_kernel = kernel == "learned" || (is_unasked && !in.number("gamma") &&
                                                   options.scale.value_or(Scale::learned) == Scale::learned &&
                                                   suits_learned_kernel(options));
  }
  in.refuse_unread(task_name<Options>());
  check_fields(option_table(options));
  return options;
}

template <class Options>
std::vector<OptionHelp> describe_options() {
  Options defaults;
  std::vector<OptionHelp> help;
  for (const Option& option : option_table(defaults)) {
    const bool is_described = option.name == "kernel" && std::is_same_v<Options, RegressionOptions>;
    help.push_back({option.name, option.value, option.help, is_described ? "" : option.field.shown});
  }
  return help;
}

// The options of its scores' regression, as far as they have a meaning for classes.
template <>
std::vector<OptionHelp> describe_options<ClassifierOptions>() {
  constexpr std::array kIdle{"loss",    "power",   "quantile", "method",    "row_policy",   "estimator",
                             "epsilon", "updates", "n_blocks", "intervals", "fit_intercept"};
  std::vector<OptionHelp> help = describe_options<RegressionOptions>();
  std::erase_if(help, [&](const OptionHelp& option) { return std::ranges::count(kIdle, option.name) > 0; });
  std::ranges::find(help, "contamination", &OptionHelp::name)->text =
      "The share of labels that may be wrong, up to 0.25";
  return help;
}

#define GRAMIAN_OFFER(Options)                                               \
  template Options options_from<Options>(const Settings&, const OwnStages&); \
  template std::vector<OptionHelp> describe_options<Options>()
GRAMIAN_OFFER(FeatureOptions);
GRAMIAN_OFFER(GramOptions);
GRAMIAN_OFFER(PcaOptions);
GRAMIAN_OFFER(RegressionOptions);
GRAMIAN_OFFER(OutlierOptions);
GRAMIAN_OFFER(OperatorOptions);
GRAMIAN_OFFER(ShrinkageOptions);
GRAMIAN_OFFER(ComponentOptions);
GRAMIAN_OFFER(FilterOptions);
#undef GRAMIAN_OFFER

FeatureOptions feature_options(const Settings& settings) { return options_from<FeatureOptions>(settings); }
GramOptions gram_options(const Settings& settings) { return options_from<GramOptions>(settings); }
PcaOptions pca_options(const Settings& settings) { return options_from<PcaOptions>(settings); }
RegressionOptions regression_options(const Settings& settings) {
  return options_from<RegressionOptions>(settings);
}

Kernel kernel_from(const Settings& settings) { return read_alone<Kernel>(settings, {"kernel"}); }
Filter filter_from(const Settings& settings) { return read_alone<Filter>(settings, {"filter"}); }
Resources resources_from(const Settings& settings) {
  return read_alone<Resources>(settings, {"memory", "n_jobs"});
}

std::vector<std::string> idle_settings(const Settings& settings, const FeatureOptions& options) {
  return idle_names(settings, options);
}
std::vector<std::string> idle_settings(const Settings& settings, const GramOptions& options) {
  return idle_names(settings, options);
}
std::vector<std::string> idle_settings(const Settings& settings, const PcaOptions& options) {
  return idle_names(settings, options);
}
std::vector<std::string> idle_settings(const Settings& settings, const RegressionOptions& options) {
  return idle_names(settings, options);
}

}  // namespace gramian
