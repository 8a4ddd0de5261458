#include <numbers>

#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

RegressionOptions classical(const Kernel& kernel, bool intercept = true) {
  return {.kernel = kernel,
          .scale = Scale::none,
          .projection = {.kind = ProjectionKind::exact},
          .fit_intercept = intercept,
          .method = Method::empirical};
}

Vector wavy(const RowMatrix& x, double noise) {
  return (3 * x.col(0)).array().sin() + noise * gaussian(x.rows(), 1, 77).array();
}

}  // namespace

TEST_CASE("filters match the oracle") {
  const auto file = shared_file("reference/values.json");
  if (!file) return;
  const auto check = [&](const Filter& filter, const std::string& name) {
    RegressionOptions options = classical(Rbf{10}, false);
    options.filter = filter;
    if (std::holds_alternative<Landweber>(filter)) {
      options.steps = 20;
    } else {
      options.regularization = 0.01;
    }
    const Regressor model =
        fit_regression(oracle_value(*file, "/regression/x"), oracle_value(*file, "/regression/y"), options);
    CHECK(relative_error(model.predict(oracle_value(*file, "/regression/new")),
                         oracle_value(*file, "/regression/" + name)) < 1e-7);
  };
  check(Tikhonov{}, "tikhonov lambda=0.01");
  check(Cutoff{}, "cutoff lambda=0.01");
  check(Landweber{.step_size = 1}, "landweber steps=20 step=1");
}

TEST_CASE("least squares reaches NIST's certified Longley coefficients") {
  const auto data = shared_file("data/longley.csv");
  const auto certified = shared_file("data/longley_certified.csv");
  if (!data || !certified) return;
  const RowMatrix table = read_numbers(*data);
  RegressionOptions options = classical(Linear{});
  options.regularization = 0.0;
  const Regressor model = fit_regression(table.leftCols(6), table.col(6), options);
  Vector found(7);
  found << model.intercept(), model.coef();
  CHECK((found.cwiseQuotient(read_numbers(*certified).col(1)).array() - 1).abs().maxCoeff() < 1e-9);
}

TEST_CASE("the intercept is not penalised") {
  RegressionOptions options = classical(Linear{});
  options.alpha = 1;
  for (const double shift : {0, 1000}) {
    const Regressor model =
        fit_regression(vector_of({1 + shift, 2 + shift, 3 + shift}), vector_of({102, 104, 106}), options);
    CHECK(model.predict(vector_of({4 + shift}))(0) == doctest::Approx(320.0 / 3).epsilon(1e-12));
  }
}

TEST_CASE("every route to exact ridge regression agrees with the dual formula") {
  const RowMatrix x = gaussian(150, 2, 1);
  const RowMatrix fresh = gaussian(10, 2, 2);
  const Vector y = wavy(x, 0.1);
  RegressionOptions options = classical(Rbf{0.5}, false);
  options.alpha = 0.1;
  const Matrix expected = literal_rbf(fresh, x, 0.5) *
                          solve_by_eigen(literal_rbf(x, x, 0.5) + 0.1 * Matrix::Identity(150, 150), y);
  CHECK(relative_error(fit_regression(x, y, options).predict(fresh), expected) < 1e-11);

  for (const bool intercept : {false, true}) {
    const RowMatrix many = gaussian(2000, 2, 3);
    options = classical(Rbf{0.5}, intercept);
    options.alpha = 0.1;
    options.sample_weight = uniform(2000, 1, 4);
    const Regressor iterated = fit_regression(many, wavy(many, 0.1), options);
    CHECK(iterated.landmarks().rows() == 2000);
    CHECK(iterated.report().text("solver") == "conjugate gradients");
    CHECK(iterated.report().number("solver_steps") < 60);  // so the preconditioner works
    options.filter = IteratedTikhonov{.order = 1};         // the same filter, by way of the whole span
    CHECK(relative_error(iterated.predict(fresh),
                         fit_regression(many, wavy(many, 0.1), options).predict(fresh)) < 1e-6);
  }
}

TEST_CASE("held-out errors equal those of refitting") {
  const RowMatrix x = uniform(20, 1, 5);
  const Vector y = wavy(x, 0.2);
  const auto refitted = [&](RegressionOptions options, Index run, bool same_alpha) {
    double total = 0;
    for (Index first = 0; first < 20; first += run) {
      options.sample_weight = Vector::Ones(20);
      options.sample_weight->segment(first, run).setZero();
      options.regularization = same_alpha ? 0.01 * 20 / 19 : 0.01;
      total += (fit_regression(x, y, options).predict(x) - y).middleRows(first, run).squaredNorm();
    }
    return total / 20;
  };
  RegressionOptions options = classical(Rbf{5});
  options.regularization = std::vector{0.01, 1.0};
  const Regressor model = fit_regression(x, y, options);
  CHECK(model.regularization()(0) == 0.01);
  CHECK(model.paths()[0].error(1) == doctest::Approx(refitted(options, 1, true)).epsilon(1e-9));
  options.filter = Cutoff{};
  options.fold_order = FoldOrder::consecutive;
  options.folds = 4;
  CHECK(fit_regression(x, y, options).paths()[0].error(1) ==
        doctest::Approx(refitted(options, 5, false)).epsilon(1e-9));
}

