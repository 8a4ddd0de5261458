#include "kernel/terms.hpp"

#include <cmath>

#include "kernel/learned.hpp"
#include "kernel/traits.hpp"

namespace gramian::detail {
namespace {

std::vector<KernelTerm> learned_terms(const Learned& kernel) {
  std::vector<KernelTerm> terms{{"rbf", kernel.variances(0), {}, {}},
                                {"matern", kernel.variances(1), {{"nu", 1.5}}, {}},
                                {"matern", kernel.variances(2), {{"nu", 0.5}}, {}},
                                {"laplacian", kernel.variances(kProductTerm), {}, {}},
                                {"linear", kernel.weights.col(kRadialTerms).sum(), {}, {}}};
  for (Index t = 0; t < kLearnedTerms; ++t) {
    terms[t].length_scales = kernel.weights.col(t).array().pow(t == kProductTerm ? -1 : -0.5);
  }
  return terms;
}

KernelTerm named_term(const Kernel& kernel, Index width) {
  const Leaf leaf = leaf_of(kernel);
  const double gamma = value_of(leaf.parameters, "gamma").value_or(1);
  const MedianHeuristic& rule = leaf.definition.median_heuristic;
  const double power = rule.distance == simd::Pairing::l1_distance ? rule.power : 2 * rule.power;
  return {kernel.name(), 1, leaf.parameters, Vector::Constant(width, std::pow(gamma, -1 / power))};
}

}  // namespace

std::vector<KernelTerm> terms_of(const Kernel& kernel, Index width) {
  if (const Learned* learned = learned_of(kernel)) return learned_terms(*learned);
  if (is_leaf(kernel)) return {named_term(kernel, width)};
  const auto* sum = std::get_if<KernelSum>(&kernel.form());
  const std::vector<Kernel>& parts = *parts_of(kernel);
  std::vector<KernelTerm> terms;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (KernelTerm& term : terms_of(parts[i], width)) {
      if (sum != nullptr) term.weight *= sum->weights[i];
      terms.push_back(std::move(term));
    }
  }
  return terms;
}

}  // namespace gramian::detail
