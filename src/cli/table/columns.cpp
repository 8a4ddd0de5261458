#include "cli/table/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "cli/table/cells.hpp"
#include "cli/table/column_finder.hpp"
#include "gramian/error.hpp"

namespace gramian::cli {
namespace {

// Remembers which option has taken each column.
class Claims {
 public:
  explicit Claims(const Heading& heading) : heading_(heading), owners_(heading.names.size()) {}

  std::vector<Index> take(const ColumnFinder& finder, std::string_view option,
                          const std::vector<std::string>& items) {
    std::vector<Index> columns = finder.all(option, items);
    for (const Index j : columns) {
      if (!owners_[j].empty()) {
        throw OptionError(fmt::format("column {} is given to both {} and {}", shown(heading_.names[j]),
                                      owners_[j], option));
      }
      owners_[j] = option;
    }
    return columns;
  }

  std::optional<Index> take_one(const ColumnFinder& finder, std::string_view option,
                                const std::vector<std::string>& items) {
    const std::vector<Index> columns = take(finder, option, items);
    if (columns.size() > 1) throw OptionError(fmt::format("{} takes one column", option));
    return columns.empty() ? std::nullopt : std::optional(columns[0]);
  }

  // The columns left over, without the ids and the index.
  [[nodiscard]] std::vector<Index> rest(const std::vector<Index>& id) const {
    std::vector<Index> columns;
    for (Index j = heading_.has_index ? 1 : 0; j < heading_.width(); ++j) {
      if (owners_[j].empty() && std::find(id.begin(), id.end(), j) == id.end()) columns.push_back(j);
    }
    return columns;
  }

