// The one seam to BLAS and LAPACK. Everything is column-major. Products split their output into tiles
// of a fixed size for the context's threads, and run serially when called from a parallel task.
#pragma once

#include <optional>

#include "gramian/spectrum.hpp"
#include "gramian/types.hpp"

namespace gramian::linalg {

using Output = Eigen::Ref<Matrix>;

enum class Op { plain, transposed };

// out = alpha op(a) op(b) + beta out
void multiply_into(Output out, const Columns& a, Op op_a, const Columns& b, Op op_b, double alpha = 1,
                   double beta = 0);
[[nodiscard]] Matrix times(const Columns& a, const Columns& b);            // a b
[[nodiscard]] Matrix transpose_times(const Columns& a, const Columns& b);  // a' b
[[nodiscard]] Matrix times_transpose(const Columns& a, const Columns& b);  // a b'

// The lower triangle of out = a' a + beta out, on one thread.
void gram_lower_into(Output out, const Columns& a, double beta);
// And of out = out - a' a.
void subtract_gram_lower(Output out, const Columns& a);
// The first for beta = 0, shared between the threads by tiles of `out`.
void tiled_gram_lower_into(Output out, const Columns& a);
// Copies the lower triangle over the upper one.
void mirror_lower(Output square);

// Overwrites the lower triangle with L, where L L' was the matrix. False if it is not positive definite.
[[nodiscard]] bool cholesky_in_place(Output symmetric);
// b = op(L)^-1 b
void solve_lower(const Columns& lower, Op op, Output b);
// b = b L^-T
void solve_lower_right(const Columns& lower, Output b);
// b = (L L')^-1 b
void solve_cholesky(const Columns& lower, Output b);
// Of L^-1, for the lower triangle L.
[[nodiscard]] Matrix last_rows_of_inverse(const Columns& lower, Index count);
// Overwrites a positive definite matrix, given by its lower triangle, with its whole inverse, and returns the
// logarithm of its determinant. Nothing if it is not positive definite.
[[nodiscard]] std::optional<double> invert_in_place(Output symmetric);
// An estimate of |L^-1| in the 1-norm.
[[nodiscard]] double inverse_norm(const Columns& lower);

// All eigenpairs of the matrix whose lower triangle is given, largest first.
[[nodiscard]] Spectrum symmetric_eigen(Matrix symmetric);
// Its eigenvalues alone, at a third of the cost.
[[nodiscard]] Vector symmetric_eigenvalues(Matrix symmetric);
// The eigenpairs of a' a. A wide `a` costs only as a a' does, and gives none whose value is lost in rounding.
[[nodiscard]] Spectrum scatter_eigen(const Columns& a);
// vectors diag(values) vectors', exactly symmetric.
[[nodiscard]] Matrix compose(const Spectrum& spectrum);

// The triangular factor R of a = Q R, with min(rows, columns) rows.
[[nodiscard]] Matrix qr_triangle(Matrix a);
// The orthonormal factor Q, with min(rows, columns) columns.
[[nodiscard]] Matrix qr_basis(Matrix a);

struct Svd {
  Matrix left;
  Vector values;  // decreasing
  Matrix right;   // a = left diag(values) right'
};
[[nodiscard]] Svd thin_svd(Matrix a);
// For columns of very different sizes, and no fewer rows: by Jacobi's rotations, which are slower but find
// small values to their own precision.
[[nodiscard]] Svd graded_svd(Matrix a);

}  // namespace gramian::linalg
