// Spectra can report success with wrong values, or drop a repeated eigenvalue. So it gets a well-scaled,
// non-singular operator, its residuals are recomputed, and a second run on the deflated operator looks
// for a pair that it missed.
#include "linalg/leading.hpp"

#include <Spectra/SymEigsSolver.h>

#include <optional>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/random.hpp"
#include "linalg/linalg.hpp"

namespace gramian::linalg {
namespace {

// Up to this order, the dense solver takes seconds at most.
constexpr Index kDenseFallback = 3000;

// x -> A x / unit + x, on the complement of the `known` eigenvectors.
struct ShiftedOperator {
  using Scalar = double;

  const SymmetricOperator& a;
  double unit;
  const Matrix& known;

  [[nodiscard]] Index rows() const { return a.size; }
  [[nodiscard]] Index cols() const { return a.size; }
  void perform_op(const double* in, double* out) const {
    const Eigen::Map<const Vector> x(in, a.size);
    Matrix image = a.times(x) / unit;
    multiply_into(image, known, Op::plain, transpose_times(known, image), Op::plain, -1, 1);
    Eigen::Map<Vector>(out, a.size) = image.col(0) + x;
    detail::Context::poll();
  }
};

Vector random_start(Index size, std::uint64_t stream) {
  detail::Random random(0, stream);
  Vector start(size);
  for (Index i = 0; i < size; ++i) start(i) = random.normal();
  return start.normalized();
}

// Within a small factor of the largest eigenvalue.
double rough_norm(const SymmetricOperator& a) {
  Vector x = random_start(a.size, 0);
  double norm = 0;
  for (int step = 0; step < 3; ++step) {
    x = a.times(x);
    norm = x.stableNorm();
    if (norm == 0) break;
    x /= norm;
  }
  return norm;
}

std::optional<Spectrum> lanczos(const SymmetricOperator& a, double unit, const Matrix& known, Index count,
                                double tolerance) {
  ShiftedOperator shifted{a, unit, known};
  Spectra::SymEigsSolver<ShiftedOperator> solver(shifted, count, std::min(a.size, 2 * count + 20));
  solver.init(random_start(a.size, known.cols() + 1).data());
  try {
    if (solver.compute(Spectra::SortRule::LargestAlge, 300, tolerance) < count) return std::nullopt;
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error&) {  // Spectra's own, on a breakdown
    return std::nullopt;
  }
  return Spectrum{(solver.eigenvalues().array() - 1) * unit, solver.eigenvectors()};
}

// The best pairs within the span of `vectors`, or nothing if their residuals are too large.
std::optional<Spectrum> verified(const SymmetricOperator& a, const Matrix& vectors, Index count,
                                 double tolerance) {
  if (!vectors.allFinite()) return std::nullopt;
  const Matrix basis = qr_basis(vectors);
  const Matrix images = a.times(basis);
  const Spectrum small = symmetric_eigen(transpose_times(basis, images));
  Spectrum pairs{small.values.head(count), times(basis, small.vectors.leftCols(count))};
  const Matrix residuals =
      times(images, small.vectors.leftCols(count)) - pairs.vectors * pairs.values.asDiagonal();
  const double worst = (residuals / pairs.values(0)).colwise().norm().maxCoeff();
  return worst <= std::max(tolerance, 1e-12) ? std::optional(std::move(pairs)) : std::nullopt;
}

std::optional<Spectrum> guarded_lanczos(const SymmetricOperator& a, Index count, double tolerance) {
  const double unit = rough_norm(a);
  if (unit == 0) return Spectrum{Vector::Zero(count), Matrix::Identity(a.size, count)};
  const double inner_tolerance = std::max(tolerance / 4, 1e-14);
  auto pairs = lanczos(a, unit, Matrix(a.size, 0), count, inner_tolerance);
  if (pairs) pairs = verified(a, pairs->vectors, count, tolerance);
  for (Index round = 0; pairs && round <= count; ++round) {
    const double last = pairs->values(count - 1);
    // Residuals are relative to the largest value, and say little about much smaller ones.
    if (last < 1e4 * tolerance * pairs->values(0) && a.size <= kDenseFallback) break;
    const auto rough = lanczos(a, unit, pairs->vectors, 1, 1e-3);
    if (!rough) break;
    if (rough->values(0) <= last + 10 * inner_tolerance * pairs->values(0)) return pairs;
    const auto missed = lanczos(a, unit, pairs->vectors, 1, inner_tolerance);
    if (!missed) break;
    Matrix joined(a.size, count + 1);
    joined << pairs->vectors, missed->vectors;
    pairs = verified(a, joined, count, tolerance);
  }
  return std::nullopt;
}

}  // namespace

Spectrum leading_eigenpairs(const SymmetricOperator& a, Index count, double tolerance) {
  if (a.size > 200 && count > 0 && count < a.size / 8) {
    if (auto pairs = guarded_lanczos(a, count, tolerance)) return std::move(*pairs);
  }
  const Spectrum all = symmetric_eigen(a.dense());
  return {all.values.head(count), all.vectors.leftCols(count)};
}

Spectrum leading_eigenpairs(const Columns& symmetric, Index count, double tolerance) {
  const SymmetricOperator a{symmetric.rows(), [&](const Columns& x) { return transpose_times(symmetric, x); },
                            [&] { return Matrix(symmetric); }};
  return leading_eigenpairs(a, count, tolerance);
}

}  // namespace gramian::linalg

namespace gramian {

Spectrum eigenpairs(const Columns& symmetric, std::optional<Index> count, const Resources& resources) {
  const detail::Context context(resources);
  const Index size = symmetric.rows();
  if (size != symmetric.cols() || size == 0) {
    throw DataError(fmt::format("the matrix is {} x {}; it must be square", size, symmetric.cols()));
  }
  detail::check_finite_columns(symmetric, "the matrix");
  if ((symmetric - symmetric.transpose()).cwiseAbs().maxCoeff() > 1e-10 * symmetric.cwiseAbs().maxCoeff()) {
    throw DataError("the matrix is not symmetric");
  }
  const Index wanted = count.value_or(size);
  detail::check_option(wanted >= 1 && wanted <= size, "count", wanted,
                       fmt::format("must be from 1 to {}", size));
  return linalg::leading_eigenpairs(symmetric, wanted);
}

}  // namespace gramian
