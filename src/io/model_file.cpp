#include "gramian/model_file.hpp"

#include <array>
#include <set>

#include "core/context.hpp"
#include "io/arrays.hpp"
#include "io/detector_file.hpp"
#include "io/files.hpp"
#include "io/map_file.hpp"
#include "io/metadata.hpp"
#include "models/states.hpp"

namespace gramian {
namespace detail {
namespace {

// In the order of StoredModel::model.
constexpr std::array<std::string_view, 9> kModelKinds{
    "pca", "regression", "features", "gram", "outliers", "classifier", "cells", "embedding", "clustering"};
constexpr const char* kInnerPart = "inner.";
constexpr const char* kBetweenPart = "between.";
constexpr const char* kScalePart = "interval.scale.";
constexpr std::size_t kMaxReportEntries = 10'000;

// Each model's arrays beside its map, which has been checked by then.

void transfer_arrays(auto& /*file*/, MaybeConst<KernelFeatures::State> auto& /*state*/) {}

void transfer_arrays(auto& /*file*/, MaybeConst<CellRepair::State> auto& state) {
  expect(state.map.keeps_columns() && !state.map.is_mixed(), "its outputs are not the columns");
}

template <MaybeConst<GraphNodes> Nodes>
void transfer_nodes(auto& file, Nodes& nodes, const FeatureMap& map) {
  expect(map.keeps_columns(), "a graph's features are not the columns");
  transfer_finite(file, "graph.points", nodes.points, kAnyExtent, map.n_columns());
  const Index m = nodes.points.rows();
  transfer_finite(file, "graph.weights", nodes.weights, m);
  transfer_finite(file, "graph.core_radii", nodes.core_radii, m);
  transfer_finite(file, "graph.variances", nodes.variances, map.n_columns());
  file.array("graph.junk_limit", nodes.junk_limit);
  expect(m > 0 && nodes.weights.minCoeff() > 0, "the graph has no nodes, or one without weight");
  expect(nodes.junk_limit > 0 && nodes.variances.minCoeff() >= 0, "the graph has no limit for junk");
  if constexpr (std::is_const_v<Nodes>) {
    file.keep("graph.neighbours", static_cast<double>(nodes.neighbours));
  } else {
    const auto count = file.template read<double>("graph.neighbours");
    expect(count >= 1 && count < 1e16, "its number of neighbours is not a count");
    nodes.neighbours = static_cast<Index>(count);
    nodes.build_index();
  }
}

void transfer_arrays(auto& file, MaybeConst<SpectralEmbedding::State> auto& state) {
  transfer_nodes(file, state.nodes, state.map);
  transfer_finite(file, "eigenvalues", state.eigenvalues, kAnyExtent);
  transfer_finite(file, "functions", state.functions, state.nodes.points.rows(), state.eigenvalues.size());
  transfer_finite(file, "outputs", state.outputs, kAnyExtent, state.eigenvalues.size());
}

void transfer_arrays(auto& file, MaybeConst<SpectralClustering::State> auto& state) {
  transfer_nodes(file, state.nodes, state.map);
  const auto m = static_cast<double>(state.nodes.points.rows());
  transfer_finite(file, "eigenvalues", state.eigenvalues, kAnyExtent);
  transfer_finite(file, "node_labels", state.node_labels, state.nodes.points.rows());
  transfer_finite(file, "outputs", state.outputs, kAnyExtent);
  expect((state.node_labels.array() >= 0 && state.node_labels.array() < m).all() &&
             (state.outputs.array().abs() <= m).all(),
         "a label is out of range");
}

void transfer_arrays(auto& file, MaybeConst<GramEstimate::State> auto& state) {
  const Index k = state.map.rank();
  file.array("weights", state.weights);
  transfer_finite(file, "matrix", state.matrix, k, k);
  transfer_finite(file, "location", state.location, k);
  transfer_finite(file, "whitening", state.whitening, k, k);
  if (!is_stored(file, "specific_variance", state.factors.specific_variance)) return;
  transfer_finite(file, "loadings", state.factors.loadings, k, kAnyExtent);
  transfer_finite(file, "specific_variance", state.factors.specific_variance, k);
}

template <MaybeConst<KernelPca::State> State>
void transfer_arrays(auto& file, State& state) {
  const Index r = state.map.rank() - 1;
  file.array("weights", state.weights);
  transfer_finite(file, "offsets", state.offsets, r + 1);
  transfer_finite(file, "variance", state.variance, r);
  transfer_shaped(file, "empirical_variance", state.empirical_variance, r);
  transfer_finite(file, "filter_weights", state.filter_weights, r);
  file.array("total_weight", state.total_weight);
  expect(std::isfinite(state.total_weight) && state.total_weight > 0, "\"total_weight\" is not positive");
  file.array("preimage_rows", state.preimage_rows);
  if (state.preimage_rows.rows() > 0) {
    expect_finite("preimage_rows", state.preimage_rows, kAnyExtent, state.map.n_columns());
  }
  if (is_stored(file, "later_variance", state.later_variance)) {
    file.array("later_variance", state.later_variance);
  }
  if constexpr (!std::is_const_v<State>) {
    if (file.has_array("far.unit")) state.far_field.emplace();
  }
  if (auto& field = state.far_field) {
    transfer_finite(file, "far.centre", field->centre, state.map.input_size());
    transfer_finite(file, "far.scale", field->scale, state.map.input_size());
    file.array("far.unit", field->unit);
    expect(field->unit > 0 && (field->scale.array() > 0).all(), "the far field has no unit");
  }
  if (!is_stored(file, "limits", state.limits)) return;
  transfer_finite(file, "limits", state.limits, 2);
  transfer_relations(file, state.relations, state.map.input_size());
  file.array("total_variance", state.total_variance);
  expect(std::isfinite(state.total_variance), "\"total_variance\" is not finite");
}

void transfer_arrays(auto& file, MaybeConst<OutlierDetector::State> auto& state) {
  expect(state.map.keeps_columns(), "a detector's features are not the columns");
  transfer_detector(file, state.detector, state.map.n_columns());
  transfer_relations(file, state.relations, state.map.n_columns());
  file.array("detector.limit", state.limit);
  expect(std::isfinite(state.limit), "the detector has no limit");
}

// Of a regression with d columns and t targets.
void transfer_errors(auto& file, MaybeConst<ErrorModel> auto& errors, Index d, Index t) {
  const Index width = errors.scale.n_columns();
  expect(errors.scale.n_targets() == t && width >= t && width <= d + t,
         "the errors' scale does not suit the model");
  transfer_finite(file, "interval.offsets", errors.offsets, t);
  transfer_finite(file, "interval.scores", errors.scores, kAnyExtent, t);
  transfer_finite(file, "interval.counts", errors.counts, errors.scores.rows(), t);
  transfer_shaped(file, "interval.least", errors.least, t);
  expect(errors.scores.rows() > 0, "its intervals have no scores");
  expect((errors.least.array() <= 0).all(), "\"interval.least\" is above 0");
  if (!is_stored(file, "interval.zero_decay", errors.zero_decay)) return;
  transfer_finite(file, "interval.zero_decay", errors.zero_decay, t);
  transfer_finite(file, "interval.zero_chances", errors.zero_chances, errors.scores.rows(), t);
}

template <MaybeConst<Regressor::State> State>
void transfer_uncertainty(auto& file, State& state) {
  auto& known = state.uncertainty;
  if (!is_stored(file, "uncertainty.errors", known.squared_errors)) return;
  const Index outputs = state.map.rank();
  transfer_shaped(file, "uncertainty.errors", known.squared_errors, outputs);
  transfer_shaped(file, "uncertainty.variances", known.variances, outputs);
  transfer_flag(file, "uncertainty.held_out", known.are_held_out);
  if (is_stored(file, "uncertainty.usual", known.usual_q)) {
    transfer_finite(file, "uncertainty.usual", known.usual_q, outputs);
  }
  if (is_stored(file, "uncertainty.floors", known.floors)) {
    transfer_finite(file, "uncertainty.floors", known.floors, outputs);
  }
  auto& [points, counts, regularization] = known.design;
  if (!is_stored(file, "design.counts", counts)) return;
  transfer_finite(file, "design.regularization", regularization, outputs);
  const bool has_landmarks = state.map.raw == FeatureMap::Raw::landmarks;
  if (!has_landmarks) transfer_finite(file, "design.points", points, kAnyExtent, state.map.input_size());
  transfer_finite(file, "design.counts", counts, has_landmarks ? state.map.raw_size() : points.rows());
  expect(counts.size() > 0 && counts.minCoeff() > 0 && !state.map.kernel.template is<Precomputed>(),
         "its design has no weight");
}

template <MaybeConst<Effects> Kept>
void transfer_effects(auto& file, Kept& effects, const FeatureMap& map) {
  if constexpr (!std::is_const_v<Kept>) {
    if (file.has_array("effects.later_time")) effects.later_time.emplace();
    if (file.has_array("effects.groups")) effects.groups.emplace();
  }
  if (!effects.later_time && !effects.groups) return;
  transfer_flag(file, "effects.are_inputs", effects.are_inputs);
  expect(effects.added_columns() < map.n_columns() &&
             (!effects.are_inputs || (map.coding && map.kernel.is<Learned>())),
         "its groups and times do not suit the kernel");
  if (effects.later_time) file.array("effects.later_time", *effects.later_time);
  if (!effects.groups) return;
  auto& [ids, numbers] = *effects.groups;
  transfer_finite(file, "effects.groups", ids, kAnyExtent);
  transfer_finite(file, "effects.group_numbers", numbers, ids.size());
  expect(std::ranges::is_sorted(ids) && (numbers.array() >= 0).all(), "its groups are not in order");
  if (!effects.are_inputs) transfer_finite(file, "effects.offsets", effects.offsets, ids.size(), map.rank());
}

// The response and the regressions inside it are in place by then, too.
template <MaybeConst<Regressor::State> State>
void transfer_arrays(auto& file, State& state) {
  const Index d = state.map.n_columns();
  const Index outputs = state.map.rank();
  const Index each = state.response.outputs_per_target();
  expect(outputs > 0 && outputs % each == 0, "it does not have each quantile of each target");
  transfer_finite(file, "intercept", state.intercept, outputs);
  transfer_shaped(file, "regularization", state.regularization, outputs);
  if constexpr (!std::is_const_v<State>) state.paths.resize(outputs);
  expect(std::ssize(state.paths) == outputs, "it does not have one regularization path for each target");
  for (Index j = 0; j < outputs; ++j) {
    auto& path = state.paths[j];
    file.array(fmt::format("path.{}.regularization", j), path.regularization);
    transfer_shaped(file, fmt::format("path.{}.error", j), path.error, path.regularization.size());
  }
  file.array("weights", state.weights);
  if (state.weights.rows() > 0) expect_shape("weights", state.weights, kAnyExtent, outputs);
  if (is_stored(file, "bounds", state.bounds)) transfer_finite(file, "bounds", state.bounds, 2, outputs);
  if (is_stored(file, "alpha", state.alpha)) transfer_shaped(file, "alpha", state.alpha, outputs);
  if (is_stored(file, "held_out_loss", state.held_out_loss)) file.array("held_out_loss", state.held_out_loss);
  transfer_uncertainty(file, state);
  transfer_effects(file, state.effects, state.map);
  if (is_stored(file, "reference_rows", state.reference_rows)) {
    transfer_shaped(file, "reference_rows", state.reference_rows, kAnyExtent,
                    d - state.effects.added_columns());
  }
  expect(!state.between || (state.between->n_columns() == d && state.between->n_outputs() == outputs),
         "the regression between groups does not suit the model");
  if (state.errors) transfer_errors(file, *state.errors, d, outputs / each);
  if (!state.inner) return;
  const Regressor& inner = state.inner->model;
  expect(inner.n_columns() == d && inner.n_outputs() == outputs / each &&
             (inner.has_intervals() || !state.inner->gives_intervals),
         "the inner regression does not suit the model");
  transfer_finite(file, "inner_coefficients", state.inner->coefficients,
                  (inner.has_intervals() ? 2 : 1) * inner.n_outputs(), outputs);
}

void transfer_arrays(auto& file, MaybeConst<Classifier::State> auto& state) {
  const Index count = std::ssize(state.classes);
  expect(count >= 2 && state.scores.n_outputs() == (count == 2 ? 1 : count),
         "the classes do not suit the scores");
  expect(std::ranges::all_of(state.classes, is_utf8), "a class's name is not UTF-8");
  auto& calibration = state.calibration;
  transfer_finite(file, "calibration.curve", calibration.curve, Calibration::kCurveSize);
  transfer_finite(file, "calibration.biases", calibration.biases, count);
  file.array("calibration.mixing", calibration.mixing);
  if (calibration.mixing.size() > 0) expect_finite("calibration.mixing", calibration.mixing, count, count);
}

void check_schema(const StoredModel& stored) {
  const Schema& schema = stored.schema;
  const Index n_columns = std::visit([](const auto& model) { return model.n_columns(); }, stored.model);
  const auto* regressor = std::get_if<Regressor>(&stored.model);
  const Index n_labels = std::holds_alternative<Classifier>(stored.model) ? 1 : 0;
  const Index n_targets = regressor != nullptr ? regressor->n_targets() : n_labels;
  const Index width = schema.width();
  for (const Schema::Column& column : schema.columns) {
    expect(column.shares.empty() || column.shares.size() == column.levels.size(),
           "a column lacks a share for each level");
    expect(!column.left_out || (column.levels.empty() && !column.clock),
           "a column is both used and left out");
    const std::set<std::string_view> levels(column.levels.begin(), column.levels.end());
    expect(levels.size() == column.levels.size(), "a categorical column repeats a level");
    expect(is_utf8(column.name) && std::ranges::all_of(levels, is_utf8),
           "a column's name or level is not UTF-8");
  }
  expect(schema.columns.empty() || width == n_columns,
         fmt::format("the schema describes {} columns, and the model takes {}", width, n_columns));
  expect(schema.targets.empty() || std::ssize(schema.targets) == n_targets,
         fmt::format("the schema names {} targets, and the model has {}", schema.targets.size(), n_targets));
  expect(std::ranges::all_of(schema.targets, is_utf8), "a target's name is not UTF-8");
  expect(!schema.headerless_width || *schema.headerless_width >= std::ssize(schema.columns),
         "the schema has more columns than its table had");
  expect(is_utf8(stored.settings), "the settings are not UTF-8");
}

template <class State>
void write_state(const State& state, TensorWriter& file) {
  write_map(state.map, file);
  file.text("report", state.report.to_json());
  transfer_arrays(file, state);
  if constexpr (requires { state.keeps_all; }) file.text("components", state.keeps_all ? "all" : "some");
}

// With the regressions inside it, each as a part of the file.
void write_regressor(const Regressor::State& state, const std::string& part, TensorWriter& file) {
  file.begin_part(part);
  write_state(state, file);
  const Context context({});
  for (Index target = 0; target < std::ssize(state.solutions); ++target) {
    const SolutionPath& path = state.solutions[target];
    if (path.has_cheap_spectrum) file.keep<Vector>(fmt::format("spectrum.{}", target), path.spectrum());
  }
  if (state.response.loss != Loss::squared || state.response.has_exposure) {
    file.text("response", response_to_json(state.response));
  }
  if (state.inner && state.inner->gives_intervals) file.text("intervals", "inner");
  if (state.between) write_regressor(state.between->state(), part + kBetweenPart, file);
  if (state.errors) write_regressor(state.errors->scale.state(), part + kScalePart, file);
  if (state.inner) write_regressor(state.inner->model.state(), part + kInnerPart, file);
}

void write_fit(const auto& model, TensorWriter& file) { write_state(model.state(), file); }

void write_fit(const Regressor& model, TensorWriter& file) { write_regressor(model.state(), "", file); }

void write_fit(const Classifier& model, TensorWriter& file) {
  transfer_arrays(file, model.state());
  file.keep("calibration.loss", model.held_out_loss());
  file.keep("calibration.error", model.held_out_error());
  file.text("classes", names_to_json(model.classes()));
  write_fit(model.scores(), file);
}

void write_model(const StoredModel& stored, const ByteSink& sink) try {
  check_schema(stored);
  TensorWriter file;
  file.text("model", std::string(kModelKinds.at(stored.model.index())));
  file.text("schema", schema_to_json(stored.schema));
  file.text("settings", stored.settings);
  std::visit([&](const auto& model) { write_fit(model, file); }, stored.model);
  file.write(sink);
} catch (const DataError& error) {
  throw DataError(fmt::format("the model was not saved: {}", error.what()));
}

// Before version 3, only the report held what the next two functions find.
Vector reported(const Report& report, std::string_view name) {
  if (!report.contains(name)) return {};
  const auto* list = std::get_if<std::vector<double>>(&report.at(name));
  if (list == nullptr) return Vector::Constant(1, report.number(name));
  return Eigen::Map<const Vector>(list->data(), std::ssize(*list));
}

bool keeps_all_components(const TensorReader& file, const Report& report) {
  if (file.has_text("components")) return file.text("components") == "all";
  return report.contains("components_kept") &&
         report.at("components_kept") == Report::Value(std::string("all"));
}

template <class State>
void read_state(const TensorReader& file, const UserCode& code, State& state) {
  state.map = read_map(file, code);
  check_json_limits(file.text("report"), kMaxReportEntries);
  state.report = Report::from_json(file.text("report"));
  transfer_arrays(file, state);
  if constexpr (requires { state.keeps_all; }) state.keeps_all = keeps_all_components(file, state.report);
}

template <class Model>
Model read_fit(const TensorReader& file, const UserCode& code) {
  auto state = std::make_shared<typename Model::State>();
  read_state(file, code, *state);
  return Model(std::move(state));
}

// An inner regression has no inner one, and an error model's has no error model either.
enum class Nesting { outer, inner, scale, between };

Regressor read_regressor(const TensorReader& file, const UserCode& code, Nesting depth = Nesting::outer) {
  Regressor::State state;
  if (depth != Nesting::between && file.part(kBetweenPart).has_array("intercept")) {
    state.between = read_regressor(file.part(kBetweenPart), {}, Nesting::between);
  }
  if (depth < Nesting::scale && file.has_array("interval.scores")) {
    state.errors = {read_regressor(file.part(kScalePart), {}, Nesting::scale), {}, {}, {}, {}};
  }
  if (depth == Nesting::outer && file.has_text("response")) {
    state.response = response_from_json(file.text("response"));
  }
  if (depth == Nesting::outer && file.has_array("inner_coefficients")) {
    state.inner = {
        read_regressor(file.part(kInnerPart), code, Nesting::inner), {}, file.has_text("intervals")};
  }
  read_state(file, code, state);
  if (!file.has_array("alpha")) state.alpha = reported(state.report, "alpha");
  if (!file.has_array("held_out_loss") && !file.has_text("classes")) {
    state.held_out_loss = reported(state.report, "held_out_loss");
  }
  for (Index target = 0; target < state.intercept.size(); ++target) {
    const std::string name = fmt::format("spectrum.{}", target);
    state.solutions.push_back(
        path_of_file(file.has_array(name) ? std::optional(file.read<Vector>(name)) : std::nullopt));
  }
  return model_from<Regressor>(std::move(state));
}

Classifier read_classifier(const TensorReader& file, const UserCode& code) {
  Classifier::State state{read_regressor(file, code), names_from_json(file.text("classes")), {}};
  transfer_arrays(file, state);
  const auto figure = [&](const std::string& array, std::string_view entry) {
    return file.has_array(array) ? file.read<double>(array) : reported(state.scores.report(), entry).sum();
  };
  state.held_out_loss = figure("calibration.loss", "held_out_loss");
  state.held_out_error = figure("calibration.error", "held_out_error");
  return model_from<Classifier>(std::move(state));
}

decltype(StoredModel::model) read_any_fit(const TensorReader& file, const UserCode& code) {
  const std::string& kind = file.text("model");
  if (kind == kModelKinds[0]) return read_fit<KernelPca>(file, code);
  if (kind == kModelKinds[1]) return read_regressor(file, code);
  if (kind == kModelKinds[2]) return read_fit<KernelFeatures>(file, code);
  if (kind == kModelKinds[3]) return read_fit<GramEstimate>(file, code);
  if (kind == kModelKinds[4]) return read_fit<OutlierDetector>(file, code);
  if (kind == kModelKinds[5]) return read_classifier(file, code);
  if (kind == kModelKinds[6]) return read_fit<CellRepair>(file, code);
  if (kind == kModelKinds[7]) return read_fit<SpectralEmbedding>(file, code);
  if (kind == kModelKinds[8]) return read_fit<SpectralClustering>(file, code);
  throw DataError(fmt::format("it holds an unknown kind of model, \"{:.40}\"", kind));
}

StoredModel read_model(std::string_view bytes, std::string_view name, const UserCode& code) try {
  const TensorReader file(bytes);
  StoredModel stored{read_any_fit(file, code), schema_from_json(file.text("schema")), file.text("settings")};
  check_schema(stored);
  return stored;
} catch (const DataError& error) {
  throw DataError(fmt::format("cannot load {}: {}", name, error.what()));
}

}  // namespace
}  // namespace detail

void save_model(const StoredModel& stored, const std::filesystem::path& path, bool overwrite) {
  if (!overwrite && detail::holds_other_than_model(path)) {
    throw DataError(fmt::format(
        "{} exists and is not a model, so it was not replaced; choose another name, or set overwrite",
        path.native()));
  }
  detail::AtomicFile file(path);
  detail::write_model(stored, [&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

StoredModel load_model(const std::filesystem::path& path, const std::vector<CustomKernel>& custom_kernels,
                       const FeatureFunction& features) {
  const detail::MappedFile file(path);
  return detail::read_model(file.bytes(), path.native(), {custom_kernels, features});
}

std::string model_to_bytes(const StoredModel& stored) {
  std::string file;
  detail::write_model(stored, [&](std::string_view bytes) { file += bytes; });
  return file;
}

StoredModel model_from_bytes(std::string_view bytes, const std::vector<CustomKernel>& custom_kernels,
                             const FeatureFunction& features) {
  return detail::read_model(bytes, "the model", {custom_kernels, features});
}

}  // namespace gramian
