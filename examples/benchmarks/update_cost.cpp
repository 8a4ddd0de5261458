// The cost of one robust update on Student t4.5 rows, in units of one n x d x d dgemm on the same threads.
//
//     update_cost [ROWS COLUMNS]
#include <cblas.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <gramian/gramian.hpp>
#include <random>
#include <string>

namespace {

using gramian::Index;
using gramian::Matrix;
using gramian::RowMatrix;
using gramian::Vector;

double seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

RowMatrix student_rows(Index rows, Index columns) {
  std::mt19937_64 random(std::random_device{}());
  std::normal_distribution<double> normal;
  std::chi_squared_distribution<double> chi_squared(4.5);
  RowMatrix x = RowMatrix::NullaryExpr(rows, columns, [&] { return normal(random); });
  for (auto row : x.rowwise()) row /= std::sqrt(chi_squared(random) / 4.5);
  return x;
}

// The largest error in a few rows of the update, relative to the diagonal, against root searches that
// take a logarithm for every row.
double largest_error(const RowMatrix& x, const Matrix& updated) {
  const Matrix basis =
      gramian::eigenpairs(gramian::estimate_gram(x, {.method = gramian::Method::empirical}).matrix()).vectors;
  const Matrix w = x * basis;
  const Matrix polarized = basis.transpose() * updated * basis;
  double largest = 0;
  for (Index i = 0; i < w.cols(); i += std::max<Index>(w.cols() / 10, 1)) {
    for (Index j = 0; j < w.cols(); ++j) {
      const double exact = (gramian::tuned_energy((w.col(i) + w.col(j)).cwiseAbs2()) -
                            gramian::tuned_energy((w.col(i) - w.col(j)).cwiseAbs2())) /
                           4;
      largest =
          std::max(largest, std::abs(polarized(i, j) - exact) / std::sqrt(polarized(i, i) * polarized(j, j)));
    }
  }
  return largest;
}

}  // namespace

int main(int argc, char** argv) {
  const int n = argc > 2 ? std::stoi(argv[1]) : 10'000;
  const int d = argc > 2 ? std::stoi(argv[2]) : 300;
  const RowMatrix x = student_rows(n, d);
  const RowMatrix square = x.topRows(d);
  RowMatrix product(n, d);
  Matrix updated;
  double dgemm = INFINITY;
  double update = INFINITY;
  for (int round = 0; round < 7; ++round) {
    for (int repeat = 0; repeat < 5; ++repeat) {
      dgemm = std::min(dgemm, seconds([&] {
                         cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, d, d, 1, x.data(), d,
                                     square.data(), d, 0, product.data(), d);
                       }));
    }
    update = std::min(update, seconds([&] { updated = gramian::estimate_gram(x, {.updates = 1}).matrix(); }));
  }
  const double error = largest_error(x, updated);
  const gramian::Platform platform = gramian::platform();
  std::printf("%d x %d rows, %d threads, %s, OpenBLAS core %s\n", n, d, platform.threads,
              platform.simd.c_str(), platform.blas_core.c_str());
  std::printf("dgemm   %.4f s  (%.1f GFLOP/s)\n", dgemm, 2e-9 * n * d * d / dgemm);
  std::printf("update  %.4f s  = %.1f dgemms, with a largest relative error of %.1e\n", update,
              update / dgemm, error);
  return error < 1e-6 ? 0 : 1;
}
