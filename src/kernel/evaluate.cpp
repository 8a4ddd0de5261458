#include "kernel/evaluate.hpp"

#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/overloaded.hpp"

namespace gramian::detail {
namespace {

using simd::Pairing;
using simd::Profile;

RowMatrix unit_rows(const Rows& x) {
  RowMatrix unit = x;
  for (Index i = 0; i < unit.rows(); ++i) {
    const double length = unit.row(i).stableNorm();
    if (length > 0) unit.row(i) /= length;
  }
  return unit;
}

simd::TileFormula matern_formula(const Matern& kernel) {
  const Profile profile = kernel.nu < 1   ? Profile::matern12
                          : kernel.nu < 2 ? Profile::matern32
                                          : Profile::matern52;
  const double gamma = kernel.gamma.value();
  return {Pairing::squared_distance, profile, 2 * kernel.nu * gamma * gamma};
}

Matrix custom_tile(const CustomKernel& kernel, const Rows& a, const Rows& b) {
  Matrix tile = kernel.tile(a, b);
  if (tile.rows() != a.rows() || tile.cols() != b.rows()) {
    throw OptionError(fmt::format("kernel: it returned a {} x {} matrix for {} rows against {}", tile.rows(),
                                  tile.cols(), a.rows(), b.rows()));
  }
  if (!tile.allFinite()) throw DataError("the kernel returned NaN or infinity");
  return tile;
}

}  // namespace

void evaluate_formula(const simd::TileFormula& formula, const Rows& a, const Rows& b,
                      Eigen::Ref<Matrix> out) {
  const auto span = [](const Rows& x) {
    return simd::RowSpan{x.data(), static_cast<std::size_t>(x.rows()),
                         static_cast<std::size_t>(x.outerStride())};
  };
  simd::evaluate_tile(formula, span(a), span(b), a.cols(), out.data(), out.outerStride());
}

void evaluate_kernel(const Kernel& kernel, const Rows& a, const Rows& b, Eigen::Ref<Matrix> out) {
  if (out.size() == 0) return;
  const auto by = [&](const simd::TileFormula& formula) { evaluate_formula(formula, a, b, out); };
  const auto part = [&](const Kernel& inner) {
    Matrix tile(a.rows(), b.rows());
    evaluate_kernel(inner, a, b, tile);
    return tile;
  };
  std::visit(
      Overloaded{[&](const Rbf& k) {
                   by({Pairing::squared_distance, Profile::decay, k.gamma.value()});
                 },
                 [&](const Linear&) { by({Pairing::dot}); },
                 [&](const Polynomial& k) {
                   by({Pairing::dot, Profile::power, k.gamma.value(), k.coef0, k.degree});
                 },
                 [&](const Laplacian& k) {
                   by({Pairing::l1_distance, Profile::decay, k.gamma.value()});
                 },
                 [&](const Matern& k) { by(matern_formula(k)); },
                 [&](const Cosine&) { evaluate_formula({Pairing::dot}, unit_rows(a), unit_rows(b), out); },
                 [&](const Sobolev&) { by({Pairing::sobolev}); },
                 [&](const Precomputed&) {
                   throw OptionError("kernel = precomputed: there is no function to evaluate");
                 },
                 [&](const CustomKernel& k) { out = custom_tile(k, a, b); },
                 [&](const KernelSum& k) {
                   out.setZero();
                   for (std::size_t i = 0; i < k.terms.size(); ++i) out += k.weights[i] * part(k.terms[i]);
                 },
                 [&](const KernelProduct& k) {
                   out.setOnes();
                   for (const Kernel& factor : k.factors) out.array() *= part(factor).array();
                 }},
      kernel.form());
}

Vector kernel_diagonal(const Kernel& kernel, const Rows& x) {
  const auto* custom = std::get_if<CustomKernel>(&kernel.form());
  if (custom != nullptr && custom->diagonal) {
    Vector diagonal = custom->diagonal(x);
    if (diagonal.size() != x.rows() || !diagonal.allFinite()) {
      throw OptionError(
          fmt::format("kernel: its diagonal must be {} finite numbers, one for each row", x.rows()));
    }
    return diagonal;
  }
  // Reading it from tiles gives the very bits that the tiles hold. Calls to a user's kernel are dear.
  const Index side = custom != nullptr ? 64 : 8;
  Vector diagonal(x.rows());
  Matrix tile(side, side);
  for (Index at = 0; at < x.rows(); at += side) {
    const Index size = std::min(side, x.rows() - at);
    evaluate_kernel(kernel, x.middleRows(at, size), x.middleRows(at, size), tile.topLeftCorner(size, size));
    diagonal.segment(at, size) = tile.diagonal().head(size);
  }
  return diagonal;
}

}  // namespace gramian::detail
