#include "kernel/evaluate.hpp"

#include "core/checks.hpp"
#include "core/context.hpp"
#include "kernel/blend.hpp"

namespace gramian::detail {
namespace {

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
  const auto part = [&](const Kernel& inner) {
    Matrix tile(a.rows(), b.rows());
    evaluate_kernel(inner, a, b, tile);
    return tile;
  };
  if (const auto* sum = std::get_if<KernelSum>(&kernel.form())) {
    out.setZero();
    for (std::size_t i = 0; i < sum->terms.size(); ++i) out += sum->weights[i] * part(sum->terms[i]);
  } else if (const auto* product = std::get_if<KernelProduct>(&kernel.form())) {
    out.setOnes();
    for (const Kernel& factor : product->factors) out.array() *= part(factor).array();
  } else if (const Blend* blend = blend_of(kernel)) {
    blend->tile(a, b, out);
  } else if (const Leaf leaf = leaf_of(kernel); leaf.definition.tile != nullptr) {
    leaf.definition.tile(leaf.parameters, a, b, out);
  } else {
    out = custom_tile(std::get<CustomKernel>(kernel.form()), a, b);
  }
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