TEST_CASE("a singular design neither fails nor chooses by NaN") {
  const RowMatrix x = vector_of({0, 0, 1});
  RegressionOptions options = classical(Rbf{1}, false);
  options.regularization = 0.0;
  CHECK(relative_error(fit_regression(x, vector_of({1, 3, 5}), options).predict(x), vector_of({2, 2, 5})) <
        1e-12);
  options.regularization = std::vector{0.0, 0.1, 1.0};
  const Regressor chosen = fit_regression(x, vector_of({1, 3, 5}), options);
  CHECK(chosen.paths()[0].error.allFinite());
  CHECK(chosen.regularization()(0) > 0);
}

TEST_CASE("each target equals its own fit") {
  for (const Index rows : {4, 40}) {
    const RowMatrix x = gaussian(rows, 2, 6);
    const Matrix y = student(rows, 7, 2, 7).colwise() + 3 * wavy(x, 0);
    for (const Method method : {Method::empirical, Method::automatic, Method::reweighted, Method::catoni}) {
      const RegressionOptions options{.kernel = Polynomial{2}, .method = method};
      const Matrix together = fit_regression(x, y, options).predict(x);
      for (const Index t : {0, 6}) {
        CHECK(relative_error(together.col(t), fit_regression(x, y.col(t), options).predict(x)) < 1e-7);
      }
    }
  }
}

TEST_CASE("Lepski's rule and divide-and-average come near the best fit") {
  const RowMatrix x = uniform(600, 1, 8);
  const Vector truth = (2 * std::numbers::pi * x).array().sin();
  const Vector y = truth + 0.2 * gaussian(600, 1, 9);
  const auto risk = [&](const RegressionOptions& options) {
    return (fit_regression(x, y, options).predict(x) - truth).squaredNorm();
  };
  RegressionOptions options = classical(Sobolev{}, false);
  const double chosen = risk(options);
  options.n_blocks = 4;
  CHECK(risk(options) < 1.3 * chosen);
  CHECK(fit_regression(x, y, options).regularization() ==
        fit_regression(x, y, classical(Sobolev{}, false)).regularization());
  options.n_blocks = 1;
  options.regularization = Lepski{};
  for (const Filter& filter : std::vector<Filter>{Tikhonov{}, Cutoff{}, Landweber{}}) {
    options.filter = filter;
    CHECK(risk(options) < 4 * chosen);
  }
}

TEST_CASE("regression on a kernel matrix without low rank finishes exactly") {
  const RowMatrix x = gaussian(900, 50, 10);
  RegressionOptions options = classical(Rbf{0.05});
  options.alpha = 0.1;
  const Matrix expected = fit_regression(x, wavy(x, 0.1), options).predict(x);
  options.projection = {};
  const Regressor model = fit_regression(x, wavy(x, 0.1), options);
  CHECK(model.report().text("projection") == "exact");
  CHECK(relative_error(model.predict(x), expected) < 1e-9);
}

TEST_CASE("a lambda too small for the exact route takes the projection that lambda = 0 takes") {
  const RowMatrix x = gaussian(700, 30, 13);
  const Vector y = gaussian(700, 1, 14);
  for (const double alpha : {1e-6, 1e-11, 0.0}) {
    const Regressor model = fit_regression(
        x, y, {.kernel = Rbf{0.05}, .scale = Scale::none, .method = Method::empirical, .alpha = alpha});
    CHECK(relative_error(model.predict(x), y) < 1e-4);
    CHECK(model.report().warnings().empty());
  }
}

TEST_CASE("copies of a row share a fold") {
  const RowMatrix x = uniform(40, 1, 11);
  const Vector y = wavy(x, 0.3);
  RegressionOptions options = classical(Rbf{20});
  options.filter = Landweber{};
  const Matrix repeated = fit_regression(x.replicate(3, 1), y.replicate(3, 1), options).predict(x);
  options.sample_weight = Vector::Constant(40, 3);
  CHECK(relative_error(repeated, fit_regression(x, y, options).predict(x)) < 1e-6);
}

TEST_CASE("columns of very different scales are fitted, or a warning says why not") {
  RowMatrix x = gaussian(100, 3, 12);
  const Vector y = x * vector_of({1, 2, -1});
  x.col(0) *= 1e8;
  RegressionOptions options = classical(Linear{});
  options.filter = Cutoff{};
  CHECK(relative_error(fit_regression(x, y, options).predict(x), y) < 1e-6);
  options.method = Method::catoni;
  CHECK(fit_regression(x, y, options).report().warnings().size() == 1);
}
