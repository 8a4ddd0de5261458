// Products and triangular solves, on BLAS.
#include <cblas.h>

#include <algorithm>
#include <vector>

#include "core/context.hpp"
#include "linalg/lapack.hpp"
#include "linalg/linalg.hpp"

namespace gramian::linalg {
namespace {

using detail::parallel_ranges;
using detail::Range;

CBLAS_TRANSPOSE cblas_op(Op op) { return op == Op::plain ? CblasNoTrans : CblasTrans; }

// How many rows or columns of the output make one task: enough to repay packing the other factor.
Index task_extent(Index extent, double work) {
  if (work < 2e6) return std::max<Index>(extent, 1);
  return std::clamp<Index>((extent + 3) / 4, 128, 2048);
}

void serial_product(Output out, const Columns& a, Op op_a, const Columns& b, Op op_b, double alpha,
                    double beta) {
  if (out.cols() == 1 && op_b == Op::plain) {
    if (beta == 0) out.setZero();  // dgemv would scale a NaN by 0 and keep it
    cblas_dgemv(CblasColMajor, cblas_op(op_a), to_int(a.rows()), to_int(a.cols()), alpha, a.data(),
                leading(a), b.data(), 1, beta, out.data(), 1);
    return;
  }
  cblas_dgemm(CblasColMajor, cblas_op(op_a), cblas_op(op_b), to_int(out.rows()), to_int(out.cols()),
              to_int(op_a == Op::plain ? a.cols() : a.rows()), alpha, a.data(), leading(a), b.data(),
              leading(b), beta, out.data(), leading(out));
}

Columns slice(const Columns& a, bool by_rows, Range range) {
  return by_rows ? a.block(range.begin, 0, range.size, a.cols())
                 : a.block(0, range.begin, a.rows(), range.size);
}

Matrix product(const Columns& a, Op op_a, const Columns& b, Op op_b) {
  Matrix out(op_a == Op::plain ? a.rows() : a.cols(), op_b == Op::plain ? b.cols() : b.rows());
  multiply_into(out, a, op_a, b, op_b);
  return out;
}

}  // namespace

void multiply_into(Output out, const Columns& a, Op op_a, const Columns& b, Op op_b, double alpha,
                   double beta) {
  if (out.size() == 0) return;
  const Index inner = op_a == Op::plain ? a.cols() : a.rows();
  if (inner == 0) {
    if (beta == 0) out.setZero();
    out *= beta;
    return;
  }
  // A thin product is bound by memory, at about the cost of eight columns.
  const double work =
      static_cast<double>(out.rows() * std::max<Index>(out.cols(), 8)) * static_cast<double>(inner);
  if (out.rows() >= out.cols()) {
    parallel_ranges(out.rows(), task_extent(out.rows(), work), [&](Range r) {
      serial_product(out.middleRows(r.begin, r.size), slice(a, op_a == Op::plain, r), op_a, b, op_b, alpha,
                     beta);
    });
  } else {
    parallel_ranges(out.cols(), task_extent(out.cols(), work), [&](Range r) {
      serial_product(out.middleCols(r.begin, r.size), a, op_a, slice(b, op_b != Op::plain, r), op_b, alpha,
                     beta);
    });
  }
}

Matrix times(const Columns& a, const Columns& b) { return product(a, Op::plain, b, Op::plain); }

Matrix transpose_times(const Columns& a, const Columns& b) {
  return product(a, Op::transposed, b, Op::plain);
}

Matrix times_transpose(const Columns& a, const Columns& b) {
  return product(a, Op::plain, b, Op::transposed);
}

void gram_lower_into(Output out, const Columns& a, double beta) {
  if (out.size() == 0) return;
  cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, to_int(a.cols()), to_int(a.rows()), 1, a.data(),
              leading(a), beta, out.data(), leading(out));
}

void subtract_gram_lower(Output out, const Columns& a) {
  if (a.size() == 0) return;
  cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, to_int(a.cols()), to_int(a.rows()), -1, a.data(),
              leading(a), 1, out.data(), leading(out));
}

void tiled_gram_lower_into(Output out, const Columns& a) {
  const Index sides = (a.cols() + 271) / 272;
  const auto span = [&](Index i) {
    return Range{i * a.cols() / sides, (i + 1) * a.cols() / sides - i * a.cols() / sides};
  };
  std::vector<std::pair<Range, Range>> tiles;  // those on the diagonal are half the work, and go last
  for (Index offset = sides - 1; offset >= 0; --offset) {
    for (Index j = 0; j + offset < sides; ++j) tiles.emplace_back(span(j + offset), span(j));
  }
  detail::parallel_for(std::ssize(tiles), [&](Index i) {
    const auto [rows, columns] = tiles[i];
    auto tile = out.block(rows.begin, columns.begin, rows.size, columns.size);
    if (rows.begin == columns.begin) return gram_lower_into(tile, slice(a, false, rows), 0);
    serial_product(tile, slice(a, false, rows), Op::transposed, slice(a, false, columns), Op::plain, 1, 0);
  });
}

void mirror_lower(Output square) {
  for (Index j = 1; j < square.cols(); ++j) square.col(j).head(j) = square.row(j).head(j).transpose();
}

void solve_lower(const Columns& lower, Op op, Output b) {
  if (b.size() == 0) return;
  const double work = static_cast<double>(lower.size()) * static_cast<double>(b.cols());
  parallel_ranges(b.cols(), task_extent(b.cols(), work), [&](Range r) {
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, cblas_op(op), CblasNonUnit, to_int(b.rows()),
                to_int(r.size), 1, lower.data(), leading(lower), &b(0, r.begin), leading(b));
  });
}

void solve_lower_right(const Columns& lower, Output b) {
  if (b.size() == 0) return;
  const double work = static_cast<double>(lower.size()) * static_cast<double>(b.rows());
  parallel_ranges(b.rows(), task_extent(b.rows(), work), [&](Range r) {
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, to_int(r.size),
                to_int(b.cols()), 1, lower.data(), leading(lower), &b(r.begin, 0), leading(b));
  });
}

void solve_cholesky(const Columns& lower, Output b) {
  solve_lower(lower, Op::plain, b);
  solve_lower(lower, Op::transposed, b);
}

Spectrum scatter_eigen(const Columns& a) {
  if (a.rows() >= a.cols()) return symmetric_eigen(transpose_times(a, a));
  const Spectrum dual = symmetric_eigen(times_transpose(a, a));
  const Vector values = dual.values.head((dual.values.array() > 1e-10 * dual.values(0)).count());
  return {values, transpose_times(a, dual.vectors.leftCols(values.size())) *
                      values.cwiseSqrt().cwiseInverse().asDiagonal()};
}

Matrix compose(const Spectrum& spectrum) {
  Matrix out = times_transpose(spectrum.vectors * spectrum.values.asDiagonal(), spectrum.vectors);
  mirror_lower(out);
  return out;
}

}  // namespace gramian::linalg
