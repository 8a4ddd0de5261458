#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

const std::vector<Method> kRegressionMethods{Method::empirical, Method::automatic, Method::reweighted,
                                             Method::catoni};

Vector surface(const RowMatrix& x) { return (2 * x.col(0)).array().sin() + x.col(1).array(); }

}  // namespace

TEST_CASE("robust methods win under heavy noise, and lose nothing under light noise") {
  std::map<Method, double> heavy;
  std::map<Method, double> light;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const RowMatrix x = uniform(400, 2, seed);
    const Vector noise = 0.3 * gaussian(400, 1, seed);
    const Vector bursts = (uniform(400, 1, seed + 50).array() < 0.05).select(30 * noise, noise);
    for (const Method method : kRegressionMethods) {
      const RegressionOptions options{.kernel = Rbf{0.1}, .method = method};
      heavy[method] +=
          (fit_regression(x, surface(x) + bursts, options).predict(x) - surface(x)).squaredNorm();
      light[method] += (fit_regression(x, surface(x) + noise, options).predict(x) - surface(x)).squaredNorm();
    }
  }
  CHECK(heavy[Method::automatic] < 0.15 * heavy[Method::empirical]);
  CHECK(heavy[Method::reweighted] < 0.6 * heavy[Method::empirical]);
  CHECK(heavy[Method::catoni] < heavy[Method::empirical]);
  for (const Method method : kRegressionMethods) CHECK(light[method] < 1.25 * light[Method::empirical]);
}

TEST_CASE("the default method pays skewed noise and rare claims in full") {
  const RowMatrix x = uniform(2000, 2, 1);
  const Vector sizes = gaussian(2000, 1, 2).array().exp();
  const Vector claims = (uniform(2000, 1, 3).array() < 0.1 * x.col(0).array()).select(sizes, 0.0);
  for (const Vector& y : {claims, Vector(surface(x) + sizes)}) {
    const Regressor model = fit_regression(x, y);
    CHECK(model.predict(x).sum() == doctest::Approx(y.sum()).epsilon(0.02));
    CHECK(model.report().number("total_ratio") == doctest::Approx(model.predict(x).sum() / y.sum()));
  }
  CHECK(fit_regression(x, claims, {.kernel = Linear{}, .contamination = 0.02}).report().warnings().size() ==
        1);
}

TEST_CASE("with contamination, regression withstands gross rows in x, y or both") {
  const RowMatrix clean_x = gaussian(500, 2, 4);
  const Vector clean_y = clean_x * vector_of({1, -2}) + 0.3 * gaussian(500, 1, 5);
  for (const Index bad : {25, 100}) {
    for (const Kernel& kernel : std::vector<Kernel>{Linear{}, Rbf{}}) {
      const RowMatrix good = clean_x.bottomRows(500 - bad);
      const Matrix expected = fit_regression(good, clean_y.tail(500 - bad), {.kernel = kernel}).predict(good);
      for (int kind = 0; kind < 6; ++kind) {
        const Index distinct = kind < 3 ? bad : 1;
        const RowMatrix gross = 1e4 * gaussian(distinct, 3, 6).replicate(bad / distinct, 1);
        RowMatrix x = clean_x;
        Vector y = clean_y;
        if (kind % 3 != 0) x.topRows(bad) = gross.leftCols(2);
        if (kind % 3 != 1) y.head(bad) = gross.col(2);
        for (const Method method : {Method::automatic, Method::reweighted}) {
          if (method == Method::reweighted && kernel.is<Rbf>() && kind % 3 != 2) continue;  // these are slow
          INFO(bad, " rows of kind ", kind, ", ", kernel.name(), ", method ", static_cast<int>(method));
          const Regressor model = fit_regression(
              x, y, {.kernel = kernel, .method = method, .contamination = static_cast<double>(bad) / 500});
          CHECK(relative_error(model.predict(good), expected) < 0.06);
          if (kind % 3 == 0) CHECK(model.weights().topRows(bad).isZero(0));
        }
      }
    }
  }
}

TEST_CASE("the four giant stars are set aside") {
  const auto file = shared_file("data/starsCYG.csv");
  if (!file) return;
  const RowMatrix stars = read_numbers(*file);
  const Regressor model =
      fit_regression(stars.leftCols(1), stars.col(1), {.kernel = Linear{}, .contamination = 0.15});
  CHECK(model.coef()(0) > 1);
  for (const Index row : {10, 19, 29, 33}) CHECK(model.weights()(row) == 0);
}

