#include "cli/settle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "gramian/error.hpp"

namespace gramian::cli {
namespace {

TextCounts pooled_counts(const TextCounts& own, const Job& job) {
  std::vector<std::string> texts;
  std::vector<double> counts;
  for (const auto& [text, count] : own) {
    texts.push_back(text);
    counts.push_back(static_cast<double>(count));
  }
  texts = pool_words(job, texts);
  counts = job.gather(counts);
  TextCounts all;
  for (std::size_t k = 0; k < texts.size(); ++k) all[texts[k]] += static_cast<Index>(counts[k]);
  return all;
}

bool holds_anywhere(bool here, const Job& job) {
  std::array count{here ? 1.0 : 0.0};
  job.sum(count);
  return count[0] > 0;
}

bool are_ids_everywhere(const std::vector<double>& own, IdName name, const Job& job) {
  const std::vector<double> all = job.gather(own);
  return are_ids(Eigen::Map<const Vector>(all.data(), std::ssize(all)), name);
}

Schema::Column column_of_collected(const FeatureReader& reader, Reading first, const RowMatrix& cells,
                                   Index j, const TableUse& use, const Job& job) {
  const std::string& name = reader.column().name;
  const TextCounts counts = pooled_counts(reader.counts_in(cells.col(j)), job);
  if (first == Reading::category) return column_of_category(name, counts);
  if (holds_anywhere(reader.has_overflowed(), job)) {
    if (are_ids_everywhere(reader.hashes_in(cells.col(j)), IdName::clear, job)) {
      return {.name = name, .left_out = kIsId};
    }
    if (use.takes_codes) refuse_levels("column " + shown(name));
    return {.name = name, .left_out = kHasManyLevels};
  }
  const bool has_numbers = holds_anywhere(reader.reads_numbers(), job);
  if (has_numbers || (first == Reading::blank && counts.empty())) return {name};
  return column_of_text(name, counts, use);
}

void check_bare_numbers(const Schema::Column& column, const Vector& numbers) try {
  CellReader reader(column);
  for (const double number : numbers) reader.admit(number, "");
} catch (const DataError& error) {
  throw DataError(fmt::format("column {}: {}", shown(column.name), error.what()));
}

// Neither the first rows nor the files of this process need have shown them.
void settle_per_cents(Schema& schema, const RowMatrix& cells, const Batch& batch, const Job& job) {
  std::vector<double> own;
  for (const FeatureReader& reader : batch.readers()) {
    own.insert(own.end(), {static_cast<double>(reader.per_cents().count), reader.per_cents().largest});
  }
  const std::vector<double> all = job.gather(own);
  for (std::size_t j = 0; j < schema.columns.size(); ++j) {
    PerCents met;
    for (std::size_t at = 2 * j; at < all.size(); at += own.size()) {
      met.add(all[at + 1], static_cast<Index>(all[at]));
    }
    if (met.count == 0) continue;
    schema.columns[j].unit = "%";
    schema.columns[j].bare_limit = met.bare_limit();
    if (batch.readers()[j].per_cents().count == 0) check_bare_numbers(schema.columns[j], cells.col(Index(j)));
  }
}

}  // namespace

void settle_columns(Schema& schema, RowMatrix& cells, const FirstLook& look, const Batch& batch,
                    const Settling& how, const Job& job) {
  for (Index j = 0; j < cells.cols(); ++j) {
    const FeatureReader& reader = batch.readers()[j];
    Schema::Column& column = schema.columns[j];
    if (look.readings[j] != Reading::known) {
      column = column_of_collected(reader, look.readings[j], cells, j, how.use, job);
    } else if (reader.reads_numbers() && !how.are_chosen && j != how.time_column &&
               as_id_name(column.name) != IdName::no) {
      if (are_ids_everywhere({cells.col(j).begin(), cells.col(j).end()}, as_id_name(column.name), job)) {
        column.left_out = kIsId;
      }
    }
    if (std::ssize(column.levels) > kMaxLevels) refuse_levels("column " + shown(column.name));
    if (j == how.time_column) check_as_time(column);
    reader.recode(cells.col(j), column);
  }
  settle_per_cents(schema, cells, batch, job);
}

void settle_times(Vector& times, const Batch& batch, TableUse use, const Job& job) {
  const std::optional<FeatureReader>& reader = batch.time_reader();
  const bool is_collected = reader && reader->reading() == Reading::text;
  // Every process takes part, whatever its own files needed.
  const TextCounts counts = pooled_counts(is_collected ? reader->counts_in(times) : batch.first_times(), job);
  if (!is_collected) return;
  use.takes_dates = true;
  const Schema::Column settled = column_of_text(reader->column().name, counts, use);
  reader->recode(times, as_instants(settled.clock ? settled : reader->column()));
}

Labels settle_classes(const Batch& batch, const Job& job) {
  Vector codes = batch.targets().col(0);
  Schema::Column column = column_of_category("", pooled_counts(batch.classes().counts_in(codes), job));
  const auto value_of = [](const std::string& name) { return parse_number(name); };
  if (std::ranges::all_of(column.levels,
                          [&](const std::string& name) { return value_of(name).has_value(); })) {
    std::ranges::stable_sort(column.levels, {}, value_of);
  }
  batch.classes().recode(codes, column);
  return {{codes.begin(), codes.end()}, column.levels};
}

}  // namespace gramian::cli
