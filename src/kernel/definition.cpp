// Between the public types of kernels and their definitions. A kernel needs no type of its own: without one
// it is a CustomKernel that carries its name.
#include "kernel/definition.hpp"

#include "core/checks.hpp"
#include "core/overloaded.hpp"

namespace gramian {
namespace detail {

Registry<KernelDefinition>& kernel_registry() {
  static Registry<KernelDefinition> registry("kernel");
  return registry;
}

Parameter gamma_parameter() {
  return {"gamma", std::nullopt, check_positive, false, "The inverse bandwidth, for scaled columns,"};
}

Leaf leaf_of(const Kernel& kernel) {
  static const KernelDefinition own{.name = "custom", .traits = {.semidefinite = false}};
  // Its inputs are clamped, which bounds the linear term.
  static const KernelDefinition learned{.name = "learned",
                                        .traits = {.bounded = true, .local = true, .tabular = true}};
  const auto leaf = [](std::string_view name, std::optional<double> gamma = {}, Parameters others = {}) {
    if (gamma) others.emplace("gamma", *gamma);
    return Leaf{kernel_registry().at(name), std::move(others)};
  };
  return std::visit(
      Overloaded{
          [&](const Rbf& k) { return leaf("rbf", k.gamma); }, [&](const Linear&) { return leaf("linear"); },
          [&](const Polynomial& k) {
            return leaf("poly", k.gamma, {{"degree", k.degree}, {"coef0", k.coef0}});
          },
          [&](const Laplacian& k) { return leaf("laplacian", k.gamma); },
          [&](const Matern& k) {
            return leaf("matern", k.gamma, {{"nu", k.nu}});
          },
          [&](const Cosine&) { return leaf("cosine"); }, [&](const Sobolev&) { return leaf("sobolev"); },
          [&](const Precomputed&) { return leaf("precomputed"); },
          [&](const CustomKernel& k) {
            return k.name.empty() ? Leaf{own, k.parameters} : leaf(k.name, {}, k.parameters);
          },
          [&](const Learned&) {
            return Leaf{learned, {}};
          },
          [&](const FittedKernel& k) { return leaf_of(k.on_inputs()); },
          [&](const auto&) -> Leaf { throw Error("a sum or a product of kernels has no definition"); }},
      kernel.form());
}

}  // namespace detail

Kernel named_kernel(std::string_view name, const Parameters& parameters) {
  const detail::KernelDefinition& definition = detail::kernel_registry().at(name);
  Parameters all = detail::completed(parameters, definition.parameters, fmt::format("the {} kernel", name));
  const auto gamma = detail::value_of(all, "gamma");
  if (name == "rbf") return Rbf{gamma};
  if (name == "linear") return Linear{};
  if (name == "poly") return Polynomial{static_cast<int>(all["degree"]), gamma, all["coef0"]};
  if (name == "laplacian") return Laplacian{gamma};
  if (name == "matern") return Matern{all["nu"], gamma};
  if (name == "cosine") return Cosine{};
  if (name == "sobolev") return Sobolev{};
  if (name == "precomputed") return Precomputed{};
  return CustomKernel{.parameters = std::move(all), .name = std::string(name)};
}

std::vector<std::string> kernel_names() { return detail::kernel_registry().names(); }

}  // namespace gramian
