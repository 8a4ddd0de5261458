#include "gramian/kernel.hpp"

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "core/context.hpp"
#include "kernel/bandwidth.hpp"
#include "kernel/evaluate.hpp"
#include "kernel/traits.hpp"

namespace gramian {
namespace {

// A fit adopts a fitted kernel's scales and warps for all of its columns, so beside another it is a function.
Kernel as_part(Kernel kernel) {
  const auto* fitted = std::get_if<FittedKernel>(&kernel.form());
  return fitted != nullptr ? CustomKernel{*fitted} : std::move(kernel);
}

KernelSum as_sum(Kernel kernel) {
  if (const auto* sum = std::get_if<KernelSum>(&kernel.form())) return *sum;
  return {{as_part(std::move(kernel))}, {1.0}};
}

}  // namespace

std::string Kernel::name() const {
  if (const auto* fitted = std::get_if<FittedKernel>(&form_)) return fitted->on_inputs().name();
  std::string text;
  if (const auto* sum = std::get_if<KernelSum>(&form_)) {
    for (std::size_t i = 0; i < std::min(sum->terms.size(), sum->weights.size()); ++i) {
      if (i > 0) text += " + ";
      text += (sum->weights[i] == 1 ? "" : fmt::format("{} * ", sum->weights[i])) + sum->terms[i].name();
    }
    return text;
  }
  if (const auto* product = std::get_if<KernelProduct>(&form_)) {
    for (const Kernel& factor : product->factors) {
      if (!text.empty()) text += " * ";
      text += factor.is<KernelSum>() ? fmt::format("({})", factor.name()) : factor.name();
    }
    return text;
  }
  return std::string(detail::leaf_of(*this).definition.name);
}

Kernel operator+(Kernel a, Kernel b) {
  KernelSum sum = as_sum(std::move(a));
  const KernelSum more = as_sum(std::move(b));
  sum.terms.insert(sum.terms.end(), more.terms.begin(), more.terms.end());
  sum.weights.insert(sum.weights.end(), more.weights.begin(), more.weights.end());
  return sum;
}

Kernel operator*(Kernel a, Kernel b) { return KernelProduct{{as_part(std::move(a)), as_part(std::move(b))}}; }

Kernel operator*(double weight, Kernel kernel) {
  KernelSum sum = as_sum(std::move(kernel));
  for (double& each : sum.weights) each *= weight;
  return sum;
}

RowMatrix kernel_matrix(const Kernel& kernel, const AnyRows& a, const AnyRows& b,
                        const Resources& resources) {
  using namespace detail;
  if (const auto* fitted = std::get_if<FittedKernel>(&kernel.form())) return (*fitted)(a, b, resources);
  const Context context(resources);
  validate_kernel(kernel);
  if (a.cols() != b.cols()) {
    throw DataError(fmt::format("the two sets of rows have {} and {} columns", a.cols(), b.cols()));
  }
  for (const AnyRows* rows : {&a, &b}) {
    check_cells(*rows, rows == &a ? "a" : "b");
    check_domain(kernel, *rows, Vector::Ones(a.cols()));
  }
  require_memory(matrix_bytes(a.rows(), b.rows()), fmt::format("a {} x {} kernel matrix", a.rows(), b.rows()),
                 "take fewer rows at a time");
  auto values = allocate<RowMatrix>(a.rows(), b.rows());
  if (values.size() == 0) return values;

  Kernel ready = kernel;
  if (needs_gamma(kernel)) {
    const AnyRows rows = take_stored(b, Sample(b.rows()).draw(kBandwidthRows, Stream::bandwidth));
    ready = with_median_gamma(kernel, rows, Vector::Ones(rows.rows()));
  }
  const bool bounded = traits_of(ready).bounded;
  Eigen::Map<Matrix> transposed(values.data(), b.rows(), a.rows());
  parallel_ranges(a.rows(), 128, [&](Range r) {
    auto strip = transposed.middleCols(r.begin, r.size);
    evaluate_kernel(ready, b, a.middleRows(r.begin, r.size), strip);
    if (!bounded) check_result(strip, "the kernel");
  });
  return values;
}

}  // namespace gramian
