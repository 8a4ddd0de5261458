#include "table/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <set>

#include "gramian/error.hpp"
#include "table/cells.hpp"
#include "table/levels.hpp"

namespace gramian::tabular {
namespace {

// Blank, or what pandas and polars put in a blank's place.
bool is_unnamed(std::string_view name) {
  return name.empty() || folded(name).starts_with("unnamed: ") || name.starts_with("_duplicated_");
}

// A frame that pandas has read and saved again has one more each time: "Unnamed: 0", "Unnamed: 0.1".
bool names_index(std::string_view name) {
  const std::string lower = folded(name);
  return lower == "unnamed: 0" || lower.starts_with("unnamed: 0.") || lower.starts_with("__index_level_") ||
         lower == "rownames" || lower == "row.names";
}

}  // namespace

std::string loose_name(std::string_view name) { return folded(spelling_of(trimmed(name))); }

bool count_from_zero(const std::vector<std::string>& names) {
  std::size_t next = 0;
  return std::ranges::all_of(names, [&](const std::string& name) { return name == std::to_string(next++); });
}

NameFinder::NameFinder(const std::vector<std::string>& names, std::string source)
    : source_(std::move(source)), width_(std::ssize(names)), counts_from_zero_(count_from_zero(names)) {
  for (Index j = 0; j < width_; ++j) {
    exact_[names[j]].push_back(j);
    any_case_[loose_name(names[j])].push_back(j);
  }
}

std::optional<Index> NameFinder::operator()(std::string_view name) const {
  const std::vector<Index>* found = nullptr;
  if (const auto exact = exact_.find(name); exact != exact_.end()) {
    found = &exact->second;
  } else if (const auto other = any_case_.find(loose_name(name)); other != any_case_.end()) {
    found = &other->second;
  }
  if (found == nullptr) return std::nullopt;
  if (found->size() > 1) {
    throw DataError(fmt::format("{}: columns {} and {} are both called {}; rename one", source_,
                                (*found)[0] + 1, (*found)[1] + 1, shown(name)));
  }
  return found->front();
}

std::vector<Index> NameFinder::places_of(const std::vector<Schema::Column>& wanted,
                                         std::string_view owner) const {
  std::vector<Index> places;
  std::vector<std::string> missing;
  std::set<Index> taken;
  for (const Schema::Column& column : wanted) {
    const auto place = column.left_out ? std::nullopt : (*this)(column.name);
    if (!column.left_out && !(place && taken.insert(*place).second)) missing.push_back(column.name);
    places.push_back(place.value_or(kUnread));
  }
  if (missing.empty()) return places;
  std::vector<std::string> names;
  names.reserve(wanted.size());
  for (const Schema::Column& column : wanted) names.push_back(column.name);
  if (std::ssize(names) != width_ || !(count_from_zero(names) || counts_from_zero_)) {
    throw DataError(
        fmt::format("{} lacks {} column(s) of {}: {}", source_, missing.size(), owner, listed(missing)));
  }
  std::iota(places.begin(), places.end(), 0);
  return places;
}

std::vector<Index> saved_indices(const std::vector<std::string>& names) {
  Index leading = std::ranges::find_if_not(names, is_unnamed) - names.begin();
  if (leading == std::ssize(names)) leading = leading > 1 ? 1 : 0;  // a table without names is not all index
  std::vector<Index> places;
  for (Index j = 0; j < std::ssize(names); ++j) {
    if (j < leading || names_index(names[j])) places.push_back(j);
  }
  return places;
}

IdName as_id_name(std::string_view name) {
  static const std::set<std::string> of_counters{"#",      "idx",      "index", "no",     "nr",
                                                 "obs",    "row",      "rowno", "rownum", "rownumber",
                                                 "serial", "serialno", "slno",  "sno",    "srno"};
  std::string letters = folded(name);
  std::erase_if(letters, [](char c) { return c == ' ' || c == '.' || c == '_'; });
  if (of_counters.contains(letters)) return IdName::maybe;
  if (!folded(name).ends_with("id") || name.size() < 2) return IdName::no;
  const auto before = static_cast<unsigned char>(name.size() == 2 ? ' ' : name[name.size() - 3]);
  const bool is_word = std::ispunct(before) != 0 || before == ' ' ||
                       (std::islower(before) != 0 && name[name.size() - 2] == 'I');
  return is_word ? IdName::clear : IdName::maybe;
}

}  // namespace gramian::tabular
