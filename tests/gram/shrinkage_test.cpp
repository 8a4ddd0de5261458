// Nonlinear shrinkage against the variances that it estimates, and the factor model against its own
// equations.
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

// A fifth of the variances are 10, two fifths 3, and the rest 1.
Vector three_levels(Index d) {
  return Vector::NullaryExpr(d, [d](Index j) { return 5 * j < d ? 10.0 : 5 * j < 3 * d ? 3.0 : 1.0; });
}

Vector variance_along(const Matrix& vectors, const Vector& variances) {
  return vectors.cwiseAbs2().transpose() * variances;
}

}  // namespace

TEST_CASE("nonlinear shrinkage finds the true variance along each sample eigenvector") {
  const Vector truth = three_levels(100);
  for (const Index n : {40, 100, 300}) {
    const Matrix x = gaussian(n, 100, 1) * truth.cwiseSqrt().asDiagonal();
    const Spectrum sample = eigenpairs(x.transpose() * x / n);
    const Vector oracle = variance_along(sample.vectors, truth);
    const Vector shrunk = nonlinear_shrinkage(sample.values, static_cast<double>(n));
    INFO(n, " rows");
    CHECK(relative_error(shrunk, oracle) < relative_error(sample.values, oracle) / 3);
    CHECK(shrunk.minCoeff() > 0.6);
    CHECK(shrunk.sum() == doctest::Approx(sample.values.sum()));
  }
}

TEST_CASE("nonlinear shrinkage allows for the weights of a half-life") {
  const Vector truth = three_levels(60);
  const RowMatrix x = gaussian(600, 60, 2) * truth.cwiseSqrt().asDiagonal();
  GramOptions options{.method = Method::empirical, .halflife = 30};
  const Spectrum plain = eigenpairs(estimate_gram(x, options).matrix());
  options.nonlinear_shrinkage = true;
  const Vector oracle = variance_along(plain.vectors, truth);
  const double unweighted = relative_error(nonlinear_shrinkage(plain.values, 600), oracle);
  CHECK(relative_error(estimate_gram(x, options).spectrum(), oracle) < unweighted / 2);
}

TEST_CASE("nonlinear shrinkage leaves alone what many rows have settled") {
  const Vector values = vector_of({9, 4, 1, 1e-4, 0});
  const Vector shrunk = nonlinear_shrinkage(values, 1e7);
  CHECK(relative_error(shrunk.head(4).cwiseQuotient(values.head(4)), Vector::Ones(4)) < 1e-3);
  CHECK(shrunk(4) < 1e-12);
  CHECK_ERROR(DataError, nonlinear_shrinkage(vector_of({1, 2}), 10), "decreasing");
  CHECK_ERROR(OptionError, nonlinear_shrinkage(values, 0), "n = 0");
}

TEST_CASE("an operator shrinks as a fit does, after any estimator") {
  const RowMatrix x = student(50, 12, 5, 3);
  const KernelFeatures columns = fit_kernel_features(x, {.kernel = Linear{}});
  for (const Method method : {Method::empirical, Method::catoni, Method::automatic}) {
    const Matrix fitted =
        estimate_gram(x, {.center = true, .method = method, .nonlinear_shrinkage = true}).matrix();
    const GramOperator gram = gram_operator(columns, x, {.method = method});
    CHECK(relative_error(gram.shrink({.nonlinear_shrinkage = true}).matrix(), fitted) < 1e-9);
    CHECK((relative_error(gram.matrix(), fitted) < 1e-9) == (method == Method::automatic));
  }
}

TEST_CASE("a factor model recovers its own matrix, in any units") {
  const Matrix loadings = gaussian(10, 2, 4);
  const Vector specific = 0.3 + uniform(10, 1, 5).array();
  const Vector units = Vector::LinSpaced(10, -4, 5).array().exp();
  const Matrix truth = loadings * loadings.transpose() + Matrix(specific.asDiagonal());
  const Spectrum pairs = eigenpairs(truth);
  const RowMatrix x =
      (10 * pairs.values).cwiseSqrt().asDiagonal() * pairs.vectors.transpose() * units.asDiagonal();
  const GramEstimate model = estimate_gram(x, {.method = Method::empirical, .n_factors = 2});
  CHECK(relative_error(model.specific_variance().cwiseQuotient(units.cwiseAbs2()), specific) < 2e-3);
  const Matrix found = units.cwiseInverse().asDiagonal() * model.loadings();
  CHECK(relative_error(found * found.transpose(), loadings * loadings.transpose()) < 2e-3);
  CHECK(std::get<GramEstimate>(model_from_bytes(model_to_bytes({model})).model).loadings() ==
        model.loadings());
}
