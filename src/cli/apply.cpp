// The commands that read a model.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/results.hpp"
#include "cli/table/records.hpp"
#include "gramian/error.hpp"
#include "gramian/explain.hpp"
#include "models/states.hpp"
#include "table/cells.hpp"
#include "table/dates.hpp"

namespace gramian::cli {
namespace {

constexpr Index kSparseRowCells = 200;  // a guess, for the size of a block

StoredModel load_without_code(const std::string& path) {
  try {
    return load_model(path);
  } catch (const OptionError& error) {  // a custom kernel: the file is at fault here, not the usage
    throw DataError(fmt::format("{}: {}, which only C++ and Python can do", path, error.what()));
  }
}

Index width_of(const StoredModel& stored) {
  return std::visit([](const auto& model) { return model.n_columns(); }, stored.model);
}

// The columns that a table must supply. A model fitted to a bare matrix takes them by position; and if they
// are more than a table may have, only from a LIBSVM file.
Schema input_schema(const StoredModel& stored) {
  Schema schema = stored.schema;
  if (!schema.columns.empty()) return schema;
  schema.headerless_width = width_of(stored);
  if (width_of(stored) > Index{kMaxColumns}) return schema;
  for (std::string& name : numbered_names("", *schema.headerless_width)) {
    schema.columns.push_back({std::move(name)});
  }
  return schema;
}

RowPolicy policy_for(const StoredModel& stored, const Arguments& arguments) {
  const bool imputes =
      std::visit([](const auto& model) { return detail::map_of(model).fills_gaps; }, stored.model);
  RowPolicy policy = arguments.policy;
  if (policy.keeps_gaps && !imputes) throw OptionError("--missing impute: the model was fitted without it");
  policy.keeps_gaps = imputes && arguments.missing.value_or("impute") == "impute";
  return policy;
}

void warn_of_new_levels(Session& session, const Batch& batch, const StoredModel& stored) {
  const bool is_detector = std::holds_alternative<OutlierDetector>(stored.model);
  if (const auto& [count, first] = batch.new_levels(); count > 0) {
    session.warn(fmt::format("{} cell(s) hold a level that the fit did not see, and {}; the first is {}",
                             count, is_detector ? "were scored as rare" : "got the pooled prediction",
                             first));
  }
}

RowMatrix cells_to_explain(Session& session, const StoredModel& stored, const Regressor& regression,
                           const Schema& schema) {
  const Arguments& arguments = session.arguments();
  if (arguments.data.empty()) {
    const RowMatrix& rows = regression.reference_rows();
    if (rows.rows() > 0) return schema.cells_of(rows);
    throw OptionError("only a model that chose its own kernel keeps rows to explain it on; give DATA too");
  }
  Batch batch(schema, policy_for(stored, arguments));
  for (const std::string& file : arguments.data) {
    const std::unique_ptr<Table> table = session.open(file, stored.schema);
    if (table->heading().is_sparse) throw DataError("explain takes a table, and not a LIBSVM file");
    batch.read(*table, match_roles(table->heading(), arguments.choice, schema));
    session.close(*table);
  }
  session.count_rows(batch.labels());
  RowMatrix cells = batch.take_cells();
  warn_of_new_levels(session, batch, stored);
  return cells;
}

std::string cell_text(const Schema::Column& column, double value) {
  if (std::isnan(value)) return "NA";
  if (column.clock) return date_text(value, column);
  if (column.levels.empty()) return fmt::format("{}", value);
  const auto level = static_cast<std::size_t>(value);
  return level < column.levels.size() ? csv_text(column.levels[level]) : "(new)";
}

template <class Model>
void write_effects(Session& session, const Model& model, const RowMatrix& cells, const Schema& schema,
                   const std::vector<std::string>& names) {
  Matrix predictions(0, std::ssize(names));
  std::vector<std::string> prefixes;
  for (Index j = 0; j < cells.cols(); ++j) {
    const ColumnEffect effect = column_effect(model, cells, j, schema, session.own_resources());
    for (const double value : effect.values) {
      prefixes.push_back(
          fmt::format("{},{},", csv_text(schema.columns[j].name), cell_text(schema.columns[j], value)));
    }
    predictions.conservativeResize(std::ssize(prefixes), Eigen::NoChange);
    predictions.bottomRows(effect.values.size()) = effect.predictions;
  }
  write_table(session, session.arguments().effects.value(), joined({"column", "value"}, names), predictions,
              prefixes);
}

// `regression` is the model, or the one that it rests on.
template <class Model>
void explain(Session& session, const StoredModel& stored, const Model& model, const Regressor& regression) {
  const Arguments& arguments = session.arguments();
  const Schema schema = input_schema(stored);
  const RowMatrix cells = cells_to_explain(session, stored, regression, schema);
  std::vector<std::string> targets = output_headers(stored);
  for (std::string& target : targets) target += regression.has_exposure() ? "_rate" : "";

  const std::vector<std::string> header =
      targets.size() > 1 ? prefixed("importance_", targets) : std::vector<std::string>{"importance"};
  write_table(session, arguments.output, joined({"column"}, header),
              column_importances(model, cells, schema, session.own_resources()),
              as_prefixes(column_names(schema)));
  if (arguments.effects) write_effects(session, model, cells, schema, targets);
}

Report report_of(const StoredModel& stored) {
  Report report = std::visit([](const auto& model) { return model.report(); }, stored.model);
  describe_columns(stored.schema, report);
  return report;
}

std::string description_of(const StoredModel& stored) {
  constexpr std::array kinds{"kernel PCA",  "regression",         "kernel features",
                             "Gram matrix", "outlier detector",   "classifier",
                             "cell repair", "spectral embedding", "spectral clustering"};
  std::ostringstream text;
  const auto line = [&](std::string_view name, const auto& values) {
    text << fmt::format("{:<20} {}\n", name, fmt::join(values, ", "));
  };
  const auto quoted = [](std::vector<std::string> names) {
    for (std::string& name : names) name = shown(name);
    return names;
  };
  line("model", std::array{kinds.at(stored.model.index())});
  const std::vector<std::string> names = column_names(stored.schema);
  if (!names.empty()) line(stored.schema.headerless_width ? "column numbers" : "column names", quoted(names));
  if (!stored.schema.targets.empty()) line("target names", quoted(stored.schema.targets));
  if (const auto* classifier = std::get_if<Classifier>(&stored.model)) {
    line("classes", quoted(classifier->classes()));
  }
  for (const Schema::Column& column : stored.schema.columns) {
    if (!column.levels.empty()) line("levels of " + shown(column.name), quoted(column.levels));
  }
  text << report_of(stored);
  return text.str();
}

}  // namespace

void run_predict(Session& session) {
  const Arguments& arguments = session.arguments();
  const StoredModel stored = load_without_code(*arguments.model);
  const Schema schema = input_schema(stored);
  const RowResults results = results_of(stored, session);
  const Index first_index = arguments.first_index.value_or(stored.schema.first_index.value_or(1));

  // The leader's header waits for its first file, which names the ids.
  std::optional<CsvWriter> output;
  if (!session.job().is_leader()) output.emplace(session.open_csv(arguments.output, {}));
  Batch batch(schema, policy_for(stored, arguments));
  Report report;
  for (const std::string& file : own_files(session.job(), arguments.data)) {
    const std::unique_ptr<Table> table = session.open(file, stored.schema);
    const Roles roles = match_roles(table->heading(), arguments.choice, schema);
    const bool is_sparse = table->heading().is_sparse;
    const Index block = results.block_rows(is_sparse ? kSparseRowCells : schema.width());
    if (is_sparse && !stored.schema.first_index && !arguments.first_index) {
      session.warn("the index 1 was taken for the model's first column; --first-index 0 says otherwise");
    } else if (!is_sparse && table->heading().has_header == schema.headerless_width.has_value() &&
               arguments.choice.columns.empty()) {
      report.note("columns were matched by position, since only one of the model and the data has names");
    }
    if (!output) {
      const std::vector<std::string> labels = session.label_names(table->heading(), roles);
      output.emplace(session.open_csv(arguments.output, joined(labels, results.names)));
    }
    output->name_first_values(results.classes);
    for (; batch.read(*table, roles, true, block) > 0; batch.clear()) {
      const AnyRows x =
          is_sparse ? batch.sparse().take(first_index, width_of(stored)) : batch.take_features(schema);
      output->write(results({x, roles.exposure ? batch.exposure() : Vector(),
                             batch.dependence(roles.groups.has_value(), roles.time.has_value())}),
                    batch.labels());
      session.count_rows(batch.labels());
      if (arguments.output != "-") session.progress().show(fmt::format("predicting: line {}", table->line()));
    }
    session.close(*table);
  }
  if (output) output->close();
  if (const Index count = batch.sparse().cells_beyond(); count > 0) {
    session.warn(fmt::format("{} value(s) lie in columns beyond the model's {}, and were left out", count,
                             width_of(stored)));
  }
  warn_of_new_levels(session, batch, stored);
  session.conclude(report);
}

void run_explain(Session& session) {
  if (session.job().size() > 1) throw OptionError("explain runs in one process: start it without mpirun");
  const StoredModel stored = load_without_code(*session.arguments().model);
  if (const auto* regressor = std::get_if<Regressor>(&stored.model)) {
    explain(session, stored, *regressor, *regressor);
  } else if (const auto* classifier = std::get_if<Classifier>(&stored.model)) {
    explain(session, stored, *classifier, classifier->scores());
  } else {
    throw OptionError("explain needs a regression model or a classifier");
  }
  session.conclude({});
}

void run_info(Session& session) {
  if (!session.job().is_leader()) return;
  const Arguments& arguments = session.arguments();
  const StoredModel stored = load_without_code(*arguments.model);
  if (arguments.report != arguments.output) {
    session.outputs().open(arguments.output).write(description_of(stored));
  }
  if (arguments.report) {
    session.outputs().open(*arguments.report).write(report_of(stored).to_json() + "\n");
  }
  session.outputs().commit();
}

}  // namespace gramian::cli
