// The three inner loops of a large fit under the learned kernel, on one thread, each as a share of the rate
// of a large matrix product. A multiplication and an addition count as two operations, as they do there.
//
//     inner_loops [avx2] [ROWS]
//
// With avx2, also set OPENBLAS_CORETYPE=Haswell. Unlike the other examples, it includes the library's own
// headers.
#include <hwy/targets.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <span>
#include <string>

#include "core/random.hpp"
#include "gramian/gramian.hpp"
#include "linalg/linalg.hpp"
#include "operator/kernel_operator.hpp"
#include "solve/vecchia.hpp"

namespace {

using namespace gramian;

constexpr Index kColumns = 8;
// Of one entry: a difference, its square and its size, and five sums for each column; then four exponentials
// and two roots.
constexpr double kEntryOperations = 13.0 * kColumns + 4.0 * 24 + 12;

double best_seconds(const std::function<void()>& work) {
  double best = HUGE_VAL;
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

void show(const char* name, double operations, double peak, const std::function<void()>& work) {
  const double seconds = best_seconds(work);
  std::printf("%-58s %8.2f ms %6.1f GFLOP/s %4.0f%%\n", name, 1e3 * seconds, operations / seconds / 1e9,
              100 * operations / seconds / peak);
}

}  // namespace

int main(int argc, char** argv) {
  Index rows = 8192;
  for (const std::string word : std::span(argv + 1, argv + argc)) {
    if (word == "avx2") {
      hwy::DisableTargets(HWY_AVX2 - 1);
      hwy::GetChosenTarget().Update(hwy::SupportedTargets());
    } else {
      rows = std::stol(word);
    }
  }
  const detail::Context context({.n_jobs = 1});
  detail::Random random(0);
  const RowMatrix x = RowMatrix::NullaryExpr(rows, kColumns, [&] { return random.uniform(); });
  const auto n = static_cast<double>(rows);

  const Matrix square = Matrix::Ones(rows / 8, rows / 8);
  const double peak =
      2 * std::pow(n / 8, 3) / best_seconds([&] { static_cast<void>(linalg::times(square, square)); });
  std::printf("%s, OpenBLAS core %s: dgemm at %.0f GFLOP/s\n", platform().simd.c_str(),
              platform().blas_core.c_str(), peak / 1e9);

  detail::Diagnostics diagnostics;
  detail::Inputs inputs = detail::prepare_inputs(x, {Linear{}, Scale::none}, diagnostics);
  inputs.base.kernel = Learned{kColumns, RowMatrix::Ones(kColumns, 5), Vector::Constant(4, 0.25)};
  const detail::Pool pool(inputs, inputs.sample.live());
  const detail::KernelOperator product(pool, inputs.sample, {});
  const Vector ones = Vector::Ones(rows);
  const double of_product = n * n / 2 * (kEntryOperations + 4);
  show("operator in single precision, against twice dgemm's rate", of_product, 2 * peak,
       [&] { static_cast<void>(product.times(ones)); });
  show("operator in double precision", of_product, peak,
       [&] { static_cast<void>(product.exact_times(ones)); });

  constexpr Index kWide = 32;  // with so many columns no leaf can be skipped
  const detail::NeighbourIndex index(Matrix::NullaryExpr(rows, kWide, [&] { return random.normal(); }));
  show("neighbour index: each leaf's border", n * n * 2 * (kWide + 2), peak, [&] {
    for (Index leaf = 0; leaf < index.leaves(); ++leaf) static_cast<void>(index.nearest_to(leaf, 512, {}));
  });

  constexpr Index kRank = 192;
  const detail::VecchiaPattern pattern(pool, {kRank, 256, 0, 0}, 0);
  detail::RowList members = pattern.border(0, 256);
  std::ranges::copy(pattern.cluster(0), std::back_inserter(members));
  const auto size = static_cast<double>(members.size());
  show("a patch: its kernel, less the smooth part, factorised",
       size * size * (kEntryOperations / 2 + kRank + size / 3), peak,
       [&] { static_cast<void>(pattern.local_factor(members, ones)); });
}
