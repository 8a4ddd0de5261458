#!/bin/bash
# Times dlib's krr_trainer and R's kernlab::kpca beside the gramian command, on standardised california.csv
# with the RBF kernel at gamma = 1/8. Needs libdlib-dev and r-cran-kernlab, and a build in build/.
#
#   examples/benchmarks/other_peers.sh [DATA_FOLDER]
set -euo pipefail
data=$(realpath "${1:-../shared/data}")/california.csv
gramian=$(realpath "$(dirname "$0")/../../build/bin/gramian")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
TIMEFORMAT='  gramian: %R s, reading the file included'

Rscript - "$data" <<'R'
set.seed(0)
table <- scale(read.csv(commandArgs(TRUE)[1]))
table <- table[sample(nrow(table)), ]
write.table(table[1:10000, ], "train.txt", row.names = FALSE, col.names = FALSE)
write.table(table[10001:12000, ], "test.txt", row.names = FALSE, col.names = FALSE)
write.table(table[1:3000, 1:8], "pca.txt", row.names = FALSE, col.names = FALSE)
seconds <- system.time(fit <- kernlab::kpca(table[1:3000, 1:8], kpar = list(sigma = 1 / 8), features = 10))
cat("Kernel PCA, 3,000 rows, 10 components\n  kernlab:", seconds[["elapsed"]], "s; variances", kernlab::eig(fit)[1:3], "\n")
R
time "$gramian" pca pca.txt --no-header --n-components 10 --gamma 0.125 --scale none --method empirical -o scores.csv 2>summary
grep explained_variance summary

g++ -O3 -march=native -DNDEBUG -DDLIB_USE_BLAS -DDLIB_USE_LAPACK -x c++ - -o krr -ldlib -lopenblas <<'CPP'
#include <dlib/svm.h>
#include <chrono>
#include <fstream>
#include <iostream>
using Row = dlib::matrix<double, 8, 1>;
struct Table {
  std::vector<Row> x;
  std::vector<double> y;
  explicit Table(std::ifstream in) {
    for (Row row; in >> row(0);) {
      for (int j = 1; j < 8; ++j) in >> row(j);
      x.push_back(row);
      in >> y.emplace_back();
    }
  }
};
int main() {
  const Table train(std::ifstream("train.txt")), test(std::ifstream("test.txt"));
  dlib::krr_trainer<dlib::radial_basis_kernel<Row>> trainer;
  trainer.set_kernel(0.125);
  trainer.set_max_basis_size(500);
  const auto start = std::chrono::steady_clock::now();
  const auto model = trainer.train(train.x, train.y);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::cout << "  dlib: " << seconds.count() << " s; test error " << dlib::test_regression_function(model, test.x, test.y)(0) << '\n';
}
CPP
echo "Ridge regression, 10,000 rows, rank 500, lambda by leave-one-out"
./krr
time "$gramian" fit train.txt --no-header --target 9 --rank 500 --gamma 0.125 --scale none --method empirical --model model -q
"$gramian" predict model test.txt --no-header -q | tail -n +2 | paste - test.txt |
  awk '{ total += ($1 - $10)^2 } END { print "  gramian: test error", total / NR }'
