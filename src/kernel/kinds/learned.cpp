#include "kernel/learned.hpp"

#include <algorithm>

#include "core/checks.hpp"

namespace gramian::detail {

simd::LearnedFormula formula_of(const Learned& kernel) {
  return {static_cast<std::size_t>(kernel.numeric), static_cast<std::size_t>(kernel.weights.rows()),
          kernel.weights.data(), kernel.variances.data()};
}

void evaluate_learned(const Learned& kernel, const Rows& a, const Rows& b, Eigen::Ref<Matrix> out) {
  if (a.cols() != kernel.weights.rows() || b.cols() != kernel.weights.rows()) {
    throw DataError(
        fmt::format("a learned kernel takes the {} inputs of its own model", kernel.weights.rows()));
  }
  // The inner loops run along the first set of rows.
  if (a.rows() < Panels<double>::kRows && b.rows() > a.rows()) {
    Matrix transposed(b.rows(), a.rows());
    evaluate_learned(kernel, b, a, transposed);
    out = transposed.transpose();
    return;
  }
  constexpr Index kChunk = 128;  // rows, whose sums then stay in the first cache
  const Panels<double> others(b);
  Matrix padded(Panels<double>::padded(std::min(a.rows(), kChunk)), b.rows());
  for (Index at = 0; at < a.rows(); at += kChunk) {
    const Index count = std::min(kChunk, a.rows() - at);
    const bool fills_panels = count % Panels<double>::kRows == 0;
    Eigen::Ref<Matrix> part =
        fills_panels ? Eigen::Ref<Matrix>(out.middleRows(at, count)) : Eigen::Ref<Matrix>(padded);
    simd::learned_tile(formula_of(kernel), Panels<double>(a.middleRows(at, count)).rows(0, count),
                       others.rows(0, b.rows()), part.data(), part.outerStride());
    if (!fills_panels) out.middleRows(at, count) = padded.topRows(count);
  }
}

Matrix lower_triangle(const Learned& kernel, const Rows& x) {
  constexpr Index kPanel = Panels<double>::kRows;
  const Index n = x.rows();
  const Panels<double> panels(x);
  Matrix values(n, n);
  Matrix strip(Panels<double>::padded(n), kPanel);
  for (Index at = 0; at < n; at += kPanel) {
    const Index width = std::min(kPanel, n - at);
    simd::learned_tile(formula_of(kernel), panels.rows(at, n - at), panels.rows(at, width), strip.data(),
                       strip.rows());
    values.block(at, at, n - at, width) = strip.topLeftCorner(n - at, width);
  }
  return values;
}

Vector diagonal_of(const Learned& kernel, const Rows& x) {
  const Vector linear = kernel.weights.col(kRadialTerms);
  return (x.leftCols(kernel.numeric).cwiseAbs2().lazyProduct(linear.head(kernel.numeric))).array() +
         kernel.variances.sum() + linear.tail(linear.size() - kernel.numeric).sum();
}

Kernel on_some_inputs(const Kernel& learned, const std::vector<Index>& kept) {
  const auto& whole = std::get<Learned>(learned.form());
  return Learned{std::ranges::count_if(kept, [&](Index input) { return input < whole.numeric; }),
                 whole.weights(kept, Eigen::indexing::all), whole.variances};
}

LearnedGradient gradient_of(const Learned& kernel, const Rows& x, const Columns& m) {
  Matrix padded(Panels<double>::padded(x.rows()), x.rows());
  padded.topRows(x.rows()) = m;
  padded.bottomRows(padded.rows() - x.rows()).setZero();
  LearnedGradient by{RowMatrix::Zero(kernel.weights.rows(), kLearnedTerms), Vector::Zero(kRadialTerms),
                     RowMatrix::Zero(x.rows(), kernel.numeric)};
  simd::differentiate_learned(formula_of(kernel), Panels<double>(x).rows(0, x.rows()), padded.data(),
                              {by.weights.data(), by.variances.data(), by.inputs.data()});
  return by;
}

}  // namespace gramian::detail
