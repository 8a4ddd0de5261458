// The levels of a category. One rule matches them in a fit, in a prediction, and between processes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gramian/types.hpp"

namespace gramian::tabular {

// What all the spellings of one level share. They may differ in how Unicode composes them, in the case of
// true and false, in the form of a date, and in the ".0" that pandas adds to a column with a gap.
[[nodiscard]] std::string spelling_of(std::string_view level);

// One for each spelling, in the order given.
[[nodiscard]] std::vector<std::string> distinct_levels(const std::vector<std::string>& seen);

class LevelFinder {
 public:
  explicit LevelFinder(const std::vector<std::string>& levels);

  // The level that is written so; else the one of that spelling; else the only one of that value, since a
  // reader may have taken 007 for 7, or trimmed it.
  [[nodiscard]] std::optional<Index> operator()(std::string_view cell) const;

 private:
  std::map<std::string, Index, std::less<>> exact_;
  std::map<std::string, Index> by_spelling_;
  std::map<std::string, std::optional<Index>> by_value_;
};

// The number that stands for a group, however its label is spelled.
[[nodiscard]] double group_of(std::string_view label);

// Warnings of levels that were likely meant as others.
[[nodiscard]] std::vector<std::string> doubts_about(const std::string& column,
                                                    const std::vector<std::string>& levels);

}  // namespace gramian::tabular
