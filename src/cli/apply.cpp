// The commands that read a model.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/results.hpp"
#include "cli/table/cells.hpp"
#include "gramian/error.hpp"

namespace gramian::cli {
namespace {

StoredModel load_without_code(const std::string& path) {
  try {
    return load_model(path);
  } catch (const OptionError& error) {  // a custom kernel: the file is at fault here, not the usage
    throw DataError(fmt::format("{}: {}, which only C++ and Python can do", path, error.what()));
  }
}

// The columns that a table must supply. A model fitted to a bare matrix takes them by position.
Schema input_schema(const StoredModel& stored) {
  Schema schema{.columns = stored.schema.columns, .headerless_width = stored.schema.headerless_width};
  if (!schema.columns.empty()) return schema;
  schema.headerless_width = std::visit([](const auto& model) { return model.n_columns(); }, stored.model);
  for (std::string& name : numbered_names("", *schema.headerless_width)) {
    schema.columns.push_back({std::move(name)});
  }
  return schema;
}

std::string description_of(const StoredModel& stored) {
  constexpr std::array<const char*, 4> kinds{"kernel PCA", "regression", "kernel features", "Gram matrix"};
  std::ostringstream text;
  const auto line = [&](std::string_view name, const auto& values) {
    text << fmt::format("{:<20} {}\n", name, fmt::join(values, ", "));
  };
  const auto quoted = [](std::vector<std::string> names) {
    for (std::string& name : names) name = shown(name);
    return names;
  };
  line("model", std::array{kinds.at(stored.model.index())});
  std::vector<std::string> names;
  for (const Schema::Column& column : stored.schema.columns) names.push_back(column.name);
  if (!names.empty()) line(stored.schema.headerless_width ? "column numbers" : "column names", quoted(names));
  if (!stored.schema.targets.empty()) line("target names", quoted(stored.schema.targets));
  for (const Schema::Column& column : stored.schema.columns) {
    if (!column.levels.empty()) line("levels of " + shown(column.name), quoted(column.levels));
  }
  std::visit([&](const auto& model) { text << model.report(); }, stored.model);
  return text.str();
}

}  // namespace

void run_predict(Session& session) {
  const Arguments& arguments = session.arguments();
  const StoredModel stored = load_without_code(*arguments.model);
  const Schema schema = input_schema(stored);
  const RowResults results = results_of(stored, session);
  const Index block = results.block_rows(std::ssize(schema.feature_names()));

  // The leader's header waits for its first file, which names the ids.
  std::optional<CsvWriter> output;
  if (!session.job().is_leader()) {
    output.emplace(session.job(), session.outputs(), arguments.output, results.names);
  }
  Batch batch(schema, arguments.policy);
  Report report;
  for (const std::string& file : own_files(session.job(), arguments.data)) {
    const std::unique_ptr<Table> table = session.open(file);
    const Roles roles = match_roles(table->heading(), arguments.choice, schema);
    if (table->heading().has_header == schema.headerless_width.has_value() &&
        arguments.choice.columns.empty()) {
      report.note("columns were matched by position, since only one of the model and the data has names");
    }
    if (!output) {
      output.emplace(session.job(), session.outputs(), arguments.output,
                     joined(session.label_names(table->heading(), roles), results.names));
    }
    for (; batch.read(*table, roles, true, block) > 0; batch.clear()) {
      output->write(results(batch.take_features(schema)), batch.labels());
      session.count_rows(batch.labels());
      if (arguments.output != "-") session.progress().show(fmt::format("predicting: line {}", table->line()));
    }
  }
  if (output) output->close();
  session.conclude(report);
}

void run_info(Session& session) {
  if (!session.job().is_leader()) return;
  const Arguments& arguments = session.arguments();
  const StoredModel stored = load_without_code(*arguments.model);
  if (arguments.report != arguments.output) {
    session.outputs().open(arguments.output).write(description_of(stored));
  }
  if (arguments.report) {
    const std::string json =
        std::visit([](const auto& model) { return model.report().to_json(); }, stored.model);
    session.outputs().open(*arguments.report).write(json + "\n");
  }
  session.outputs().commit();
}

}  // namespace gramian::cli
