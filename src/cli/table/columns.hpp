// Which column of a table plays which part.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/table/feature_reader.hpp"
#include "cli/table/table.hpp"
#include "gramian/model_file.hpp"

namespace gramian::cli {

// As the user gave it. Each item is a name, a number from 1, a range such as 2-5, or a list with commas.
struct ColumnChoice {
  std::vector<std::string> columns{};
  std::vector<std::string> ignore{};
  std::vector<std::string> categorical{};
  std::vector<std::string> targets{};
  std::vector<std::string> weights{};
  std::vector<std::string> id{};
  std::vector<std::string> exposure{};
  std::vector<std::string> groups{};
  std::vector<std::string> time{};
  bool text_is_categorical = false;
  bool needs_target = false;
};

// Positions in one table, counted from 0.
struct Roles {
  std::vector<Index> features;  // or kUnread
  std::vector<Index> targets;
  std::optional<Index> weights;
  std::optional<Index> exposure;
  std::optional<Index> groups;
  std::optional<Index> time;  // unless it is a feature
  std::vector<Index> id;
  std::optional<Index> time_as_feature{};  // if it is one
};

// For training. Throws OptionError for a column that is not there.
[[nodiscard]] Roles choose_roles(const Heading& heading, const ColumnChoice& choice);

// What the first rows of the first training file settle.
struct FirstLook {
  Schema schema;                  // without levels
  std::vector<Reading> readings;  // for each feature
};
[[nodiscard]] FirstLook first_look(const Heading& heading, const Roles& roles, const ColumnChoice& choice,
                                   const TableUse& use);

// The position among the features of the column that --time names, if it is one.
[[nodiscard]] std::optional<Index> time_feature(const Roles& roles);

[[nodiscard]] std::vector<std::string> column_names(const Schema& schema);

// Puts the features and targets of a further training file in the order of the first file's schema.
void align_roles(Roles& roles, const Heading& heading, const Schema& schema, const std::string& first_source);

// For prediction: finds the schema's columns by name or, where one side has no names, by position.
[[nodiscard]] Roles match_roles(const Heading& heading, const ColumnChoice& choice, const Schema& schema);

}  // namespace gramian::cli
