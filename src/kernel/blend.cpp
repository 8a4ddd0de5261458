#include "kernel/blend.hpp"

#include "core/checks.hpp"

namespace gramian::detail {
namespace {

constexpr Index kBlendChunk = 128;  // rows, whose sums then stay in the first cache

}  // namespace

simd::BlendFormula Blend::formula() const {
  return {static_cast<std::size_t>(numeric), static_cast<std::size_t>(weights.rows()), weights.data(),
          variances.data()};
}

void Blend::tile(const Rows& a, const Rows& b, Eigen::Ref<Matrix> out) const {
  if (a.cols() != weights.rows() || b.cols() != weights.rows()) {
    throw DataError(fmt::format("a learned kernel takes the {} inputs of its own model", weights.rows()));
  }
  // The inner loops run along the first set of rows.
  if (a.rows() < Panels<double>::kRows && b.rows() > a.rows()) {
    out = (*this)(b, a).transpose();
    return;
  }
  const Panels<double> others(b);
  Matrix padded(Panels<double>::padded(std::min(a.rows(), kBlendChunk)), b.rows());
  for (Index at = 0; at < a.rows(); at += kBlendChunk) {
    const Index count = std::min(kBlendChunk, a.rows() - at);
    const bool fills_panels = count % Panels<double>::kRows == 0;
    Eigen::Ref<Matrix> part =
        fills_panels ? Eigen::Ref<Matrix>(out.middleRows(at, count)) : Eigen::Ref<Matrix>(padded);
    simd::blend_tile(formula(), Panels<double>(a.middleRows(at, count)).rows(0, count),
                     others.rows(0, b.rows()), part.data(), part.outerStride());
    if (!fills_panels) out.middleRows(at, count) = padded.topRows(count);
  }
}

Matrix Blend::operator()(const Rows& a, const Rows& b) const {
  Matrix values(a.rows(), b.rows());
  tile(a, b, values);
  return values;
}

Matrix Blend::lower_triangle(const Rows& x) const {
  constexpr Index kPanel = Panels<double>::kRows;
  const Index n = x.rows();
  const Panels<double> panels(x);
  Matrix values(n, n);
  Matrix strip(Panels<double>::padded(n), kPanel);
  for (Index at = 0; at < n; at += kPanel) {
    const Index width = std::min(kPanel, n - at);
    simd::blend_tile(formula(), panels.rows(at, n - at), panels.rows(at, width), strip.data(), strip.rows());
    values.block(at, at, n - at, width) = strip.topLeftCorner(n - at, width);
  }
  return values;
}

Vector Blend::diagonal(const Rows& x) const {
  const Vector linear = weights.col(kRadialTerms);
  return (x.leftCols(numeric).cwiseAbs2().lazyProduct(linear.head(numeric))).array() + variances.sum() +
         linear.tail(linear.size() - numeric).sum();
}

Blend::Derivatives Blend::derivatives(const Rows& x, const Columns& m) const {
  Matrix padded(Panels<double>::padded(x.rows()), x.rows());
  padded.topRows(x.rows()) = m;
  padded.bottomRows(padded.rows() - x.rows()).setZero();
  Derivatives by{RowMatrix::Zero(weights.rows(), kBlendTerms), Vector::Zero(kRadialTerms),
                 RowMatrix::Zero(x.rows(), numeric)};
  simd::differentiate_blend(formula(), Panels<double>(x).rows(0, x.rows()), padded.data(),
                            {by.weights.data(), by.variances.data(), by.inputs.data()});
  return by;
}

Kernel as_kernel(const Blend& blend) {
  return CustomKernel{blend, [blend](const Rows& x) { return blend.diagonal(x); }};
}

const Blend* blend_of(const Kernel& kernel) {
  const auto* custom = std::get_if<CustomKernel>(&kernel.form());
  return custom != nullptr ? custom->tile.target<Blend>() : nullptr;
}

}  // namespace gramian::detail
