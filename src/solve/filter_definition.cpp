// Between the public types of filters and their definitions. A filter needs no type of its own: without one
// it is a CustomFilter that carries its name.
#include "solve/filter_definition.hpp"

#include <array>
#include <cmath>

#include "core/checks.hpp"

namespace gramian {
namespace detail {

Registry<FilterDefinition>& filter_registry() {
  static Registry<FilterDefinition> registry("filter");
  return registry;
}

const FilterDefinition& definition_of(const Filter& filter) {
  static const FilterDefinition own{.name = "custom"};
  const auto* custom = std::get_if<CustomFilter>(&filter);
  return custom != nullptr && custom->name.empty() ? own : filter_registry().at(filter_name(filter));
}

Parameters parameters_of(const Filter& filter) {
  return std::visit(
      [](const auto& form) {
        Parameters parameters;
        if constexpr (requires { form.parameters; }) parameters = form.parameters;
        if constexpr (requires { form.order; }) parameters["order"] = form.order;
        if constexpr (requires { form.step_size; }) {
          if (form.step_size) parameters["step_size"] = *form.step_size;
        }
        return parameters;
      },
      filter);
}

Parameter step_size_parameter() {
  return {"step_size", std::nullopt, check_positive, false,
          "The step, at most 1 over the largest eigenvalue,"};
}

double geometric_sum(double t, double fall, double power, double limit) {
  if (t == 0) return limit;
  return fall >= 1 ? 1 / t : -std::expm1(power * std::log1p(-fall)) / t;
}

}  // namespace detail

std::string filter_name(const Filter& filter) {
  static constexpr std::array<const char*, std::variant_size_v<Filter>> kNames{
      "tikhonov", "iterated-tikhonov", "cutoff", "landweber", "nu-method", "cg", "custom"};
  const auto* custom = std::get_if<CustomFilter>(&filter);
  return custom != nullptr && !custom->name.empty() ? custom->name : kNames[filter.index()];
}

Filter named_filter(std::string_view name, const Parameters& parameters) {
  Parameters all = detail::completed(parameters, detail::filter_registry().at(name).parameters,
                                     fmt::format("the {} filter", name));
  const auto step_size = detail::value_of(all, "step_size");
  if (name == "tikhonov") return Tikhonov{};
  if (name == "iterated-tikhonov") return IteratedTikhonov{static_cast<int>(all["order"])};
  if (name == "cutoff") return Cutoff{};
  if (name == "landweber") return Landweber{step_size};
  if (name == "nu-method") return NuMethod{all["order"], step_size};
  if (name == "cg") return ConjugateGradient{};
  return CustomFilter{.name = std::string(name), .parameters = std::move(all)};
}

std::vector<std::string> filter_names() { return detail::filter_registry().names(); }

}  // namespace gramian
