#include "linalg/chebyshev.hpp"

#include <algorithm>
#include <cmath>

#include "core/context.hpp"
#include "core/random.hpp"
#include "linalg/linalg.hpp"

namespace gramian::linalg {
namespace {

constexpr int kMostFilters = 100;

// Its degree lets no vector grow by more than e^7, so that the others keep their digits.
Matrix chebyshev_filtered(const BlockProduct& product, Matrix block, double cut) {
  const double middle = (cut - 1) / 2;
  const double radius = (cut + 1) / 2;
  const auto degree = static_cast<int>(std::clamp(7 / std::acosh((1 - middle) / radius), 2.0, 500.0));
  Matrix next = (product(block) - middle * block) / radius;
  for (int step = 1; step < degree; ++step) {
    block = 2 / radius * (product(next) - middle * next) - block;
    block.swap(next);
  }
  return next;
}

}  // namespace

FilteredSpectrum chebyshev_eigenpairs(const BlockProduct& product, Index size, Index count,
                                      double tolerance) {
  const Index width = count + std::max<Index>(count / 4, 8);
  if (size <= 4 * width) {
    const Spectrum all = symmetric_eigen(product(Matrix::Identity(size, size)));
    return {{all.values.head(count), all.vectors.leftCols(count)}, true};
  }
  detail::Random random(0);
  Matrix block = Matrix::NullaryExpr(width, size, [&] { return random.uniform() - 0.5; });
  double cut = 0.5;
  for (int round = 1;; ++round) {
    const Matrix basis = qr_basis(chebyshev_filtered(product, std::move(block), cut).transpose()).transpose();
    const Matrix images = product(basis);
    const Spectrum ritz = symmetric_eigen(times_transpose(basis, images));
    block = transpose_times(ritz.vectors, basis);
    cut = std::clamp(ritz.values(width - 1), -0.9, 1 - 1e-12);
    const Matrix residuals = transpose_times(ritz.vectors.leftCols(count), images) -
                             ritz.values.head(count).asDiagonal() * block.topRows(count);
    const bool has_converged =
        residuals.rowwise().norm().maxCoeff() <= std::max(tolerance * (1 - cut), 1e-12);
    if (has_converged || round == kMostFilters) {
      return {{ritz.values.head(count), block.topRows(count).transpose()}, has_converged};
    }
  }
}

}  // namespace gramian::linalg
