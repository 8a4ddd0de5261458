#include "features/fitted_kernel.hpp"

#include <limits>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "kernel/learned.hpp"
#include "kernel/traits.hpp"

namespace gramian {
namespace detail {
namespace {

// The mean slope of a warp within a robust standard deviation of its column's median.
double typical_slope(const Warp& warp) {
  const double low = std::max(warp.centre - warp.robust_scale(), warp.low);
  const double high = std::min(warp.centre + warp.robust_scale(), warp.high);
  return std::abs(warp(high) - warp(low)) / (high - low);
}

std::vector<KernelTerm> learned_terms(const Learned& kernel, const FeatureMap& base) {
  std::vector<KernelTerm> terms{{"rbf", kernel.variances(0), {}, {}},
                                {"matern", kernel.variances(1), {{"nu", 1.5}}, {}},
                                {"matern", kernel.variances(2), {{"nu", 0.5}}, {}},
                                {"laplacian", kernel.variances(kProductTerm), {}, {}},
                                {"linear", kernel.weights.col(kRadialTerms).sum(), {}, {}}};
  for (Index t = 0; t < kLearnedTerms; ++t) {
    const Vector of_inputs = kernel.weights.col(t).array().pow(t == kProductTerm ? -1 : -0.5);
    Vector& lengths = terms[t].length_scales;
    if (!base.coding) {
      if (of_inputs.size() == base.n_columns()) lengths = of_inputs.cwiseProduct(base.scale);
      continue;
    }
    lengths.setConstant(base.n_columns(), std::numeric_limits<double>::infinity());
    Index input = 0;
    for (const Index column : base.coding->numeric) {
      if (column < lengths.size()) {
        lengths(column) = of_inputs(input) / typical_slope(base.coding->warps[input]);
      }
      ++input;
    }
    for (const Index column : base.coding->own_categorical(lengths.size())) {
      lengths(column) = of_inputs(input++);
    }
  }
  return terms;
}

std::vector<KernelTerm> terms_of(const Kernel& kernel, const FeatureMap& base) {
  if (const Learned* learned = learned_of(kernel)) return learned_terms(*learned, base);
  if (is_leaf(kernel)) {
    const Leaf leaf = leaf_of(kernel);
    const double gamma = value_of(leaf.parameters, "gamma").value_or(1);
    const MedianHeuristic& rule = leaf.definition.median_heuristic;
    const double power = rule.distance == simd::Pairing::l1_distance ? rule.power : 2 * rule.power;
    return {{kernel.name(), 1, leaf.parameters, base.scale / std::pow(gamma, 1 / power)}};
  }
  const auto* sum = std::get_if<KernelSum>(&kernel.form());
  const std::vector<Kernel>& parts = *parts_of(kernel);
  std::vector<KernelTerm> terms;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (KernelTerm& term : terms_of(parts[i], base)) {
      if (sum != nullptr) term.weight *= sum->weights[i];
      terms.push_back(std::move(term));
    }
  }
  return terms;
}

}  // namespace

FittedKernel fitted_kernel_of(const FeatureMap& map) {
  check_option(!map.kernel.is<Precomputed>(), "kernel", "precomputed",
               "it is a matrix, and no function of rows");
  check_option(map.raw != FeatureMap::Raw::additive, "kernel", "learned",
               "version 1.1 fitted this loss by an additive model; fit it again");
  return FittedKernel(std::make_shared<const FittedKernel::State>(FittedKernel::State{map.base()}));
}

}  // namespace detail

RowMatrix FittedKernel::operator()(const AnyRows& a, const AnyRows& b, const Resources& resources) const {
  const detail::Context context(resources);
  const detail::FeatureMap& base = state_->base;
  base.check_rows(a);
  base.check_rows(b);
  return kernel_matrix(base.kernel, base.stored_inputs(a), base.stored_inputs(b));
}

std::vector<KernelTerm> FittedKernel::terms() const { return detail::terms_of(on_inputs(), state_->base); }

Vector FittedKernel::warp(Index column, const Values& values) const {
  const detail::FeatureMap& base = state_->base;
  detail::check_option(column >= 0 && column < base.n_columns(), "column", column,
                       fmt::format("must be from 0 to {}", base.n_columns() - 1));
  detail::check_finite_columns(values, "values");
  if (!base.coding) {
    return (values.array() - (base.shift.size() > 0 ? base.shift(column) : 0)) / base.scale(column);
  }
  detail::check_option(std::ranges::count(base.coding->categorical, column) == 0, "column", column,
                       "it is a category, whose levels have no order to warp");
  const auto place = std::ranges::find(base.coding->numeric, column);
  if (place == base.coding->numeric.end()) return Vector::Zero(values.size());  // it was constant
  const detail::Warp& warp = base.coding->warps[place - base.coding->numeric.begin()];
  return values.unaryExpr([&](double value) { return warp(value); });
}

const Kernel& FittedKernel::on_inputs() const { return state_->base.kernel; }

}  // namespace gramian
