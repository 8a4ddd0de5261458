// Fits classical and robust models to generated heavy-tailed samples, and prints their errors side by side.
#include <cmath>
#include <cstdio>
#include <gramian/gramian.hpp>
#include <random>

namespace {

using gramian::Method;
using gramian::RowMatrix;
using gramian::Vector;

constexpr int kSamples = 20;

// Student t rows with 3 degrees of freedom, whose first two columns are spread widest.
RowMatrix heavy_rows(std::mt19937_64& random, const Vector& spread) {
  std::normal_distribution<double> normal;
  std::chi_squared_distribution<double> chi_squared(3);
  RowMatrix x(500, spread.size());
  for (auto row : x.rowwise()) {
    const double burst = 1 / std::sqrt(chi_squared(random));  // with this, the covariance is diag(spread^2)
    for (gramian::Index j = 0; j < row.size(); ++j) row(j) = burst * spread(j) * normal(random);
  }
  return x;
}

struct Errors {
  double covariance = 0;
  double subspace = 0;
  double regression = 0;
};

Errors mean_errors(Method method) {
  std::mt19937_64 random(1);  // both methods see the same samples
  Vector spread = Vector::Ones(20);
  spread.head(2) << 2.5, 2;
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::student_t_distribution<double> noise(2.1);

  Errors errors;
  for (int sample = 0; sample < kSamples; ++sample) {
    const RowMatrix x = heavy_rows(random, spread);
    gramian::Matrix difference = gramian::estimate_gram(x, {.center = true, .method = method}).matrix();
    difference.diagonal() -= spread.cwiseAbs2();
    errors.covariance += difference.squaredNorm() / kSamples;

    const auto pca =
        gramian::fit_kernel_pca(x, {.kernel = gramian::Linear{}, .n_components = 2, .method = method});
    errors.subspace += (2 - pca.components().leftCols(2).squaredNorm()) / kSamples;

    const RowMatrix inputs = RowMatrix::NullaryExpr(500, 2, [&] { return uniform(random); });
    const Vector truth = (3 * inputs.col(0)).array().sin() + inputs.col(1).array();
    const Vector y = truth + Vector::NullaryExpr(500, [&] { return 0.3 * noise(random); });
    const auto model = gramian::fit_regression(inputs, y, {.kernel = gramian::Rbf{1}, .method = method});
    errors.regression += (model.predict(inputs) - truth).squaredNorm() / 500 / kSamples;
  }
  return errors;
}

}  // namespace

int main() {
  const Errors classical = mean_errors(Method::empirical);
  const Errors robust = mean_errors(Method::automatic);
  std::printf("Mean errors over %d heavy-tailed samples of 500 rows\n\n", kSamples);
  std::printf("%-42s %10s %10s\n", "", "classical", "robust");
  std::printf("%-42s %10.4f %10.4f\n", "covariance (squared Frobenius error)", classical.covariance,
              robust.covariance);
  std::printf("%-42s %10.4f %10.4f\n", "PCA (squared sines to the true subspace)", classical.subspace,
              robust.subspace);
  std::printf("%-42s %10.4f %10.4f\n", "kernel regression (excess risk)", classical.regression,
              robust.regression);
  const bool wins = robust.covariance < classical.covariance && robust.subspace < classical.subspace &&
                    robust.regression < classical.regression;
  return wins ? 0 : 1;
}
