// The names of a table's columns. One rule matches them to a model's, whatever holds the table.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gramian/model_file.hpp"

namespace gramian::tabular {

// The place of a column that a model leaves out, and so does not look for.
inline constexpr Index kUnread = -1;

// What all the spellings of one name share, in any letter case.
[[nodiscard]] std::string loose_name(std::string_view name);
// As pandas names the columns of a frame that has no names.
[[nodiscard]] bool count_from_zero(const std::vector<std::string>& names);

class NameFinder {
 public:
  // `source` names the table in messages.
  NameFinder(const std::vector<std::string>& names, std::string source);

  // The column of exactly that name, or else in another letter case. Throws DataError if there are two.
  [[nodiscard]] std::optional<Index> operator()(std::string_view name) const;

  // Where each of the wanted columns is, in any order and among others. If some are not found, and one side
  // has no names of its own, a table of the same width is taken as it stands. Throws DataError otherwise.
  [[nodiscard]] std::vector<Index> places_of(const std::vector<Schema::Column>& wanted,
                                             std::string_view owner) const;

 private:
  std::string source_;
  Index width_;
  bool counts_from_zero_;
  std::map<std::string, std::vector<Index>, std::less<>> exact_;
  std::map<std::string, std::vector<Index>> any_case_;
};

// The columns that were a frame's index: the first ones without a name, and those that pandas, Arrow or R
// named so.
[[nodiscard]] std::vector<Index> saved_indices(const std::vector<std::string>& names);

// Whether a column's name says that it holds ids.
enum class IdName {
  no,
  maybe,  // as index, No., rowid or bid: only if its numbers count the rows
  clear,  // as id, order_id or OrderID
};
[[nodiscard]] IdName as_id_name(std::string_view name);

}  // namespace gramian::tabular
