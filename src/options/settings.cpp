#include "gramian/settings.hpp"

#include "kernel/traits.hpp"
#include "options/table.hpp"
#include "plan/kernel_plan.hpp"
#include "solve/filter_definition.hpp"

namespace gramian {
namespace {

using namespace detail;

template <class Options>
const char* task_name() {
  if constexpr (std::is_same_v<Options, OperatorOptions>) return "a Gram operator";
  if constexpr (std::is_same_v<Options, ShrinkageOptions>) return "an operator's covariance";
  if constexpr (std::is_same_v<Options, ComponentOptions>) return "an operator's PCA";
  if constexpr (std::is_same_v<Options, FilterOptions>) return "an operator's regression";
  constexpr std::array kNames{"a projection",         "a Gram matrix",       "PCA",
                              "regression",           "an outlier detector", "the cell stage",
                              "a spectral embedding", "spectral clustering"};
  return kNames.at(static_cast<std::size_t>(kTaskOf<Options>));
}

// The defaults that follow from other options, and the stages that no text can name.
template <class Options>
Options starting_point(SettingsReader& in, const OwnStages& own) {
  Options options;
  if constexpr (requires { options.projection; }) {
    options.projection.function = own.projection;
    if (own.projection || std::get_if<RowMatrix>(in.find("projection")) != nullptr) options.kernel = Linear{};
  }
  if constexpr (requires { options.estimator; }) options.estimator = own.estimator;
  if constexpr (requires { options.row_policy; }) {
    if (own.row_policy) options.row_policy = own.row_policy;
  }
  const std::string absent = fmt::format("{} has no such option", task_name<Options>());
  check_option(
      !own.projection || requires { options.projection; }, "projection", "a function", absent);
  check_option(
      !own.estimator || requires { options.estimator; }, "estimator", "a function", absent);
  check_option(
      !own.row_policy || requires { options.row_policy; }, "row_policy", "a function", absent);
  if constexpr (requires { options.alpha; }) {
    if (in.number<Index>("n_components")) options.filter = Cutoff{};
  }
  return options;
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
  const auto kernel = can_learn ? in.word("kernel") : std::nullopt;
  const bool is_left_to_fit = kernel == "auto" || kernel == "learned";
  for (const Option& option : option_table(options)) {
    if ((is_left_to_fit && option.name == "kernel") || read_other_form(in, option.name, options)) continue;
    if (option.field.read) option.field.read(in, option.name);
  }
  if constexpr (requires { options.loss; }) {
    if (options.loss != Loss::quantile && in.list("quantile")) {
      in.refuse("quantile", "it is for loss = quantile");
    }
    if (options.loss != Loss::tweedie && in.number("power")) in.refuse("power", "it is for loss = tweedie");
  }
  if constexpr (can_learn) {
    if (is_left_to_fit) read_field(in, "", options.kernel);  // its parameters alone
    check_option(kernel != "learned" || !in.number("gamma"), "kernel", "learned", "it has no gamma to give");
    options.learn_kernel = options.learn_kernel || kernel == "learned";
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
GRAMIAN_OFFER(CellOptions);
GRAMIAN_OFFER(EmbeddingOptions);
GRAMIAN_OFFER(ClusteringOptions);
GRAMIAN_OFFER(OperatorOptions);
GRAMIAN_OFFER(ShrinkageOptions);
GRAMIAN_OFFER(ComponentOptions);
GRAMIAN_OFFER(FilterOptions);
#undef GRAMIAN_OFFER

Kernel kernel_from(const Settings& settings) { return read_alone<Kernel>(settings, {"kernel"}); }
Filter filter_from(const Settings& settings) { return read_alone<Filter>(settings, {"filter"}); }
Resources resources_from(const Settings& settings) {
  return read_alone<Resources>(settings, {"memory", "n_jobs"});
}

template <class Options>
std::vector<std::string> idle_settings(const Settings& settings, const Options& options) {
  std::vector<std::string> idle;
  const auto matters_if = [&](const std::string& name, bool has_effect) {
    if (!has_effect && settings.contains(name)) idle.push_back(name);
  };
  for (const auto& entry : parameters_in(kernel_registry())) {
    matters_if(entry.first, has_parameter(options.kernel, entry.first));
  }
  const Projection& projection = options.projection;
  const bool is_basis = projection.kind == ProjectionKind::basis;
  // Whether the library chooses a subspace of a kernel's feature space.
  const bool approximates = !options.kernel.template is<Linear>() &&
                            projection.kind != ProjectionKind::exact && !projection.landmarks &&
                            !projection.landmark_rows;
  matters_if("basis", is_basis);
  matters_if("sampler", approximates && projection.kind != ProjectionKind::fourier);
  matters_if("tol", is_basis ? approximates || !projection.rank : approximates && !projection.rank);
  if constexpr (requires { options.method; }) {
    const Stages stages = resolve_stages(kTaskOf<Options>, robustness_part(options), {});
    for (const char* name : {"epsilon", "updates"}) matters_if(name, stages.reads(name));
  }
  if constexpr (requires { options.filter; }) {
    for (const auto& entry : parameters_in(filter_registry())) {
      matters_if(entry.first,
                 find_parameter(definition_of(options.filter).parameters, entry.first) != nullptr);
    }
  }
  if constexpr (requires { options.folds; }) {
    const bool holds_out =
        !given_strength(filter_part(options), 1) && !std::holds_alternative<Lepski>(options.regularization);
    for (const char* name : {"folds", "fold_order"}) matters_if(name, holds_out);
  }
  return idle;
}

template std::vector<std::string> idle_settings(const Settings&, const FeatureOptions&);
template std::vector<std::string> idle_settings(const Settings&, const GramOptions&);
template std::vector<std::string> idle_settings(const Settings&, const PcaOptions&);
template std::vector<std::string> idle_settings(const Settings&, const RegressionOptions&);

}  // namespace gramian
