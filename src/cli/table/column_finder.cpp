#include "cli/table/column_finder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/parse.hpp"
#include "gramian/error.hpp"
#include "table/cells.hpp"

namespace gramian::cli {

std::vector<std::string> findable_names(const Heading& heading) {
  std::vector<std::string> names = heading.names;
  if (!heading.left_out.contains(0) || names[0] != "1") return names;
  for (int copy = 0; names[0] == "1" || std::ranges::count(names, names[0]) > 1; ++copy) {
    names[0] = copy == 0 ? "Unnamed: 0" : fmt::format("Unnamed: 0.{}", copy);
  }
  return names;
}

std::optional<Index> column_number(std::string_view text, Index width) {
  const Index number = detail::parse_exactly<Index>(text).value_or(0);
  return number >= 1 && number <= width ? std::optional(number - 1) : std::nullopt;
}

ColumnFinder::ColumnFinder(const Heading& heading)
    : heading_(heading), named_(findable_names(heading), heading.source), owners_(heading.names.size()) {}

std::vector<Index> ColumnFinder::all(std::string_view option, const std::vector<std::string>& items) const {
  std::vector<Index> columns;
  for (std::string_view item : items) {
    while (!named_(item) && item.find(',') != std::string_view::npos) {
      add(columns, option, item.substr(0, item.find(',')));
      item.remove_prefix(item.find(',') + 1);
    }
    add(columns, option, item);
  }
  if (std::set(columns.begin(), columns.end()).size() < columns.size()) {
    throw OptionError(fmt::format("{} names a column twice", option));
  }
  return columns;
}

std::vector<Index> ColumnFinder::claim(std::string_view option, const std::vector<std::string>& items) {
  std::vector<Index> columns = all(option, items);
  for (const Index j : columns) {
    if (!owners_[j].empty()) {
      throw OptionError(
          fmt::format("column {} is given to both {} and {}", shown(heading_.names[j]), owners_[j], option));
    }
    owners_[j] = option;
  }
  return columns;
}

std::optional<Index> ColumnFinder::claim_one(std::string_view option, const std::vector<std::string>& items) {
  const std::vector<Index> columns = claim(option, items);
  if (columns.size() > 1) throw OptionError(fmt::format("{} takes one column", option));
  return columns.empty() ? std::nullopt : std::optional(columns[0]);
}

std::vector<Index> ColumnFinder::unclaimed(const std::vector<Index>& id) const {
  std::vector<Index> columns;
  for (Index j = 0; j < heading_.width(); ++j) {
    if (owners_[j].empty() && !heading_.left_out.contains(j) && std::ranges::count(id, j) == 0) {
      columns.push_back(j);
    }
  }
  return columns;
}

void ColumnFinder::add(std::vector<Index>& columns, std::string_view option, std::string_view item) const {
  if (const auto column = named_(item)) return columns.push_back(*column);
  item = trimmed(item);
  const std::size_t dash = item.find('-');
  const auto first = column_number(item.substr(0, dash), heading_.width());
  const auto last =
      dash == std::string_view::npos ? first : column_number(item.substr(dash + 1), heading_.width());
  if (!first || !last || *last < *first) {
    throw OptionError(fmt::format(
        "{} {}: {} has no such column. {}", option, shown(item), heading_.source,
        heading_.has_header ? "It has " + listed(heading_.names)
                            : fmt::format("It has no header, so give a number from 1 to {}, or pass --header",
                                          heading_.width())));
  }
  for (Index j = *first; j <= *last; ++j) columns.push_back(j);
}

}  // namespace gramian::cli
