// Columns as users name them: by name in any letter case, by number, or by a range of numbers.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/table/table.hpp"

namespace gramian::cli {

// Positions count from 0. The heading must outlive the finder.
class ColumnFinder {
 public:
  explicit ColumnFinder(const Heading& heading);

  // The column of exactly that name, or else in another letter case. Throws DataError if there are two.
  [[nodiscard]] std::optional<Index> named(std::string_view name) const;
  // All that the items of an option name. Throws OptionError for one that is not there, or is named twice.
  [[nodiscard]] std::vector<Index> all(std::string_view option, const std::vector<std::string>& items) const;

 private:
  void add(std::vector<Index>& columns, std::string_view option, std::string_view item) const;

  const Heading& heading_;
  std::map<std::string_view, std::vector<Index>> exact_;
  std::map<std::wstring, std::vector<Index>> any_case_;
};

// The position that a number from 1 to `width` stands for.
[[nodiscard]] std::optional<Index> column_number(std::string_view text, Index width);
// Names for a message: quoted, and only the first few.
[[nodiscard]] std::string listed(const std::vector<std::string>& names);

}  // namespace gramian::cli
