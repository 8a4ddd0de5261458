// Dense factorisations, on LAPACK.
#include <cblas.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "core/context.hpp"
#include "linalg/lapack.hpp"
#include "linalg/linalg.hpp"

namespace gramian::linalg {
namespace {

// Calls routine(work, lwork, info) twice: to ask how much workspace it wants, and to run it.
template <class Routine>
void run_with_workspace(std::string_view name, const Routine& routine) {
  double wanted = 0;
  int size = -1;
  int info = 0;
  routine(&wanted, &size, &info);
  size = to_int(static_cast<Index>(wanted) + 1);
  Vector work(size);
  routine(work.data(), &size, &info);
  if (info != 0) throw NumericalError(fmt::format("LAPACK's {} failed with status {}", name, info));
  detail::Context::poll();
}

// Overwrites the lower triangle L with L^-1, and clears the upper one. With L = [A 0; B C], the corner of the
// inverse is -C^-1 B A^-1; by halves, most of the work runs at the speed of a product, as dtrtri's does not.
void invert_lower(Output lower) {
  const int n = to_int(lower.rows());
  const int stride = leading(lower);
  if (n <= 32) {
    int info = 0;
    if (n > 0) dtrtri_("L", "N", &n, lower.data(), &stride, &info, 1, 1);
    if (info != 0) throw NumericalError("a triangular factor is singular");
    lower.triangularView<Eigen::StrictlyUpper>().setZero();
    return;
  }
  const int half = (n / 2 + 7) / 8 * 8;
  invert_lower(lower.topLeftCorner(half, half));
  invert_lower(lower.bottomRightCorner(n - half, n - half));
  lower.topRightCorner(half, n - half).setZero();
  cblas_dtrmm(CblasColMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, n - half, half, -1,
              lower.data(), stride, &lower(half, 0), stride);
  cblas_dtrmm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n - half, half, 1,
              &lower(half, half), stride, &lower(half, 0), stride);
}

Vector householder_in_place(Matrix& a) {
  const int rows = to_int(a.rows());
  const int columns = to_int(a.cols());
  Vector tau(std::min(rows, columns));
  if (a.size() == 0) return tau;
  run_with_workspace("dgeqrf", [&](double* work, const int* size, int* info) {
    dgeqrf_(&rows, &columns, a.data(), &rows, tau.data(), work, size, info);
  });
  return tau;
}

// b = H_1 H_2 ... b, for the Householder reflectors below the diagonal of `v`. dormqr does the same, but on
// one thread, and it may write to `v` on the way, so threads cannot share a copy.
void reflect(const Columns& v, const Vector& tau, Output b) {
  constexpr Index kPanel = 48;
  const Index panels = (v.cols() + kPanel - 1) / kPanel;
  const int v_stride = leading(v);
  const int b_stride = leading(b);
  const int t_stride = kPanel;
  const auto height = [&](Index at) { return to_int(v.rows() - at); };
  const auto width = [&](Index at) { return to_int(std::min(kPanel, v.cols() - at)); };
  Matrix triangles(kPanel, panels * kPanel);
  detail::parallel_for(panels, [&](Index panel) {
    const Index at = panel * kPanel;
    const int rows = height(at);
    const int count = width(at);
    dlarft_("F", "C", &rows, &count, v.col(at).data() + at, &v_stride, &tau(at), &triangles(0, at), &t_stride,
            1, 1);
  });
  detail::parallel_ranges(b.cols(), 160, [&](detail::Range r) {
    const int columns = to_int(r.size);
    Matrix work(columns, kPanel);
    for (Index at = (panels - 1) * kPanel; at >= 0; at -= kPanel) {
      const int rows = height(at);
      const int count = width(at);
      dlarfb_("L", "N", "F", "C", &rows, &columns, &count, v.col(at).data() + at, &v_stride,
              &triangles(0, at), &t_stride, &b(at, r.begin), &b_stride, work.data(), &columns, 1, 1, 1, 1);
    }
  });
}

// Of the matrix over `unit`, whose reflectors stay in its lower triangle.
struct Tridiagonal {
  double unit;
  Vector diagonal;
  Vector off_diagonal;
  Vector tau;
};

Tridiagonal tridiagonalise(Matrix& symmetric) {
  mirror_lower(symmetric);
  detail::check_result(symmetric, "the Gram matrix");
  const int n = to_int(symmetric.rows());
  // A power of 2 keeps every digit, and keeps the routines' squares within range.
  Tridiagonal form{std::ldexp(1.0, std::max(std::ilogb(symmetric.lpNorm<Eigen::Infinity>()), -1000)),
                   Vector(n), Vector(n), Vector(n)};
  symmetric /= form.unit;
  run_with_workspace("dsytrd", [&](double* work, const int* size, int* info) {
    dsytrd_("L", &n, symmetric.data(), &n, form.diagonal.data(), form.off_diagonal.data(), form.tau.data(),
            work, size, info, 1);
  });
  return form;
}

}  // namespace

// Right-looking and tiled, so that the threads share it and it can be cancelled.
bool cholesky_in_place(Output symmetric) {
  constexpr Index kTile = 256;
  const Index n = symmetric.rows();
  const int stride = leading(symmetric);
  for (Index at = 0; at < n; at += kTile) {
    const int width = to_int(std::min(kTile, n - at));
    int info = 0;
    dpotrf_("L", &width, &symmetric(at, at), &stride, &info, 1);
    if (info != 0) return false;
    const Index next = at + width;
    auto panel = symmetric.block(next, at, n - next, width);
    solve_lower_right(symmetric.block(at, at, width, width), panel);
    detail::parallel_ranges(n - next, kTile, [&](detail::Range r) {
      const Index below = n - next - r.begin;
      multiply_into(symmetric.block(next + r.begin, next + r.begin, below, r.size), panel.bottomRows(below),
                    Op::plain, panel.middleRows(r.begin, r.size), Op::transposed, -1, 1);
    });
  }
  return symmetric.diagonal().allFinite();
}

