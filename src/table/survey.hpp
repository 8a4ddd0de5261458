// What a fit makes of each column of a table, and what it says of that. The command and Python share it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "gramian/any_rows.hpp"
#include "gramian/model_file.hpp"
#include "table/names.hpp"

namespace gramian::tabular {

// How a model takes a table.
struct TableUse {
  bool takes_dates = false;
  bool takes_codes = false;  // else a category becomes a 0/1 column for each level
  std::string date_format{};
};

// How many cells hold each text.
using TextCounts = std::map<std::string, Index>;

inline constexpr Index kSurveyedRows = 200;  // of a file, before it is read

inline constexpr const char* kIsId = "it looks like an id, or a saved index";
inline constexpr const char* kHasManyLevels = "it has too many levels, and is not declared a category";

// Whether so many different values in so many cells only name the rows.
[[nodiscard]] bool are_ids(Index distinct, Index cells);
// The same for numbers, in a column whose name suggests it.
[[nodiscard]] bool are_ids(const Vector& numbers, IdName name);

// Whether most of the cells, or most of the different texts, are numbers. Stray words among them are refused
// when the cells are read.
[[nodiscard]] bool holds_numbers(const TextCounts& counts);

[[nodiscard]] bool holds_dates(const TextCounts& counts, const TableUse& use);

// With its commonest sign.
[[nodiscard]] Schema::Column column_of_numbers(const std::string& name, const TextCounts& counts);
// Numbers, dates, ids or levels, in that order. Throws DataError for dates whose form
// is in doubt.
[[nodiscard]] Schema::Column column_of_text(const std::string& name, const TextCounts& counts,
                                            const TableUse& use);
// The same for some of the cells: nothing unless they show numbers, or dates and their form.
[[nodiscard]] std::optional<Schema::Column> column_of_figures(const std::string& name,
                                                              const TextCounts& counts, const TableUse& use);
// Its levels are sorted, so that the order of the rows does not matter.
[[nodiscard]] Schema::Column column_of_category(const std::string& name, const TextCounts& counts);
[[nodiscard]] Schema::Column column_of_dates(const std::string& name, const Clock& clock,
                                             const TableUse& use);

// Throws OptionError unless the column can say which of two rows is later.
void check_as_time(const Schema::Column& column);

// From the training cells, of every process if there is a cluster. Throws DataError if no column is used.
void complete_schema(Schema& schema, const AnyRows& cells, const TableUse& use, const Cluster* cluster);

// Adds what was done with each column, and warnings of those that were left out or whose levels are doubtful.
void describe_columns(const Schema& schema, Report& report);

}  // namespace gramian::tabular