 private:
  const Heading& heading_;
  std::vector<std::string_view> owners_;
};

// Names all such columns at once, so that one more run is enough.
void refuse_text_features(const Heading& heading, const Roles& roles) {
  std::vector<std::string> names;
  std::string argument;
  std::string example;
  for (std::size_t i = 0; i < roles.features.size(); ++i) {
    const Index j = roles.features[i];
    if (roles.is_categorical[i] || heading.text_examples[j].empty()) continue;
    const std::string& name = heading.names[j];
    const bool needs_quoting = std::any_of(name.begin(), name.end(), [](unsigned char c) {
      return c < 0x80 && std::isalnum(c) == 0 && c != '_' && c != '.';
    });
    if (names.empty()) example = heading.text_examples[j];
    argument += (names.empty() ? "" : ",") + (needs_quoting ? std::to_string(j + 1) : name);
    names.push_back(name);
  }
  if (names.empty()) return;
  const bool is_formatted =
      example.find_first_of("0123456789") != std::string::npos &&
      std::none_of(example.begin(), example.end(), [](unsigned char c) { return std::isalpha(c) != 0; });
  throw DataError(fmt::format(
      "{}: there is text, such as {}, in column{} {}. Pass --categorical {} or --ignore {}; or --id, "
      "for a name or a time{}",
      heading.source, shown(example), names.size() > 1 ? "s" : "", listed(names), argument, argument,
      is_formatted ? "; or save it as plain numbers such as -1234.5" : ""));
}

std::vector<std::string> column_names(const Schema& schema) {
  std::vector<std::string> names;
  for (const Schema::Column& column : schema.columns) names.push_back(column.name);
  return names;
}

std::vector<Index> find_by_name(const Heading& heading, const std::vector<std::string>& names,
                                std::string_view owner) {
  const ColumnFinder finder(heading);
  std::vector<Index> columns;
  std::vector<std::string> missing;
  std::set<Index> taken;
  for (const std::string& name : names) {
    const auto column = finder.named(name);
    if (column && taken.insert(*column).second) {
      columns.push_back(*column);
    } else {
      missing.push_back(name);
    }
  }
  if (missing.empty()) return columns;
  throw DataError(
      fmt::format("{} lacks {} column(s) of {}: {}", heading.source, missing.size(), owner, listed(missing)));
}

}  // namespace

Roles choose_roles(const Heading& heading, const ColumnChoice& choice) {
  const ColumnFinder finder(heading);
  Claims claims(heading);
  Roles roles;
  roles.id = finder.all("--id", choice.id);
  roles.targets = claims.take(finder, "--target", choice.targets);
  roles.weights = claims.take_one(finder, "--weights", choice.weights);
  roles.exposure = claims.take_one(finder, "--exposure", choice.exposure);
  claims.take(finder, "--ignore", choice.ignore);
  roles.features =
      choice.columns.empty() ? claims.rest(roles.id) : claims.take(finder, "--columns", choice.columns);
  if (roles.features.empty()) {
    throw DataError(fmt::format("{}: no column is left to learn from", heading.source));
  }

  roles.is_categorical.resize(roles.features.size());
  for (const Index j : finder.all("--categorical", choice.categorical)) {
    const auto feature = std::find(roles.features.begin(), roles.features.end(), j);
    if (feature == roles.features.end()) {
      throw OptionError(
          fmt::format("--categorical {}: that column is not among the features", shown(heading.names[j])));
    }
    roles.is_categorical[feature - roles.features.begin()] = true;
  }
  refuse_text_features(heading, roles);
  // Prediction will look the features up by name, so each name must be unique.
  for (const Index j : roles.features) static_cast<void>(finder.named(heading.names[j]));
  return roles;
}

Schema schema_of(const Heading& heading, const Roles& roles) {
  Schema schema;
  for (const Index j : roles.features) schema.columns.push_back({heading.names[j]});
  for (const Index j : roles.targets) schema.targets.push_back(heading.names[j]);
  if (!heading.has_header) schema.headerless_width = heading.width();
  return schema;
}

void align_roles(Roles& roles, const Heading& heading, const Schema& schema,
                 const std::string& first_source) {
  if (heading.has_header == schema.headerless_width.has_value()) {
    throw DataError(fmt::format("of {} and {}, only one has a header", first_source, heading.source));
  }
  if (schema.headerless_width && *schema.headerless_width != heading.width()) {
    throw DataError(fmt::format("{} has {} columns, and {} has {}", heading.source, heading.width(),
                                first_source, *schema.headerless_width));
  }
  const std::vector<Index> features = find_by_name(heading, column_names(schema), first_source);
  std::map<Index, bool> unmatched;
  for (std::size_t i = 0; i < roles.features.size(); ++i) {
    unmatched[roles.features[i]] = roles.is_categorical[i];
  }
  roles.features = features;
  roles.is_categorical.clear();
  for (const Index j : features) {
    roles.is_categorical.push_back(unmatched[j]);
    unmatched.erase(j);
  }
  if (!unmatched.empty()) {
    throw DataError(fmt::format("{} has a column {} that {} lacks; choose with --columns", heading.source,
                                shown(heading.names[unmatched.begin()->first]), first_source));
  }
  roles.targets = find_by_name(heading, schema.targets, first_source);
}

Roles match_roles(const Heading& heading, const ColumnChoice& choice, const Schema& schema) {
  const ColumnFinder finder(heading);
  Claims claims(heading);
  Roles roles;
  roles.id = finder.all("--id", choice.id);
  claims.take(finder, "--ignore", choice.ignore);
  roles.exposure = claims.take_one(finder, "--exposure", choice.exposure);
  for (const Schema::Column& column : schema.columns) roles.is_categorical.push_back(!column.levels.empty());
  const Index needed = std::ssize(schema.columns);

  if (choice.columns.empty() && heading.has_header && !schema.headerless_width) {
    roles.features = find_by_name(heading, column_names(schema), "the model");
    return roles;
  }
  roles.features =
      choice.columns.empty() ? claims.rest(roles.id) : claims.take(finder, "--columns", choice.columns);
  if (choice.columns.empty() && choice.ignore.empty() && schema.headerless_width == heading.width() &&
      !heading.has_index) {
    // Laid out as the training table was.
    std::vector<Index> numbered;
    for (const Schema::Column& column : schema.columns) {
      if (const auto j = column_number(column.name, heading.width())) numbered.push_back(*j);
    }
    if (std::ssize(numbered) == needed) roles.features = numbered;
  }
  if (std::ssize(roles.features) != needed) {
    throw DataError(
        fmt::format("{} gives {} columns, and the model takes {}. Without names on both sides they are "
                    "matched by position: choose them with --columns or --ignore",
                    heading.source, roles.features.size(), needed));
  }
  return roles;
}

}  // namespace gramian::cli
