// The experiment in section 4 of Giulini's paper: 100 rows in 10 dimensions, of which 5% are bursts of high
// variance. Over 500 trials she reports a mean squared Frobenius error of 5.6 +- 0.4 for the robust Gram
// matrix, and 15.5 +- 2 for the empirical one.
#include <cmath>
#include <cstdlib>
#include <gramian/gram.hpp>
#include <iostream>
#include <random>

namespace {

// Each row is N(0, 16 I) with probability 0.05, and else N(0, root root').
gramian::RowMatrix draw_sample(const gramian::Matrix& root, std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  std::bernoulli_distribution burst(0.05);
  gramian::RowMatrix x(100, root.rows());
  gramian::Vector z(root.rows());
  for (auto row : x.rowwise()) {
    for (double& entry : z) entry = normal(random);
    row = burst(random) ? gramian::Vector(4 * z) : gramian::Vector(root * z);
  }
  return x;
}

}  // namespace

int main() {
  const gramian::Matrix identity = gramian::Matrix::Identity(10, 10);
  gramian::Matrix root = 0.1 * identity;
  root.topLeftCorner(2, 2) << 1, 1, 0, 1;
  const gramian::Matrix truth = 0.95 * root * root.transpose() + 0.05 * 16 * identity;

  constexpr int kTrials = 500;
  std::mt19937_64 random(0);
  double robust = 0;
  double empirical = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const gramian::RowMatrix x = draw_sample(root, random);
    const auto error = [&](gramian::Method method) {
      const auto estimate = gramian::estimate_gram(x, {.method = method, .resources = {.n_jobs = 1}});
      return (estimate.matrix() - truth).squaredNorm();
    };
    robust += error(gramian::Method::catoni) / kTrials;
    empirical += error(gramian::Method::empirical) / kTrials;
  }
  std::cout << "mean squared Frobenius error over " << kTrials << " trials\n"
            << "  robust     " << robust << "  (paper: 5.6 +- 0.4)\n"
            << "  empirical  " << empirical << "  (paper: 15.5 +- 2)\n";
  return std::abs(robust - 5.6) <= 0.4 ? EXIT_SUCCESS : EXIT_FAILURE;
}