// With L = [A 0; B C], they are [-C^-1 B A^-1, C^-1].
Matrix last_rows_of_inverse(const Columns& lower, Index count) {
  const Index first = lower.rows() - count;
  Matrix rows = lower.bottomRows(count);
  invert_lower(rows.rightCols(count));
  if (first == 0) return rows;
  cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, to_int(count), to_int(first),
              -1, lower.data(), leading(lower), rows.data(), leading(rows));
  cblas_dtrmm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, to_int(count), to_int(first),
              1, &rows(0, first), leading(rows), rows.data(), leading(rows));
  return rows;
}

std::optional<double> invert_in_place(Output symmetric) {
  if (!cholesky_in_place(symmetric)) return std::nullopt;
  const double log_determinant = 2 * symmetric.diagonal().array().log().sum();
  invert_lower(symmetric);
  const int n = to_int(symmetric.rows());
  const int stride = leading(symmetric);
  int info = 0;
  dlauum_("L", &n, symmetric.data(), &stride, &info, 1);
  mirror_lower(symmetric);
  return log_determinant;
}

double inverse_norm(const Columns& lower) {
  if (lower.size() == 0) return 0;
  const int n = to_int(lower.rows());
  const int stride = leading(lower);
  Vector work(3 * lower.rows());
  std::vector<int> integers(n);
  double reciprocal = 0;
  int info = 0;
  dtrcon_("1", "L", "N", &n, lower.data(), &stride, &reciprocal, work.data(), integers.data(), &info, 1, 1,
          1);
  double norm = 0;
  for (Index j = 0; j < n; ++j) norm = std::max(norm, lower.col(j).tail(n - j).lpNorm<1>());
  return 1 / (reciprocal * norm);
}

// The three steps of dsyevd, taken apart so that the threads can share the last.
Spectrum symmetric_eigen(Matrix symmetric) {
  const Index order = symmetric.rows();
  if (order == 0) return {};
  // dstedc works out its workspace of n^2 in 32 bits, so check before asking it.
  static_cast<void>(to_int(order * order + 4 * order + 2));
  Tridiagonal form = tridiagonalise(symmetric);
  const int n = to_int(order);
  Matrix vectors = detail::allocate(n, n);
  const int integer_size = 3 + 5 * n;
  std::vector<int> integers(integer_size);
  run_with_workspace("dstedc", [&](double* work, const int* size, int* info) {
    dstedc_("I", &n, form.diagonal.data(), form.off_diagonal.data(), vectors.data(), &n, work, size,
            integers.data(), &integer_size, info, 1);
  });
  reflect(symmetric.bottomLeftCorner(n - 1, n - 1), form.tau, vectors.bottomRows(n - 1));
  vectors.rowwise().reverseInPlace();
  return {form.unit * form.diagonal.reverse(), std::move(vectors)};
}

Vector symmetric_eigenvalues(Matrix symmetric) {
  const int n = to_int(symmetric.rows());
  if (n == 0) return {};
  Tridiagonal form = tridiagonalise(symmetric);
  int info = 0;
  dsterf_(&n, form.diagonal.data(), form.off_diagonal.data(), &info);
  if (info != 0) throw NumericalError("LAPACK's dsterf did not converge");
  return form.unit * form.diagonal.reverse();
}

Matrix qr_triangle(Matrix a) {
  const Index rank = householder_in_place(a).size();
  return a.topRows(rank).triangularView<Eigen::Upper>();
}

Matrix qr_basis(Matrix a) {
  const Vector tau = householder_in_place(a);
  const int rows = to_int(a.rows());
  const int rank = to_int(tau.size());
  if (rank > 0) {
    run_with_workspace("dorgqr", [&](double* work, const int* size, int* info) {
      dorgqr_(&rows, &rank, &rank, a.data(), &rows, tau.data(), work, size, info);
    });
  }
  return a.leftCols(rank);
}

Svd graded_svd(Matrix a) {
  detail::check_result(a, "the data's triangular factor");
  const int rows = to_int(a.rows());
  const int columns = to_int(a.cols());
  Svd svd{std::move(a), Vector(columns), Matrix(columns, columns)};
  const int size = rows + columns + 6;
  Vector work(size);
  int info = 0;
  dgesvj_("G", "U", "V", &rows, &columns, svd.left.data(), &rows, svd.values.data(), &columns,
          svd.right.data(), &columns, work.data(), &size, &info, 1, 1, 1);
  // A positive status says that directions of pure rounding error did not settle, which does no harm.
  if (info < 0) throw NumericalError(fmt::format("LAPACK's dgesvj failed with status {}", info));
  svd.values *= work(0);
  return svd;
}

Svd thin_svd(Matrix a) {
  detail::check_result(a, "the data's triangular factor");
  const int rows = to_int(a.rows());
  const int columns = to_int(a.cols());
  const int rank = std::min(rows, columns);
  Svd svd{Matrix(rows, rank), Vector(rank), Matrix(rank, columns)};
  if (rank > 0) {
    static_cast<void>(to_int(5 * Index{rank} * rank));
    std::vector<int> integers(8 * static_cast<std::size_t>(rank));
    run_with_workspace("dgesdd", [&](double* work, const int* size, int* info) {
      dgesdd_("S", &rows, &columns, a.data(), &rows, svd.values.data(), svd.left.data(), &rows,
              svd.right.data(), &rank, work, size, integers.data(), info, 1);
    });
  }
  svd.right.transposeInPlace();
  return svd;
}

}  // namespace gramian::linalg
