// Columns as users name them: by name in any letter case, by number, or by a range of numbers.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/table/table.hpp"

namespace gramian::cli {

// An index without a name goes by the one that pandas gives it, so as not to pass for a column called "1".
[[nodiscard]] std::vector<std::string> findable_names(const Heading& heading);

// Positions count from 0. The heading must outlive the finder.
class ColumnFinder {
 public:
  explicit ColumnFinder(const Heading& heading);

  // All that the items of an option name. Throws OptionError for one that is not there, or is named twice.
  [[nodiscard]] std::vector<Index> all(std::string_view option, const std::vector<std::string>& items) const;
  // The same, for the options of which a column may be given to one only.
  std::vector<Index> claim(std::string_view option, const std::vector<std::string>& items);
  std::optional<Index> claim_one(std::string_view option, const std::vector<std::string>& items);
  // The columns left over, without the ids and the row names.
  [[nodiscard]] std::vector<Index> unclaimed(const std::vector<Index>& id) const;

  [[nodiscard]] const NameFinder& names() const { return named_; }

 private:
  void add(std::vector<Index>& columns, std::string_view option, std::string_view item) const;

  const Heading& heading_;
  NameFinder named_;
  std::vector<std::string_view> owners_;  // the option that has claimed each column
};

// The position that a number from 1 to `width` stands for.
[[nodiscard]] std::optional<Index> column_number(std::string_view text, Index width);

}  // namespace gramian::cli
