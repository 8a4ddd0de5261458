#include "kernel/traits.hpp"

#include <algorithm>
#include <limits>

#include "core/checks.hpp"
#include "kernel/learned.hpp"

namespace gramian::detail {
namespace {

bool any_leaf(const Kernel& kernel, const std::function<bool(const Leaf&)>& test) {
  return std::ranges::any_of(leaves_of(kernel), test);
}

void validate_learned(const Learned& kernel) {
  check_option(kernel.weights.size() > 0, "kernel", "learned",
               "it needs a target to learn from; pass a regression's fitted kernel instead");
  const bool has_shape = kernel.weights.cols() == kLearnedTerms && kernel.variances.size() == kRadialTerms &&
                         kernel.numeric >= 0 && kernel.numeric <= kernel.weights.rows();
  check_option(has_shape && (kernel.weights.array() >= 0).all() && (kernel.variances.array() >= 0).all(),
               "kernel", "learned",
               fmt::format("it needs {} weights for each input and {} variances, none of them negative",
                           kLearnedTerms, kRadialTerms));
}

void validate_leaf(const Kernel& kernel) {
  if (const Learned* learned = learned_of(kernel)) return validate_learned(*learned);
  const Leaf leaf = leaf_of(kernel);
  if (leaf.definition.is_registered()) {
    static_cast<void>(completed(leaf.parameters, leaf.definition.parameters, kernel.name()));
    return;
  }
  const auto& custom = std::get<CustomKernel>(kernel.form());
  check_option(custom.tile || custom.parametric, "kernel", "custom", "it needs a tile function");
  for (const auto& [name, value] : custom.parameters) check_positive(name, value);
}

}  // namespace

const std::vector<Kernel>* parts_of(const Kernel& kernel) {
  if (const auto* fitted = std::get_if<FittedKernel>(&kernel.form())) return parts_of(fitted->on_inputs());
  if (const auto* sum = std::get_if<KernelSum>(&kernel.form())) return &sum->terms;
  if (const auto* product = std::get_if<KernelProduct>(&kernel.form())) return &product->factors;
  return nullptr;
}

std::vector<Leaf> leaves_of(const Kernel& kernel) {
  if (is_leaf(kernel)) return {leaf_of(kernel)};
  std::vector<Leaf> leaves;
  for (const Kernel& part : *parts_of(kernel)) {
    for (Leaf& leaf : leaves_of(part)) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

Kernel map_leaves(const Kernel& kernel, const std::function<Kernel(const Kernel&)>& change) {
  if (is_leaf(kernel)) return change(kernel);
  std::vector<Kernel> changed;
  for (const Kernel& part : *parts_of(kernel)) changed.push_back(map_leaves(part, change));
  if (const auto* sum = std::get_if<KernelSum>(&kernel.form())) return KernelSum{changed, sum->weights};
  return KernelProduct{changed};
}

void validate_kernel(const Kernel& kernel) {
  if (kernel.is<FittedKernel>()) return;
  if (is_leaf(kernel)) return validate_leaf(kernel);
  check_option(!parts_of(kernel)->empty(), "kernel", "()", "a sum or a product needs at least one kernel");
  for (const Kernel& part : *parts_of(kernel)) {
    check_option(!part.is<Precomputed>(), "kernel", kernel.name(), "a precomputed kernel must stand alone");
    check_option(!part.is<FittedKernel>(), "kernel", kernel.name(),
                 "join a fitted kernel to others by + or *");
    validate_kernel(part);
  }
  if (const auto* sum = std::get_if<KernelSum>(&kernel.form())) {
    check_option(sum->weights.size() == sum->terms.size(), "kernel", "sum",
                 "it needs one weight for each term");
    for (const double weight : sum->weights) check_positive("the weight of a kernel", weight);
  }
}

void check_domain(const Kernel& kernel, const AnyRows& x, const Vector& scale) {
  for (const Leaf& leaf : leaves_of(kernel)) {
    const auto& domain = leaf.definition.domain;
    for (Index row = 0; domain && row < x.rows(); ++row) {
      for (Index column = 0; column < x.cols(); ++column) {
        const double value = x(row, column) / scale(column);
        if (std::isnan(value) || (value >= domain->low && value <= domain->high)) continue;
        throw DataError(
            fmt::format("x is {}{} at row {}, column {}; the {} kernel needs values from {} to {}", value,
                        scale(column) == 1 ? "" : " after scaling", row + 1, column + 1, leaf.definition.name,
                        domain->low, domain->high));
      }
    }
  }
}

KernelTraits traits_of(const Kernel& kernel) {
  const auto all = [&](bool KernelTraits::*trait) {
    return !any_leaf(kernel, [&](const Leaf& leaf) { return !(leaf.definition.traits.*trait); });
  };
  return {all(&KernelTraits::bounded),      all(&KernelTraits::local),
          all(&KernelTraits::radial),       all(&KernelTraits::semidefinite),
          all(&KernelTraits::takes_sparse), is_leaf(kernel) && all(&KernelTraits::tabular)};
}

bool has_spectral_measure(const Kernel& kernel) {
  return !any_leaf(kernel, [](const Leaf& leaf) { return leaf.definition.draw_frequency == nullptr; });
}

bool has_parameter(const Kernel& kernel, std::string_view name) {
  return any_leaf(
      kernel, [&](const Leaf& leaf) { return find_parameter(leaf.definition.parameters, name) != nullptr; });
}

double feature_dimension(const Kernel& kernel, Index columns) {
  if (is_leaf(kernel)) {
    const Leaf leaf = leaf_of(kernel);
    const auto dimension = leaf.definition.dimension;
    return dimension != nullptr ? dimension(leaf.parameters, columns)
                                : std::numeric_limits<double>::infinity();
  }
  double total = kernel.is<KernelSum>() ? 0 : 1;
  for (const Kernel& part : *parts_of(kernel)) {
    const double dimension = feature_dimension(part, columns);
    total = kernel.is<KernelSum>() ? total + dimension : total * dimension;
  }
  return total;
}

bool is_open_to_standardising(const Kernel& kernel) {
  if (kernel.is<KernelProduct>() || kernel.is<FittedKernel>()) return false;
  if (kernel.is<KernelSum>()) return std::ranges::all_of(*parts_of(kernel), is_open_to_standardising);
  const Leaf leaf = leaf_of(kernel);
  const bool is_polynomial = leaf.definition.dimension != nullptr && !leaf.definition.traits.bounded &&
                             value_of(leaf.parameters, "coef0") != 0;
  return (is_polynomial || leaf.definition.traits.radial) && !leaf.parameters.contains("gamma");
}

bool needs_gamma(const Kernel& kernel) {
  return any_leaf(kernel, [](const Leaf& leaf) {
    return find_parameter(leaf.definition.parameters, "gamma") != nullptr &&
           !leaf.parameters.contains("gamma");
  });
}

Kernel map_parameters(const Kernel& kernel, const std::function<double(std::string_view, double)>& change) {
  if (!is_leaf(kernel)) {
    std::vector<Kernel> parts;
    for (const Kernel& part : *parts_of(kernel)) parts.push_back(map_parameters(part, change));
    if (kernel.is<KernelProduct>()) return KernelProduct{parts};
    std::vector<double> weights = std::get<KernelSum>(kernel.form()).weights;
    for (std::size_t i = 1; i < weights.size(); ++i) weights[i] = change("weight", weights[i]);
    return KernelSum{parts, weights};
  }
  Leaf leaf = leaf_of(kernel);
  for (auto& [name, value] : leaf.parameters) {
    const Parameter* declared = find_parameter(leaf.definition.parameters, name);
    if (value > 0 &&
        (declared == nullptr || declared->check == check_positive || declared->check == check_not_negative)) {
      value = change(name, value);
    }
  }
  if (leaf.definition.is_registered()) return named_kernel(leaf.definition.name, leaf.parameters);
  if (!kernel.is<CustomKernel>()) return kernel;
  CustomKernel custom = std::get<CustomKernel>(kernel.form());
  custom.parameters = leaf.parameters;
  return custom;
}

KernelSummary summary_of(const Kernel& kernel) {
  KernelSummary summary{kernel.name(), {}, {}};
  if (const Learned* learned = learned_of(kernel); learned != nullptr && !is_still_to_learn(kernel)) {
    summary.term_shares.assign(learned->variances.begin(), learned->variances.end());
    summary.term_shares.push_back(learned->weights.col(kRadialTerms).sum());
  }
  for (const Leaf& leaf : leaves_of(kernel)) {
    for (const Parameter& parameter : leaf.definition.parameters) {
      const double value = leaf.parameters.at(parameter.name);
      if (std::string_view(parameter.name) == "gamma") {
        summary.gammas.push_back(value);
      } else if (is_leaf(kernel)) {
        summary.parameters.emplace_back(parameter.name,
                                        parameter.is_whole ? Report::Value(std::lround(value)) : value);
      }
    }
  }
  return summary;
}

}  // namespace gramian::detail
