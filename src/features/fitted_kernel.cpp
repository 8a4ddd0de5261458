#include "features/fitted_kernel.hpp"

#include <limits>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "kernel/terms.hpp"

namespace gramian {
namespace detail {
namespace {

// The mean slope of a warp within a robust standard deviation of its column's median.
double typical_slope(const Warp& warp) {
  const double low = std::max(warp.centre - warp.robust_scale(), warp.low);
  const double high = std::min(warp.centre + warp.robust_scale(), warp.high);
  return std::abs(warp(high) - warp(low)) / (high - low);
}

// From the length scales of the kernel's inputs to those of the columns; none if they do not correspond.
Vector on_columns(const Vector& of_inputs, const FeatureMap& base) {
  if (!base.coding) {
    return of_inputs.size() == base.n_columns() ? Vector(of_inputs.cwiseProduct(base.scale)) : Vector();
  }
  Vector lengths = Vector::Constant(base.n_columns(), std::numeric_limits<double>::infinity());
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
  return lengths;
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

std::vector<KernelTerm> FittedKernel::terms() const {
  std::vector<KernelTerm> terms = detail::terms_of(on_inputs(), state_->base.n_columns());
  for (KernelTerm& term : terms) term.length_scales = detail::on_columns(term.length_scales, state_->base);
  return terms;
}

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
