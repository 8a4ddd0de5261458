#include "kernel/evaluate.hpp"

#include "data/rows.hpp"
#include "kernel/learned.hpp"
#include "kernel/traits.hpp"

namespace gramian::detail {
namespace {

Matrix custom_tile(const CustomKernel& kernel, const Rows& a, const Rows& b) {
  Matrix tile = kernel.parametric ? kernel.parametric(a, b, kernel.parameters) : kernel.tile(a, b);
  if (tile.rows() != a.rows() || tile.cols() != b.rows()) {
    throw OptionError(fmt::format("kernel: it returned a {} x {} matrix for {} rows against {}", tile.rows(),
                                  tile.cols(), a.rows(), b.rows()));
  }
  if (!tile.allFinite()) throw DataError("the kernel returned NaN or infinity");
  return tile;
}

}  // namespace

void evaluate_formula(const simd::TileFormula& formula, const AnyRows& a, const AnyRows& b,
                      Eigen::Ref<Matrix> out) {
  if (a.is_sparse()) {
    pair_sparse_rows(formula.pairing, a, b, out);
    for (auto column : out.colwise()) simd::apply_profile(formula, column.data(), column.size());
    return;
  }
  const auto span = [](const AnyRows& x) {
    return simd::RowSpan{x.doubles().data(), static_cast<std::size_t>(x.rows()),
                         static_cast<std::size_t>(x.doubles().outerStride())};
  };
  simd::evaluate_tile(formula, span(a), span(b), a.cols(), out.data(), out.outerStride());
}

void evaluate_kernel(const Kernel& kernel, const AnyRows& a, const AnyRows& b, Eigen::Ref<Matrix> out) {
  if (out.size() == 0) return;
  const bool are_sparse = a.is_sparse() && b.is_sparse() && traits_of(kernel).takes_sparse;
  if (!are_sparse && (a.is_sparse() || a.is_single())) return evaluate_kernel(kernel, to_dense(a), b, out);
  if (!are_sparse && (b.is_sparse() || b.is_single())) return evaluate_kernel(kernel, a, to_dense(b), out);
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
  } else if (const Learned* learned = learned_of(kernel)) {
    evaluate_learned(*learned, a.doubles(), b.doubles(), out);
  } else if (const Leaf leaf = leaf_of(kernel); leaf.definition.formula != nullptr) {
    evaluate_formula(leaf.definition.formula(leaf.parameters), a, b, out);
  } else if (leaf.definition.tile != nullptr) {
    leaf.definition.tile(leaf.parameters, a, b, out);
  } else {
    out = custom_tile(std::get<CustomKernel>(kernel.form()), a.doubles(), b.doubles());
  }
}

Vector kernel_diagonal(const Kernel& kernel, const AnyRows& x) {
  if (const Learned* learned = learned_of(kernel)) return diagonal_of(*learned, to_dense(x));
  const auto* custom = std::get_if<CustomKernel>(&kernel.form());
  if (custom != nullptr && custom->diagonal && !custom->parametric) {
    Vector diagonal = custom->diagonal(to_dense(x));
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