TEST_CASE("degenerate targets are followed") {
  const RowMatrix x = gaussian(100, 2, 7);
  const Vector exact = x * vector_of({1, 2});
  Vector tied = Vector::Ones(100);
  tied.head(30) = 1 + 4 * uniform(30, 1, 8).array();
  for (const Method method : kRegressionMethods) {
    INFO("method ", static_cast<int>(method));
    CHECK(relative_error(
              fit_regression(x, Vector::Constant(100, 7), {.projection = {.rank = 9}, .method = method})
                  .predict(x),
              Vector::Constant(100, 7)) < 1e-12);
    CHECK(relative_error(fit_regression(x, exact, {.kernel = Linear{}, .method = method}).predict(x), exact) <
          1e-6);
  }
  CHECK(fit_regression(x, tied).predict(x).mean() == doctest::Approx(tied.mean()).epsilon(1e-6));
}

TEST_CASE("regression follows the units of y, row order and weights") {
  const RowMatrix x = gaussian(90, 2, 9);
  const Vector y = surface(x) + 0.3 * student(90, 1, 2, 10);
  RowMatrix more_x(120, 2);
  more_x << x, x.topRows(30);
  Vector more_y(120);
  more_y << y, y.head(30);
  Vector weights = Vector::Ones(90);
  weights.head(30).setConstant(2);
  for (const Method method : kRegressionMethods) {
    INFO("method ", static_cast<int>(method));
    RegressionOptions options{.kernel = method == Method::catoni ? Kernel(Polynomial{2}) : Rbf{},
                              .method = method};
    const Matrix base = fit_regression(x, y, options).predict(x);
    for (const double unit : {1e-120, -3.0, 1e120}) {
      CHECK(relative_error(
                fit_regression(x, unit * (y.array() + 5).matrix(), options).predict(x).array() / unit - 5,
                base) < 1e-6);
    }
    // Folds are dealt by row number, so only a lambda that needs none is free of the order.
    RegressionOptions unordered = options;
    if (method == Method::catoni) unordered.alpha = 1;
    CHECK(relative_error(fit_regression(x.colwise().reverse(), y.reverse(), unordered).predict(x),
                         fit_regression(x, y, unordered).predict(x)) < 1e-6);
    const Matrix repeated = fit_regression(more_x, more_y, options).predict(x);
    options.sample_weight = weights;
    CHECK(relative_error(fit_regression(x, y, options).predict(x), repeated) < 1e-6);
  }
}

TEST_CASE("a refit with the reported gamma gives the same model") {
  const RowMatrix x = gaussian(300, 2, 11);
  const Vector y = surface(3 * x) + 0.1 * student(300, 1, 3, 12);
  const Regressor model = fit_regression(x, y, {.kernel = Rbf{}});
  CHECK(model.report().number("gamma") > 2 * fit_kernel_features(x).report().number("gamma"));
  CHECK(fit_regression(x, y, {.kernel = Rbf{model.report().number("gamma")}}).predict(x) == model.predict(x));
}

TEST_CASE("many repeated rows are fitted") {
  const auto file = shared_file("data/cps1988.csv");
  if (!file) return;
  const RowMatrix table = read_numbers(*file);
  const Regressor model = fit_regression(table.leftCols(8), table.col(8), {.kernel = Rbf{0.03}});
  CHECK(model.report().number("total_ratio") == doctest::Approx(1).epsilon(0.01));
  CHECK((model.predict(table.leftCols(8)) - table.col(8)).squaredNorm() <
        0.8 * centred(table.col(8)).squaredNorm());
}

TEST_CASE("contamination neither cuts off a steep edge nor splits a group") {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const RowMatrix x = gaussian(500, 1, seed);
    const Vector noise = 0.1 * gaussian(500, 1, seed + 20);
    const Vector hinge = 10 * (x.array() - 1).max(0);
    CHECK(relative_error(fit_regression(x, hinge + noise, {.kernel = Rbf{}, .contamination = 0.2}).predict(x),
                         hinge) < 0.6);
    const Vector step = 50 * (x.array() > 1.4).cast<double>() + x.array() + noise.array();
    CHECK(fit_regression(x, step, {.kernel = Rbf{}, .contamination = 0.05}).predict(x).cwiseAbs().maxCoeff() <
          200);
  }
}
