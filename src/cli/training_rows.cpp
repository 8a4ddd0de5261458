#include "cli/training_rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "cli/settle.hpp"
#include "gramian/error.hpp"
#include "io/metadata.hpp"
#include "options/reader.hpp"

namespace gramian::cli {
namespace {

std::optional<AnyRows> features_in_place(const Table& table, const Roles& roles, const Batch& batch,
                                         const RowPolicy& policy) {
  if (roles.features.empty()) return std::nullopt;
  for (std::size_t j = 0; j < roles.features.size(); ++j) {
    if (!batch.readers()[j].reads_numbers() || roles.features[j] != roles.features[0] + Index(j)) {
      return std::nullopt;
    }
  }
  std::vector<Index> others = roles.targets;
  if (roles.weights) others.push_back(*roles.weights);
  for (const auto& each : {roles.exposure, roles.groups, roles.time}) {
    if (each) others.push_back(*each);
  }
  const auto drops_rows = [&](Index column) { return policy.drop_missing && !table.in_place(column, 1); };
  if (std::any_of(others.begin(), others.end(), drops_rows)) return std::nullopt;
  return table.in_place(roles.features[0], std::ssize(roles.features));
}

// Row names say nothing of a target, but dates often do.
void warn_of_dated_index(const Heading& heading, const Roles& roles, const TableUse& use, Session& session) {
  const ColumnChoice& choice = session.arguments().choice;
  if (!use.takes_dates || !choice.columns.empty() || !choice.ignore.empty() || !choice.time.empty()) return;
  for (const Index j : heading.left_out) {
    if (std::ranges::count(roles.id, j) > 0 || !holds_dates(heading.first_cells[j], use)) continue;
    session.warn(
        fmt::format("column {0} of {1} was left out as an index, but holds dates; --time {0} uses them",
                    j + 1, heading.source));
  }
}

// The first file settles the columns. Only rank 0 opens it, and tells the others.
void share_first_look(FirstLook& look, std::optional<Index>& time_column, const Job& job) {
  look.schema = detail::schema_from_json(pool_words(job, {detail::schema_to_json(look.schema)})[0]);
  look.readings.resize(look.schema.columns.size());
  std::vector<double> numbers{static_cast<double>(time_column.value_or(-1) + 1)};
  for (const Reading reading : look.readings) numbers.push_back(static_cast<int>(reading));
  job.sum(numbers);
  if (numbers[0] > 0) time_column = static_cast<Index>(numbers[0]) - 1;
  for (std::size_t j = 0; j < look.readings.size(); ++j) {
    look.readings[j] = static_cast<Reading>(numbers[j + 1]);
  }
}

// Under --lines, the user has said where the table ends.
void review_last_rows(Batch& batch, Index first_row, const Table& table, Session& session) {
  if (session.arguments().format.last_line) return;
  const auto [count, has_totals] = batch.summary_rows(first_row);
  if (count == 0) return;
  if (has_totals) {
    batch.leave_out_last(count);
    session.count_totals(count);
  }
  session.warn(fmt::format(
      "{}: {} the {} of those above, {}; --lines says where the table ends", shown(table.heading().source),
      count > 1 ? fmt::format("among the last {} rows is", count) : "the last row is",
      has_totals ? "sum" : "sum or the mean",
      has_totals ? fmt::format("so {} left out as totals", count > 1 ? "they were" : "it was")
                 : "but was kept"));
}

void refuse_empty_sample(Session& session, Batch& batch) {
  std::array<double, 2> rows{static_cast<double>(batch.size()),
                             static_cast<double>(batch.labels().kept.size())};
  session.job().sum(rows);
  if (rows[0] > 0) return;
  throw DataError(fmt::format("{}: {}", fmt::join(session.arguments().data, ", "),
                              rows[1] > 0
                                  ? "every row has a missing cell; --ignore the columns that are empty"
                                  : "there are no rows of data"));
}

bool is_number_list(std::string_view text) {
  return std::ranges::all_of(detail::split_trimmed(text, ','),
                             [](const std::string& item) { return parse_number(item).has_value(); });
}

// Indices count from 1, unless some process has a 0.
AnyRows agree_on_sparse_rows(Schema& schema, SparseBatch& rows, Session& session) {
  const std::array own{static_cast<double>(rows.least_index()), static_cast<double>(rows.greatest_index())};
  const std::vector<double> all = session.job().gather(own);
  const Eigen::Map<const RowMatrix> ranges(all.data(), std::ssize(all) / 2, 2);
  const Index first = session.arguments().first_index.value_or(ranges.col(0).minCoeff() == 0 ? 0 : 1);
  schema.first_index = first;
  return rows.take(first, std::max<Index>(static_cast<Index>(ranges.col(1).maxCoeff()) + 1 - first, 0));
}

// Unless a column is spelled out, they stay in the cells' own memory, so that an id costs none.
AnyRows model_rows(RowMatrix cells, const Schema& schema) {
  const auto is_spelled_out = [](const Schema::Column& column) {
    return column.clock || !column.levels.empty();
  };
  if (!schema.has_codes && std::ranges::any_of(schema.columns, is_spelled_out)) return schema.expand(cells);
  const Index width = schema.width();
  for (Index i = 0; i < cells.rows() && width < cells.cols(); ++i) {
    for (Index j = 0, next = 0; j < cells.cols(); ++j) {
      if (!schema.columns[j].left_out) cells(i, next++) = cells(i, j);
    }
  }
  const auto owner = std::make_shared<const RowMatrix>(std::move(cells));
  return {owner->leftCols(width), owner};
}

RowMatrix read_whole(Table& table, const Roles& roles, const Schema& schema) {
  if (table.heading().is_sparse) {
    throw DataError(fmt::format("{} must be a table, and not a LIBSVM file", table.heading().source));
  }
  Batch batch(schema, {.keeps_gaps = true});  // which the library refuses by the option's name
  batch.read(table, roles);
  return batch.take_features(schema);
}

}  // namespace

TrainingRows read_training_rows(Session& session, bool takes_codes, const detail::Response& response) {
  const Arguments& arguments = session.arguments();
  const Job& job = session.job();
  TrainingRows sample;

  RowPolicy policy = arguments.policy;
  policy.response = response;
  policy.use.takes_codes = takes_codes;

  std::unique_ptr<Table> table;
  FirstLook look;
  if (job.is_leader()) {
    table = session.open(arguments.data[0]);
    const Roles roles = choose_roles(table->heading(), arguments.choice);
    look = first_look(table->heading(), roles, arguments.choice, policy.use);
    warn_of_dated_index(table->heading(), roles, policy.use, session);
    look.schema.thousands = arguments.format.thousands;
    look.schema.gap_codes = arguments.format.gap_codes;
    sample.time_column = time_feature(roles);
    sample.label_names = session.label_names(table->heading(), roles);
  }
  share_first_look(look, sample.time_column, job);
  Schema& schema = sample.schema = look.schema;
  if (policy.has_classes && sample.schema.targets.size() > 1) {
    throw OptionError("--target takes one column of labels");
  }
  Batch batch(look, policy);
  std::optional<AnyRows> mapped;
  const auto files = own_files(job, arguments.data);
  for (const std::string& file : files) {
    if (!table) table = session.open(file);
    Roles roles = choose_roles(table->heading(), arguments.choice);
    align_roles(roles, table->heading(), sample.schema, arguments.data[0]);
    if (files.size() == 1) mapped = features_in_place(*table, roles, batch, policy);
    const Index first_row = batch.size();
    while (batch.read(*table, roles, !mapped, 100'000) > 0) {
      session.progress().show(fmt::format("reading: {} rows", batch.size()));
    }
    session.close(*table);
    if (!mapped && !table->heading().is_sparse) review_last_rows(batch, first_row, *table, session);
    if (mapped) sample.mapped_table = std::move(table);
    table.reset();
  }

  refuse_empty_sample(session, batch);
  if (schema.columns.empty()) {
    sample.x = agree_on_sparse_rows(schema, batch.sparse(), session);
  } else {
    RowMatrix cells = mapped ? RowMatrix(0, mapped->cols()) : batch.take_cells();
    settle_columns(schema, cells, look, batch,
                   {policy.use, !arguments.choice.columns.empty(), sample.time_column}, job);
    complete_schema(schema, cells, policy.use, &job);
    sample.x = mapped ? *mapped : model_rows(std::move(cells), schema);
  }
  sample.targets = batch.targets();

  if (policy.has_classes) {
    sample.classes = settle_classes(batch, job);
    for (std::string& doubt : doubts_about(schema.targets.front(), sample.classes.classes)) {
      session.warn(std::move(doubt));
    }
  }
  if (!arguments.choice.weights.empty()) sample.weights = batch.weights();
  if (!arguments.choice.exposure.empty()) sample.exposure = batch.exposure();
  sample.dependence = batch.dependence(!arguments.choice.groups.empty(),
                                       !arguments.choice.time.empty() && !sample.time_column);
  if (sample.dependence.time) settle_times(*sample.dependence.time, batch, policy.use, job);
  sample.labels = std::move(batch.labels());
  session.count_rows(sample.labels);
  return sample;
}

void read_setting_files(Settings& settings, Session& session, const Schema& schema) {
  const auto& given = session.arguments().settings;
  // These files are not the data, so what was said about its title and header does not hold for them.
  TableFormat format = session.arguments().format;
  format.header.reset();
  format.header_lines = format.last_line = std::nullopt;
  format.skip = 0;
  if (given.contains("landmarks") && !is_number_list(given.at("landmarks"))) {
    const auto table = open_table(Input::open(given.at("landmarks")), format);
    settings["landmarks"] = read_whole(*table, match_roles(table->heading(), {}, schema), schema);
  }
  if (given.contains("grid") && !is_number_list(given.at("grid"))) {
    const auto table = open_table(Input::open(given.at("grid")), format);
    const Roles roles = choose_roles(table->heading(), {});
    const RowMatrix grid = read_whole(*table, roles, first_look(table->heading(), roles, {}, {}).schema);
    if (grid.rows() != 1 && grid.cols() != 1) {
      throw DataError(fmt::format("--grid {}: it is {} x {}, and must be one row or one column",
                                  given.at("grid"), grid.rows(), grid.cols()));
    }
    settings["grid"] = std::vector<double>(grid.data(), grid.data() + grid.size());
  }
}

}  // namespace gramian::cli
