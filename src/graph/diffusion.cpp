#include "graph/diffusion.hpp"

#include <algorithm>

#include "core/allocate.hpp"
#include "core/context.hpp"
#include "linalg/chebyshev.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// Orthonormal functions that are constant on each component, with a row for each component.
Matrix component_functions(const Diffusion& walk) {
  const Vector& degrees = walk.graph.degrees();
  const Matrix& points = walk.nodes.points;
  const Vector roots = walk.masses.cwiseSqrt();
  Matrix means(roots.size(), points.cols());
  for (Index j = 0; j < points.cols(); ++j) {
    const Vector offsets = points.col(j).array() - points.col(j).dot(degrees);
    means.col(j) =
        sums_by_label(walk.components, roots.size(), degrees.cwiseProduct(offsets)).cwiseQuotient(roots);
  }
  means /= means.norm() + 1e-300;
  const Matrix products = linalg::times_transpose(means, means) + 2 * linalg::times_transpose(roots, roots);
  return roots.cwiseInverse().asDiagonal() * linalg::symmetric_eigen(products).vectors;
}

}  // namespace

Vector sums_by_label(const RowList& labels, Index count, const Values& values) {
  Vector sums = Vector::Zero(count);
  for (Index i = 0; i < values.size(); ++i) sums(labels[i]) += values(i);
  return sums;
}

Diffusion::Diffusion(const GraphNodes& of)
    : nodes(of),
      graph(nearest_others(*of.index, of.points, of.neighbours), of.weights),
      components(graph.components()),
      masses(sums_by_label(components, std::ranges::max(components) + 1, graph.degrees())) {}

Spectrum Diffusion::eigenfunctions(Index count, double tolerance, Diagnostics& diagnostics) const {
  Context::begin_stage("eigenvectors");
  count = std::min(count, graph.size());
  require_memory(matrix_bytes(graph.size(), 8 * count), fmt::format("finding {} eigenfunctions", count),
                 "lower their number, or graph_rows");
  const Index known = std::min(count, masses.size());
  Spectrum pairs{Vector::Ones(count), Matrix(graph.size(), count)};
  pairs.vectors.leftCols(known) = take(component_functions(*this).leftCols(known), components);
  if (known == count) return pairs;

  // The components' own eigenvalues are moved from 1 to -1.
  const Vector roots = graph.degrees().cwiseSqrt();
  const auto deflated = [&](const Matrix& block) {
    Matrix along = Matrix::Zero(block.rows(), masses.size());
    for (Index i = 0; i < block.cols(); ++i) along.col(components[i]) += roots(i) * block.col(i);
    Matrix product = graph.times(block);
    for (Index i = 0; i < block.cols(); ++i) {
      product.col(i) -= 2 * roots(i) / masses(components[i]) * along.col(components[i]);
    }
    return product;
  };
  const auto [found, has_converged] =
      linalg::chebyshev_eigenpairs(deflated, graph.size(), count - known, tolerance);
  if (!has_converged) {
    diagnostics.warn(
        Warning::Kind::convergence,
        "the eigenfunctions did not converge, since the graph has many parts that are barely linked; "
        "raise n_neighbors");
  }
  pairs.values.tail(count - known) = found.values.cwiseMin(1);
  pairs.vectors.rightCols(count - known) = roots.cwiseInverse().asDiagonal() * found.vectors;
  return pairs;
}

}  // namespace gramian::detail
