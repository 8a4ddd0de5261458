#include "cli/table/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <utility>

#include "cli/table/cells.hpp"
#include "cli/table/column_finder.hpp"
#include "cli/table/dates.hpp"
#include "gramian/error.hpp"

namespace gramian::cli {
namespace {

enum class Text { words, times, formatted };

Text kind_of(std::string_view example) {
  return looks_like_time(example) ? Text::times : looks_formatted(example) ? Text::formatted : Text::words;
}

std::string advice_for(Text kind, const std::string& example, const std::string& columns,
                       const std::string& argument, bool takes_dates) {
  if (kind == Text::times) {
    return fmt::format(
        "there are dates or times, such as {}, in {}. Pass --id {} to copy them to the output, or "
        "--ignore {}; {}",
        shown(example), columns, argument, argument,
        takes_dates ? "to learn from dates whose form is in doubt, give it, as in --date-format %d/%m/%Y"
                    : "or --time, if pca or outliers is to know when each row was observed");
  }
  if (kind == Text::formatted) {
    return fmt::format(
        "there are figures that are not plain numbers, such as {}, in {}; save it as plain numbers "
        "such as -1234.5. If they are codes, pass --categorical {} or --ignore {}",
        shown(example), columns, argument, argument);
  }
  return fmt::format(
      "there is text, such as {}, in {}. Pass --categorical {} or --ignore {}; --categorize-text, for "
      "all columns of text; or --id, for a name",
      shown(example), columns, argument, argument);
}

// Names all such columns at once, so that one more run is enough.
void refuse_text_features(const Heading& heading, const Roles& roles, const ColumnChoice& choice) {
  struct Found {
    std::vector<std::string> names;
    std::string argument;
    std::string example;
  };
  std::map<Text, Found> kinds;
  for (std::size_t i = 0; i < roles.features.size(); ++i) {
    const Index j = roles.features[i];
    if (roles.is_categorical[i] || heading.text_examples[j].empty()) continue;
    if (choice.needs_target && parse_date(heading.text_examples[j], choice.date_format)) continue;
    const std::string& name = heading.names[j];
    const bool needs_quoting = std::any_of(name.begin(), name.end(), [](unsigned char c) {
      return c < 0x80 && std::isalnum(c) == 0 && c != '_' && c != '.';
    });
    Found& found = kinds[kind_of(heading.text_examples[j])];
    if (found.names.empty()) found.example = heading.text_examples[j];
    found.argument += (found.names.empty() ? "" : ",") + (needs_quoting ? std::to_string(j + 1) : name);
    found.names.push_back(name);
  }
  std::string message;
  for (const auto& [kind, found] : kinds) {
    message += (message.empty() ? ": " : ".\nAlso, ") +
               advice_for(kind, found.example,
                          (found.names.size() > 1 ? "columns " : "column ") + listed(found.names),
                          found.argument, choice.needs_target);
  }
  if (!message.empty()) throw DataError(heading.source + message);
}

// The label is the only column with a name.
Roles sparse_roles(const Heading& heading, const ColumnChoice& choice) {
  for (const auto* option : {&choice.columns, &choice.ignore, &choice.categorical, &choice.weights,
                             &choice.exposure, &choice.groups, &choice.time}) {
    if (option->empty()) continue;
    throw OptionError(
        fmt::format("{} is a LIBSVM file, whose only column to choose is the label, for --target or --id",
                    heading.source));
  }
  const ColumnFinder finder(heading);
  Roles roles;
  roles.id = finder.all("--id", choice.id);
  roles.targets = choice.needs_target && choice.targets.empty() ? std::vector<Index>{0}
                                                                : finder.all("--target", choice.targets);
  return roles;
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
  if (heading.is_sparse) return sparse_roles(heading, choice);
  if (choice.needs_target && choice.targets.empty()) {
    throw OptionError(
        fmt::format("--target is required; {} has the columns {}", heading.source, listed(heading.names)));
  }
  ColumnFinder finder(heading);
  Roles roles;
  roles.id = finder.all("--id", choice.id);
  roles.targets = finder.claim("--target", choice.targets);
  roles.weights = finder.claim_one("--weights", choice.weights);
  roles.exposure = finder.claim_one("--exposure", choice.exposure);
  roles.groups = finder.claim_one("--groups", choice.groups);
  // With a target, the time is a feature too, so that new rows bring their own.
  roles.time = ColumnFinder(finder).claim_one("--time", choice.time);
  if (!choice.needs_target) finder.claim_one("--time", choice.time);
  finder.claim("--ignore", choice.ignore);
  roles.features =
      choice.columns.empty() ? finder.unclaimed(roles.id) : finder.claim("--columns", choice.columns);
  if (roles.time && choice.needs_target) {
    const bool is_left_out =
        !choice.columns.empty() || std::ranges::count(finder.all("--ignore", choice.ignore), *roles.time) > 0;
    if (!is_left_out && std::ranges::count(roles.features, *roles.time) == 0) {
      roles.features.push_back(*roles.time);
    }
    if (std::ranges::count(roles.features, *roles.time) > 0) roles.time.reset();
  }
  const auto is_date = [&](const std::string& example) {
    return parse_date(example, choice.date_format).has_value();
  };
  if (!choice.date_format.empty() && std::ranges::none_of(heading.text_examples, is_date)) {
    throw OptionError(
        fmt::format("--date-format {}: no column of {} has that form. Digits alone are a number, so save "
                    "such dates as 2024-03-01",
                    choice.date_format, heading.source));
  }
  if (roles.features.empty()) {
    throw DataError(fmt::format("{}: no column is left to learn from", heading.source));
  }

  for (const Index j : roles.features) {
    const std::string& example = heading.text_examples[j];
    roles.is_categorical.push_back(choice.text_is_categorical && !example.empty() &&
                                   kind_of(example) == Text::words &&
                                   !parse_date(example, choice.date_format));
  }
  for (const Index j : finder.all("--categorical", choice.categorical)) {
    const auto feature = std::find(roles.features.begin(), roles.features.end(), j);
    if (feature == roles.features.end()) {
      throw OptionError(
          fmt::format("--categorical {}: that column is not among the features", shown(heading.names[j])));
    }
    roles.is_categorical[feature - roles.features.begin()] = true;
  }
  refuse_text_features(heading, roles, choice);
  // Prediction will look the features up by name, so each name must be unique.
  for (const Index j : roles.features) static_cast<void>(finder.named(heading.names[j]));
  return roles;
}

std::optional<Index> time_feature(const Heading& heading, const Roles& roles, const ColumnChoice& choice) {
  if (choice.time.empty() || roles.time) return std::nullopt;
  const Index column = ColumnFinder(heading).all("--time", choice.time).front();
  const Index feature = std::ranges::find(roles.features, column) - roles.features.begin();
  if (!roles.is_categorical.at(feature)) return feature;
  throw OptionError(
      fmt::format("--time {}: that column is a category, which has no order", shown(heading.names[column])));
}

Schema schema_of(const Heading& heading, const Roles& roles, const std::string& date_format) {
  Schema schema;
  for (std::size_t i = 0; i < roles.features.size(); ++i) {
    const Index j = roles.features[i];
    schema.columns.push_back({heading.names[j]});
    const auto date = parse_date(heading.text_examples[j], date_format);
    if (date && !roles.is_categorical[i]) schema.columns.back().clock = clock_of(*date);
  }
  for (const Index j : roles.targets) schema.targets.push_back(heading.names[j]);
  if (!heading.has_header) schema.headerless_width = heading.width();
  return schema;
}

std::vector<std::string> column_names(const Schema& schema) {
  std::vector<std::string> names;
  for (const Schema::Column& column : schema.columns) names.push_back(column.name);
  return names;
}

void align_roles(Roles& roles, const Heading& heading, const Schema& schema,
                 const std::string& first_source) {
  if (heading.is_sparse != schema.columns.empty()) {
    throw DataError(fmt::format("of {} and {}, only one is a LIBSVM file", first_source, heading.source));
  }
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
  if (heading.is_sparse && !schema.is_plain()) {
    throw DataError(fmt::format("{} is a LIBSVM file, but the model takes a table with categories or dates",
                                heading.source));
  }
  if (heading.is_sparse) return sparse_roles(heading, choice);
  ColumnFinder finder(heading);
  Roles roles;
  roles.id = finder.all("--id", choice.id);
  finder.claim("--ignore", choice.ignore);
  roles.exposure = finder.claim_one("--exposure", choice.exposure);
  roles.groups = finder.claim_one("--groups", choice.groups);
  roles.time = finder.claim_one("--time", choice.time);
  for (const Schema::Column& column : schema.columns) roles.is_categorical.push_back(!column.levels.empty());
  const Index needed =
      schema.columns.empty() ? schema.headerless_width.value_or(0) : std::ssize(schema.columns);

  if (choice.columns.empty() && heading.has_header && !schema.headerless_width) {
    roles.features = find_by_name(heading, column_names(schema), "the model");
    if (roles.time && std::ranges::count(roles.features, *roles.time) > 0) roles.time.reset();
    return roles;
  }
  roles.features =
      choice.columns.empty() ? finder.unclaimed(roles.id) : finder.claim("--columns", choice.columns);
  if (choice.columns.empty() && choice.ignore.empty() && schema.headerless_width == heading.width() &&
      heading.left_out.empty()) {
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
