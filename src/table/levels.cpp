#include "table/levels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "gramian/dependence.hpp"
#include "table/cells.hpp"
#include "table/dates.hpp"

namespace gramian::tabular {
namespace {

constexpr std::array<std::string_view, 6> kDittoMarks{"\"", "''", "〃", "”", "„", "ditto"};

std::string without_zero_fraction(std::string_view cell) {
  const std::size_t point = cell.find('.');
  const bool is_whole = point != std::string::npos && point > 0 && parse_number(cell) &&
                        cell.find_first_not_of('0', point + 1) == std::string::npos;
  return std::string(is_whole ? cell.substr(0, point) : cell);
}

// A double cannot tell long serial numbers apart.
std::string value_of(std::string_view cell) {
  constexpr double kLargestExact = 9e15;
  cell = trimmed(cell);
  const std::optional<double> number = is_boolean(cell) ? parse_cell(cell) : parse_number(cell);
  return number && std::abs(*number) < kLargestExact ? fmt::format("{}", *number) : composed(cell);
}

// Such as "4250 USD", "12 kg" or "R$4250". Codes, such as "L12", have their letters first and no sign.
bool are_amounts(const std::vector<std::string>& levels) {
  constexpr std::size_t kFewestAmounts = 12;  // fewer serve well as levels
  const auto unit_in = [](std::string level) {
    const bool has_number = std::erase_if(level, [](char c) {
                              return std::string_view("0123456789.,- ").find(c) != std::string_view::npos;
                            }) > 0;
    return has_number ? level : "";
  };
  if (levels.size() < kFewestAmounts) return false;
  const std::string unit = unit_in(levels.back());
  return !unit.empty() && (!levels.back().starts_with(unit) || !unit_of(unit).empty()) &&
         std::ranges::all_of(levels, [&](const std::string& level) { return unit_in(level) == unit; });
}

}  // namespace

std::string spelling_of(std::string_view level) {
  for (const char* format : {"", kTimeOfDay}) {
    if (const std::optional<Date> date = parse_date(level, format)) {
      return fmt::format("{} seconds", date->seconds - date->utc_offset.value_or(0));
    }
  }
  return is_boolean(level) ? folded(level) : without_zero_fraction(composed(level));
}

std::vector<std::string> distinct_levels(const std::vector<std::string>& seen) {
  std::vector<std::string> levels;
  std::map<std::string, std::size_t> places;
  for (const std::string& each : seen) {
    const auto [place, is_new] = places.emplace(spelling_of(each), levels.size());
    if (is_new) levels.push_back(composed(each));
    levels[place->second] = std::min(levels[place->second], composed(each));
  }
  return levels;
}

LevelFinder::LevelFinder(const std::vector<std::string>& levels) {
  for (Index k = 0; k < std::ssize(levels); ++k) {
    exact_.emplace(levels[k], k);
    by_spelling_.emplace(spelling_of(levels[k]), k);
    const auto [entry, is_new] = by_value_.emplace(value_of(levels[k]), k);
    if (!is_new) entry->second.reset();
  }
}

std::optional<Index> LevelFinder::operator()(std::string_view cell) const {
  if (const auto found = exact_.find(cell); found != exact_.end()) return found->second;
  if (const auto found = by_spelling_.find(spelling_of(cell)); found != by_spelling_.end()) {
    return found->second;
  }
  // No reader pads a fraction, and as a version, 1.10 is not 1.1.
  if (const std::string bare = spelling_of(trimmed(cell));
      bare.ends_with('0') && bare.find('.') < bare.size() && parse_number(bare)) {
    return std::nullopt;
  }
  const auto found = by_value_.find(value_of(cell));
  return found == by_value_.end() ? std::nullopt : found->second;
}

double group_of(std::string_view label) { return group_id(spelling_of(trimmed(label))); }

// "North", "north" and "north." are most likely one level typed in three ways.
std::vector<std::string> doubts_about(const std::string& column, const std::vector<std::string>& levels) {
  std::vector<std::string> doubts;
  const auto ditto = std::ranges::find_first_of(levels, kDittoMarks, {}, folded);
  if (ditto != levels.end()) {
    doubts.push_back(fmt::format(
        "in column {}, {} counts as a level; if it is a ditto mark, write the level above it in its place",
        shown(column), shown(*ditto)));
  }
  if (are_amounts(levels)) {
    doubts.push_back(
        fmt::format("in column {}, cells such as {} count as levels, which have no order; if they are "
                    "amounts, remove their unit",
                    shown(column), shown(levels.back())));
  }
  std::map<std::string, const std::string*> first_spelling;
  for (const std::string& level : levels) {
    std::string key = folded(level);
    std::erase_if(key, [](unsigned char c) { return c <= ' '; });
    if (key.ends_with('.')) key.pop_back();
    const auto [entry, is_new] = first_spelling.emplace(key, &level);
    if (is_new) continue;
    doubts.push_back(fmt::format("in column {}, {} and {} look alike, but count as different levels",
                                 shown(column), shown(*entry->second), shown(level)));
    break;
  }
  return doubts;
}

}  // namespace gramian::tabular
