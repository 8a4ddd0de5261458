#include "cli/table/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "cli/table/column_finder.hpp"
#include "gramian/error.hpp"
#include "table/cells.hpp"
#include "table/dates.hpp"

namespace gramian::cli {
namespace {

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

std::vector<Schema::Column> columns_named(const std::vector<std::string>& names) {
  std::vector<Schema::Column> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back({name});
  return columns;
}

std::vector<Index> find_by_name(const Heading& heading, const std::vector<Schema::Column>& columns,
                                std::string_view owner) {
  return ColumnFinder(heading).names().places_of(columns, owner);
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
    if (std::ranges::count(roles.features, *roles.time) > 0) std::swap(roles.time, roles.time_as_feature);
  }
  if (roles.features.empty()) {
    throw DataError(fmt::format("{}: no column is left to learn from", heading.source));
  }

  // Prediction will look the features up by name, so each name must be unique.
  for (const Index j : roles.features) static_cast<void>(finder.names()(heading.names[j]));
  return roles;
}

std::optional<Index> time_feature(const Roles& roles) {
  if (!roles.time_as_feature) return std::nullopt;
  return std::ranges::find(roles.features, *roles.time_as_feature) - roles.features.begin();
}

FirstLook first_look(const Heading& heading, const Roles& roles, const ColumnChoice& choice,
                     const TableUse& use) {
  std::set<Index> declared = heading.categories;
  for (const Index j : ColumnFinder(heading).all("--categorical", choice.categorical)) {
    if (std::ranges::count(roles.features, j) == 0) {
      throw OptionError(
          fmt::format("--categorical {}: that column is not among the features", shown(heading.names[j])));
    }
    declared.insert(j);
  }
  FirstLook look;
  const std::vector<std::string> names = findable_names(heading);
  for (const Index j : roles.features) {
    Schema::Column& column = look.schema.columns.emplace_back(Schema::Column{names[j]});
    Reading& reading = look.readings.emplace_back(declared.contains(j) ? Reading::category : Reading::known);
    if (declared.contains(j) || heading.first_cells.empty()) continue;
    if (heading.first_cells[j].empty()) {
      reading = Reading::blank;
    } else if (auto figures = column_of_figures(column.name, heading.first_cells[j], use)) {
      column = std::move(*figures);
      if (column.clock && heading.zones.contains(j)) column.clock->zone = heading.zones.at(j);
    } else {
      const bool is_declared = choice.text_is_categorical && !holds_dates(heading.first_cells[j], use);
      reading = is_declared ? Reading::category : Reading::text;
    }
  }
  const auto has_that_form = [&](const TextCounts& cells) {
    return !holds_numbers(cells) && std::ranges::any_of(cells, [&](const auto& entry) {
      return parse_date(entry.first, use.date_format).has_value();
    });
  };
  if (!use.date_format.empty() && std::ranges::none_of(heading.first_cells, has_that_form)) {
    throw OptionError(
        fmt::format("--date-format {}: no column of {} has that form. Digits alone are a number, so save "
                    "such dates as 2024-03-01",
                    use.date_format, heading.source));
  }
  for (const Index j : roles.targets) look.schema.targets.push_back(names[j]);
  if (!heading.has_header) look.schema.headerless_width = heading.width();
  return look;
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
  std::set<Index> unmatched(roles.features.begin(), roles.features.end());
  roles.features = find_by_name(heading, columns_named(column_names(schema)), first_source);
  for (const Index j : roles.features) unmatched.erase(j);
  if (!unmatched.empty()) {
    throw DataError(fmt::format("{} has a column {} that {} lacks; choose with --columns", heading.source,
                                shown(heading.names[*unmatched.begin()]), first_source));
  }
  roles.targets = find_by_name(heading, columns_named(schema.targets), first_source);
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
  const Index needed =
      schema.columns.empty() ? schema.headerless_width.value_or(0) : std::ssize(schema.columns);

  if (choice.columns.empty() && heading.has_header && !schema.headerless_width) {
    roles.features = find_by_name(heading, schema.columns, "the model");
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
