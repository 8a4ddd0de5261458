#include "options/table.hpp"

#include <fmt/ranges.h>

#include "kernel/definition.hpp"
#include "solve/filter_definition.hpp"

namespace gramian::detail {
namespace {

// The kernel's or the filter's own field reads them.
template <class Definition>
void add_parameters(const Registry<Definition>& registry, std::vector<Option>& table) {
  for (const auto& [name, owners] : parameters_in(registry)) {
    std::vector<std::string> kinds;
    kinds.reserve(owners.size());
    for (const auto& [kind, each] : owners) {
      kinds.push_back(each->fallback ? fmt::format("{} ({} by default)", kind, *each->fallback) : kind);
    }
    const Parameter& last = *owners.rbegin()->second;
    const std::string help = fmt::format("{} of {}{}", last.meaning, alternatives(kinds),
                                         last.fallback ? "" : "; by default from the data");
    table.push_back({name, {true}, last.is_whole ? "COUNT" : "NUMBER", help});
  }
}

template <class Definition, class Test>
std::string names_where(const Registry<Definition>& registry, Test suits) {
  std::vector<std::string> names;
  for (const auto& [name, definition] : registry) {
    if (suits(definition)) names.emplace_back(name);
  }
  return alternatives(std::move(names));
}

}  // namespace

ValueRule in_range(double least, double most) {
  return [least, most](std::string_view name, double value) {
    check_option(value >= least && value <= most, name, value,
                 fmt::format("must be from {} to {}", least, most));
  };
}

void check_tol(std::string_view name, double value) {
  check_option(value >= 0 && value < 1, name, value, "must be at least 0 and below 1");
}

void check_false_alarms(std::string_view name, double value) {
  check_option(value > 0 && value <= 0.5, name, value, "must be above 0, and at most 0.5");
}

void check_at_least_two(std::string_view name, double value) {
  check_option(value >= 2, name, value, "must be at least 2");
}

std::vector<Option> completed_table(std::vector<Option> options) {
  std::vector<Option> table;
  for (Option& option : options) {
    if (!option.field.exists) continue;
    const std::string name = table.emplace_back(std::move(option)).name;
    if (name == "kernel") add_parameters(kernel_registry(), table);
    if (name == "filter") add_parameters(filter_registry(), table);
  }
  return table;
}

std::string alternatives(std::vector<std::string> names) {
  std::string last = std::move(names.back());
  names.pop_back();
  return names.empty() ? last : fmt::format("{} or {}", fmt::join(names, ", "), last);
}

std::string estimators_for(Task task) {
  return names_where(estimator_registry(),
                     [&](const auto& each) { return task == Task::pca || !each.gives_directions_only; });
}

std::string policies_for(Task task) {
  return names_where(row_policy_registry(),
                     [&](const auto& each) { return task == Task::regression || !each.needs_targets; });
}

std::string filters_for(Task task) {
  return names_where(filter_registry(),
                     [&](const auto& each) { return task == Task::regression || each.is_linear(); });
}

void check_fields(const std::vector<Option>& table) {
  for (const Option& option : table) {
    if (option.check && option.field.number) option.check(option.name, *option.field.number);
  }
}

}  // namespace gramian::detail
