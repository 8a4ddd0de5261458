// The commands that learn from a sample.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "cli/commands.hpp"
#include "cli/results.hpp"
#include "cli/stored_options.hpp"
#include "cli/training_rows.hpp"
#include "gramian/error.hpp"
#include "gramian/theory/bounds.hpp"
#include "models/states.hpp"
#include "options/reader.hpp"
#include "table/cells.hpp"

namespace gramian::cli {
namespace {

template <class Options>
struct Task {
  TrainingRows sample;
  Options options;
};

template <class Options>
Task<Options> read_task(Session& session, Settings settings) {
  // A mistyped option should not wait for a long read.
  Settings without_files = settings;
  without_files.erase("landmarks");
  without_files.erase("grid");
  [[maybe_unused]] const Options early = options_from<Options>(without_files);

  bool has_codes = std::is_same_v<Options, OutlierOptions>;
  detail::Response response;
  if constexpr (requires { early.learn_kernel; }) {
    response = detail::response_of(early);
    has_codes = takes_codes(early);
  }
  TrainingRows sample = read_training_rows(session, has_codes, response);
  read_setting_files(settings, session, sample.schema);
  Options options = options_from<Options>(settings);
  if constexpr (requires { options.kernel; }) {
    for (const std::string& name : idle_settings(settings, options)) {
      session.warn(fmt::format("{} has no effect with the other options", option_name(name)));
    }
  }
  options.sample_weight = std::exchange(sample.weights, std::nullopt);
  options.resources = session.fit_resources();
  if constexpr (requires { options.categorical; }) {
    options.categorical = sample.schema.categorical();
  }
  if constexpr (requires { options.exposure; }) {
    options.exposure = std::exchange(sample.exposure, std::nullopt);
    options.dates = sample.schema.dates();
    if (sample.time_column) options.time_column = sample.schema.position_of(*sample.time_column);
  }
  if constexpr (requires { options.groups; }) {
    options.groups = std::exchange(sample.dependence.groups, std::nullopt);
    options.time = std::exchange(sample.dependence.time, std::nullopt);
  }
  return {std::move(sample), std::move(options)};
}

void write_row_weights(Session& session, const TrainingRows& sample, Matrix weights) {
  if (!session.arguments().row_weights) return;
  // One column for each target: its quantiles share theirs.
  const Index targets = std::max<Index>(1, sample.targets.cols());
  if (weights.rows() == 0) weights = Matrix::Ones(sample.x.rows(), targets);
  weights.conservativeResize(Eigen::NoChange, std::min(weights.cols(), targets));
  const std::vector<std::string> names =
      weights.cols() > 1 ? prefixed("weight_", sample.schema.targets) : std::vector<std::string>{"weight"};
  CsvWriter table = session.open_csv(*session.arguments().row_weights, joined(sample.label_names, names));
  table.write(weights, sample.labels);
  table.close();
}

void write_row_results(Session& session, const TrainingRows& sample, const RowResults& results) {
  const AnyRows& x = sample.x;
  CsvWriter table = session.open_csv(session.arguments().output, joined(sample.label_names, results.names));
  const Index block = results.block_rows(x.is_sparse() ? 0 : x.cols());
  std::size_t next_label = 0;
  for (Index row = 0; next_label < sample.labels.kept.size(); row += block) {
    next_label =
        table.write(results({x.middleRows(row, std::min(block, x.rows() - row))}), sample.labels, next_label);
    if (session.arguments().output != "-") {
      session.progress().show(
          "writing scores", static_cast<double>(next_label) / static_cast<double>(sample.labels.kept.size()));
    }
  }
  table.close();
}

void conclude_fit(Session& session, const TrainingRows& sample, Report report) {
  describe_columns(sample.schema, report);
  session.conclude(std::move(report));
}

template <class Model>
void write_model_and_conclude(Session& session, const TrainingRows& sample, const Model& model) {
  const Arguments& arguments = session.arguments();
  if constexpr (requires { model.weights(); }) write_row_weights(session, sample, model.weights());
  if (arguments.model && session.job().is_leader()) {
    const StoredModel stored{session.job().size() > 1 ? detail::without_row_weights(model) : model,
                             sample.schema, stored_options(arguments)};
    session.outputs().open(*arguments.model).write(model_to_bytes(stored));
  }
  conclude_fit(session, sample, model.report());
}

// The fit has placed its rows already.
template <class Model>
void write_placed_rows(Session& session, const TrainingRows& sample, const Model& model) {
  RowResults results = results_of({model, sample.schema}, session);
  results.parts.front() = [&, next = Index{0}](const RowBlock& rows) mutable -> Matrix {
    return model.state().outputs.middleRows(std::exchange(next, next + rows.x.rows()), rows.x.rows());
  };
  write_row_results(session, sample, results);
  write_model_and_conclude(session, sample, model);
}

// "balanced", or LABEL=WEIGHT for some classes, separated by commas.
void read_class_weights(const std::string& text, const Labels& labels, ClassifierOptions& options) {
  options.balanced = text == "balanced";
  if (options.balanced) return;
  Vector& weights = options.class_weight.emplace(Vector::Ones(std::ssize(labels.classes)));
  for (const std::string& item : detail::split_trimmed(text, ',')) {
    const std::size_t mark = item.rfind('=');
    const auto label = std::ranges::find(labels.classes, item.substr(0, mark));
    const auto weight = mark == std::string::npos ? std::nullopt : parse_number(item.substr(mark + 1));
    if (!weight) {
      throw OptionError(
          fmt::format("--class-weight {}: must be balanced, or such as fraud=20,other=1", text));
    }
    if (label == labels.classes.end()) {
      throw OptionError(fmt::format("--class-weight {}: the labels are {}", item, listed(labels.classes)));
    }
    weights(label - labels.classes.begin()) = *weight;
  }
}

}  // namespace

void run_gram(Session& session) {
  if (session.arguments().loadings && !session.settings().contains("n_factors")) {
    throw OptionError("--loadings needs --n-factors");
  }
  const auto [sample, options] = read_task<GramOptions>(session, session.settings());
  const GramEstimate estimate = estimate_gram(sample.x, options);
  const detail::FeatureMap& map = estimate.state().map;
  const std::vector<std::string> columns = map.keeps_columns() && !map.is_mixed()
                                               ? feature_headers(sample.schema, map.n_columns())
                                               : numbered_names("z", estimate.matrix().cols());
  write_table(session, session.arguments().output, columns, estimate.matrix());
  if (session.arguments().loadings) {
    const Matrix& loadings = estimate.loadings();
    Matrix values(loadings.rows(), loadings.cols() + 1);
    values << loadings, estimate.specific_variance();
    write_table(session, *session.arguments().loadings,
                joined({"column"}, joined(numbered_names("factor", loadings.cols()), {"specific_variance"})),
                values, as_prefixes(columns));
  }
  write_model_and_conclude(session, sample, estimate);
}

void run_pca(Session& session) {
  const auto [sample, options] = read_task<PcaOptions>(session, session.settings());
  const Arguments& arguments = session.arguments();
  if (arguments.loadings && !options.kernel.is<Linear>()) {
    throw OptionError("--loadings needs --kernel linear");
  }
  const KernelPca pca = fit_kernel_pca(sample.x, options);
  write_row_results(session, sample, results_of({pca, sample.schema}, session));
  if (arguments.loadings) {
    Matrix values(pca.n_columns(), pca.n_components() + 1);
    values << pca.loadings(), pca.column_scale();
    write_table(session, *arguments.loadings,
                joined({"column"}, joined(numbered_names("pc", pca.n_components()), {"scale"})), values,
                as_prefixes(feature_headers(sample.schema, pca.n_columns())));
  }
  write_model_and_conclude(session, sample, pca);
}

void run_embed(Session& session) {
  const auto [sample, options] = read_task<EmbeddingOptions>(session, session.settings());
  write_placed_rows(session, sample, fit_spectral_embedding(sample.x, options));
}

void run_cluster(Session& session) {
  const auto [sample, options] = read_task<ClusteringOptions>(session, session.settings());
  write_placed_rows(session, sample, fit_spectral_clustering(sample.x, options));
}

void run_outliers(Session& session) {
  const auto [sample, options] = read_task<OutlierOptions>(session, session.settings());
  const OutlierDetector detector = fit_outlier_detector(sample.x, options);
  write_row_results(session, sample, results_of({detector, sample.schema}, session));
  write_model_and_conclude(session, sample, detector);
}

void run_fit(Session& session) {
  const auto [sample, options] = read_task<RegressionOptions>(session, session.settings());
  write_model_and_conclude(session, sample, fit_regression(sample.x, sample.targets, options));
}

void run_classify(Session& session) {
  const auto [sample, scores] = read_task<RegressionOptions>(session, session.settings());
  ClassifierOptions options{scores};
  if (const auto& text = session.arguments().class_weight) read_class_weights(*text, sample.classes, options);
  write_model_and_conclude(session, sample, fit_classifier(sample.x, sample.classes, options));
}

void run_bounds(Session& session) {
  if (session.job().size() > 1) throw OptionError("bounds runs in one process: start it without mpirun");
  Settings settings = session.settings();
  settings.try_emplace("kernel", std::string("linear"));
  theory::BoundsOptions bounds_options;
  bounds_options.kurtosis = detail::SettingsReader(settings).number("kurtosis");
  bounds_options.s4 = detail::SettingsReader(settings).number("s4");
  for (const char* name : {"kurtosis", "s4"}) settings.erase(name);
  // These three are read as PCA's are.
  Settings shared;
  for (const char* name : {"n_components", "center", "epsilon"}) shared.insert(settings.extract(name));
  shared.try_emplace("center", false);
  const PcaOptions parsed = options_from<PcaOptions>(shared);
  if (parsed.variance_share || parsed.choose_components) {
    throw OptionError("bounds takes a whole number for --n-components");
  }
  bounds_options.n_components = parsed.n_components;
  bounds_options.center = parsed.center;
  bounds_options.epsilon = parsed.epsilon;

  const auto [sample, features] = read_task<FeatureOptions>(session, settings);
  bounds_options.features = features;
  bounds_options.features.missing = Missing::error;
  if (detail::is_wide_sparse(sample.x)) {
    throw DataError(
        fmt::format("bounds takes sparse rows of at most {} columns", detail::kMostSpelledOutColumns));
  }
  const bool is_double = !sample.x.is_sparse() && !sample.x.is_single();
  const AnyRows rows = is_double ? sample.x : detail::to_dense(sample.x);
  const theory::EnergyBounds bounds = theory::energy_bounds(rows.doubles(), bounds_options);
  Matrix intervals(bounds.estimate.size(), 3);
  intervals << bounds.estimate, bounds.lower, bounds.upper;
  write_table(session, session.arguments().output, {"estimate", "lower", "upper"}, intervals);
  conclude_fit(session, sample, bounds.report);
}

}  // namespace gramian::cli
