#include "cli/training_rows.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "cli/table/cells.hpp"
#include "gramian/error.hpp"
#include "io/metadata.hpp"
#include "options/reader.hpp"

namespace gramian::cli {
namespace {

std::optional<AnyRows> features_in_place(const Table& table, const Roles& roles, const RowPolicy& policy) {
  if (roles.features.empty()) return std::nullopt;
  for (std::size_t j = 0; j < roles.features.size(); ++j) {
    if (roles.is_categorical[j] || roles.features[j] != roles.features[0] + Index(j)) return std::nullopt;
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

// Sorted, so that neither the order of the rows nor their division between ranks matters.
void agree_on_levels(Schema& schema, const Batch& batch, const Job& job) {
  std::vector<double> counts;
  for (Index j = 0; j < std::ssize(schema.columns); ++j) {
    counts.push_back(static_cast<double>(batch.levels(j).size()));
  }
  job.sum(counts);
  for (Index j = 0; j < std::ssize(schema.columns); ++j) {
    if (counts[j] == 0) continue;
    const std::vector<std::string> seen = pool_words(job, batch.levels(j));
    const std::set<std::string> levels(seen.begin(), seen.end());
    if (levels.size() > kMaxLevels) {
      throw DataError(fmt::format("column {} has more than the limit of {} levels",
                                  shown(schema.columns[j].name), kMaxLevels));
    }
    schema.columns[j].levels.assign(levels.begin(), levels.end());
  }
}

// In the order of their values if all are numbers, and else of the alphabet.
Labels agree_on_classes(const Batch& batch, const Job& job) {
  std::vector<std::string> seen;
  for (const auto& [name, code] : batch.class_codes()) seen.push_back(name);
  Labels labels{{}, Labels::of(pool_words(job, seen)).classes};
  const std::set<std::string> spellings(labels.classes.begin(), labels.classes.end());
  const auto class_of = [&](const std::string& name) {
    return spellings.contains(without_zero_fraction(name)) ? without_zero_fraction(name) : name;
  };
  std::erase_if(labels.classes, [&](const std::string& name) { return class_of(name) != name; });
  if (std::ranges::all_of(labels.classes,
                          [](const std::string& name) { return parse_number(name).has_value(); })) {
    std::ranges::stable_sort(labels.classes, {}, [](const std::string& name) { return parse_number(name); });
  }
  std::vector<Index> positions(seen.size());
  std::map<std::string, Index> places;
  for (const std::string& name : labels.classes) places.emplace(name, std::ssize(places));
  for (const auto& [name, code] : batch.class_codes()) {
    positions[static_cast<std::size_t>(code)] = places.at(class_of(name));
  }
  const Matrix codes = batch.targets();
  for (const double code : codes.reshaped()) {
    labels.codes.push_back(positions[static_cast<std::size_t>(code)]);
  }
  return labels;
}

// "North", "north" and "north." are most likely one level typed in three ways.
void warn_of_similar_levels(Session& session, const Schema::Column& column) {
  std::map<std::wstring, const std::string*> first_spelling;
  for (const std::string& level : column.levels) {
    std::wstring key = folded(level);
    std::erase_if(key, [](wchar_t c) { return c <= L' ' || c == L'\u00A0'; });
    if (key.ends_with(L'.')) key.pop_back();
    const auto [entry, is_new] = first_spelling.emplace(key, &level);
    if (is_new) continue;
    return session.warn(fmt::format("in column {}, {} and {} look alike, but count as different levels",
                                    shown(column.name), shown(*entry->second), shown(level)));
  }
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

RowMatrix model_rows(Batch& batch, Schema& schema, Levels levels, const Job& job) {
  RowMatrix cells = batch.take_cells(schema);
  if (schema.is_plain()) return cells;
  schema.has_codes = levels == Levels::codes;
  if (levels == Levels::pooled) schema.count_levels(cells, &job);
  return schema.expand(cells);
}

RowMatrix read_whole(Table& table, const Roles& roles, const Schema& schema) {
  if (table.heading().is_sparse) {
    throw DataError(fmt::format("{} must be a table, and not a LIBSVM file", table.heading().source));
  }
  Batch batch(schema, {});
  batch.read(table, roles);
  return batch.take_features(schema);
}

}  // namespace

TrainingRows read_training_rows(Session& session, Levels levels, const detail::Response& response) {
  const Arguments& arguments = session.arguments();
  const Job& job = session.job();
  TrainingRows sample;

  // The first file settles the columns. Only rank 0 opens it, and tells the others.
  std::unique_ptr<Table> table;
  std::array time_column{0.0};  // counted from 1
  if (job.is_leader()) {
    table = session.open(arguments.data[0]);
    const Roles roles = choose_roles(table->heading(), arguments.choice);
    sample.schema = schema_of(table->heading(), roles, arguments.choice.date_format);
    time_column[0] =
        static_cast<double>(time_feature(table->heading(), roles, arguments.choice).value_or(-1) + 1);
    sample.schema.gap_codes = arguments.format.gap_codes;
    sample.label_names = session.label_names(table->heading(), roles);
  }
  sample.schema = detail::schema_from_json(pool_words(job, {detail::schema_to_json(sample.schema)})[0]);
  job.sum(time_column);
  if (time_column[0] > 0) sample.time_column = static_cast<Index>(time_column[0]) - 1;

  RowPolicy policy = arguments.policy;
  policy.response = response;
  if (policy.has_classes && sample.schema.targets.size() > 1) {
    throw OptionError("--target takes one column of labels");
  }
  Batch batch(sample.schema, policy);
  std::optional<AnyRows> mapped;
  const auto files = own_files(job, arguments.data);
  for (const std::string& file : files) {
    if (!table) table = session.open(file);
    Roles roles = choose_roles(table->heading(), arguments.choice);
    align_roles(roles, table->heading(), sample.schema, arguments.data[0]);
    if (files.size() == 1) mapped = features_in_place(*table, roles, arguments.policy);
    const Index first_row = batch.size();
    while (batch.read(*table, roles, !mapped, 100'000) > 0) {
      session.progress().show(fmt::format("reading: {} rows", batch.size()));
    }
    session.close(*table);
    if (!mapped && !table->heading().is_sparse && batch.ends_in_totals(first_row, roles)) {
      session.warn(fmt::format("{}: the last row is the sum of those above it; if it holds totals, remove it",
                               shown(table->heading().source)));
    }
    if (mapped) sample.mapped_table = std::move(table);
    table.reset();
  }

  refuse_empty_sample(session, batch);
  agree_on_levels(sample.schema, batch, job);
  for (const Schema::Column& column : sample.schema.columns) warn_of_similar_levels(session, column);
  if (sample.schema.columns.empty()) {
    sample.x = agree_on_sparse_rows(sample.schema, batch.sparse(), session);
  } else {
    sample.x = mapped ? *mapped : model_rows(batch, sample.schema, levels, job);
  }
  sample.targets = batch.targets();

  if (policy.has_classes) {
    sample.classes = agree_on_classes(batch, job);
    warn_of_similar_levels(session, {sample.schema.targets.front(), sample.classes.classes});
  }
  if (!arguments.choice.weights.empty()) sample.weights = batch.weights();
  if (!arguments.choice.exposure.empty()) sample.exposure = batch.exposure();
  sample.dependence = batch.dependence(!arguments.choice.groups.empty(),
                                       !arguments.choice.time.empty() && !sample.time_column);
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
    const RowMatrix grid = read_whole(*table, roles, schema_of(table->heading(), roles));
    if (grid.rows() != 1 && grid.cols() != 1) {
      throw DataError(fmt::format("--grid {}: it is {} x {}, and must be one row or one column",
                                  given.at("grid"), grid.rows(), grid.cols()));
    }
    settings["grid"] = std::vector<double>(grid.data(), grid.data() + grid.size());
  }
}

}  // namespace gramian::cli
