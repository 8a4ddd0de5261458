#include "kernel/traits.hpp"

#include <algorithm>
#include <limits>

#include "core/checks.hpp"

namespace gramian::detail {
namespace {

const std::vector<Kernel>* parts_of(const Kernel& kernel) {
  if (const auto* sum = std::get_if<KernelSum>(&kernel.form())) return &sum->terms;
  if (const auto* product = std::get_if<KernelProduct>(&kernel.form())) return &product->factors;
  return nullptr;
}

template <class Form>
concept HasGamma = requires(Form form) {
  form.gamma;
};

}  // namespace

bool any_leaf(const Kernel& kernel, const std::function<bool(const Kernel&)>& test) {
  const auto* parts = parts_of(kernel);
  if (parts == nullptr) return test(kernel);
  return std::any_of(parts->begin(), parts->end(), [&](const Kernel& part) { return any_leaf(part, test); });
}

Kernel map_leaves(const Kernel& kernel, const std::function<Kernel(const Kernel&)>& change) {
  const auto* parts = parts_of(kernel);
  if (parts == nullptr) return change(kernel);
  std::vector<Kernel> changed;
  for (const Kernel& part : *parts) changed.push_back(map_leaves(part, change));
  if (const auto* sum = std::get_if<KernelSum>(&kernel.form())) return KernelSum{changed, sum->weights};
  return KernelProduct{changed};
}

void validate_kernel(const Kernel& kernel) {
  if (const auto* parts = parts_of(kernel)) {
    check_option(!parts->empty(), "kernel", "()", "a sum or a product needs at least one kernel");
    for (const Kernel& part : *parts) {
      check_option(!part.is<Precomputed>(), "kernel", kernel.name(), "a precomputed kernel must stand alone");
      validate_kernel(part);
    }
  }
  if (const auto* sum = std::get_if<KernelSum>(&kernel.form())) {
    check_option(sum->weights.size() == sum->terms.size(), "kernel", "sum",
                 "it needs one weight for each term");
    for (const double weight : sum->weights) check_positive("the weight of a kernel", weight);
  }
  if (const auto gamma = gamma_of(kernel)) check_positive("gamma", *gamma);
  if (const auto* poly = std::get_if<Polynomial>(&kernel.form())) {
    check_count("degree", poly->degree);
    check_not_negative("coef0", poly->coef0);
  }
  if (const auto* matern = std::get_if<Matern>(&kernel.form())) {
    const double nu = matern->nu;
    check_option(nu == 0.5 || nu == 1.5 || nu == 2.5, "nu", nu, "must be 0.5, 1.5 or 2.5");
  }
  if (const auto* custom = std::get_if<CustomKernel>(&kernel.form())) {
    check_option(static_cast<bool>(custom->tile), "kernel", "custom", "it needs a tile function");
  }
}

void check_domain(const Kernel& kernel, const Rows& x, const Vector& scale) {
  if (!any_leaf(kernel, &Kernel::is<Sobolev>)) return;
  for (Index row = 0; row < x.rows(); ++row) {
    for (Index column = 0; column < x.cols(); ++column) {
      const double value = x(row, column) / scale(column);
      if (value >= 0 && value <= 1) continue;
      throw DataError(
          fmt::format("x is {}{} at row {}, column {}; the sobolev kernel needs values from 0 to 1", value,
                      scale(column) == 1 ? "" : " after scaling", row + 1, column + 1));
    }
  }
}

bool has_gamma(const Kernel& leaf) {
  return std::visit([]<class Form>(const Form&) { return HasGamma<Form>; }, leaf.form());
}

std::optional<double> gamma_of(const Kernel& leaf) {
  return std::visit(
      []<class Form>(const Form& form) -> std::optional<double> {
        if constexpr (HasGamma<Form>) return form.gamma;
        return std::nullopt;
      },
      leaf.form());
}

Kernel with_gamma(const Kernel& leaf, double gamma) {
  return std::visit(
      [&]<class Form>(Form form) -> Kernel {
        if constexpr (HasGamma<Form>) form.gamma = gamma;
        return form;
      },
      leaf.form());
}

bool is_shift_invariant(const Kernel& kernel) {
  return !any_leaf(kernel, [](const Kernel& leaf) { return !has_gamma(leaf) || leaf.is<Polynomial>(); });
}

bool is_trusted(const Kernel& kernel) {
  return !kernel.is<Precomputed>() && !any_leaf(kernel, &Kernel::is<CustomKernel>);
}

double feature_dimension(const Kernel& kernel, Index columns) {
  const auto d = static_cast<double>(columns);
  if (kernel.is<Linear>() || kernel.is<Cosine>()) return d;
  if (const auto* poly = std::get_if<Polynomial>(&kernel.form())) {
    double monomials = 1;
    for (int power = 1; power <= poly->degree && monomials < 1e18; ++power) monomials *= (d + power) / power;
    return std::round(monomials);
  }
  const auto* parts = parts_of(kernel);
  if (parts == nullptr) return std::numeric_limits<double>::infinity();
  double total = kernel.is<KernelSum>() ? 0 : 1;
  for (const Kernel& part : *parts) {
    const double dimension = feature_dimension(part, columns);
    total = kernel.is<KernelSum>() ? total + dimension : total * dimension;
  }
  return total;
}

}  // namespace gramian::detail
