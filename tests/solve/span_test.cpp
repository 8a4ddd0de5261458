// Ridge regression in the whole span, against a dense solve.
#include "linalg/linalg.hpp"
#include "solve/whole_span.hpp"
#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

constexpr double kLambda = 1e-4;

// Rough enough that its 32 leading coordinates are far from the answer. Some rows share their x.
struct RoughProblem {
  static RowMatrix rows() {
    RowMatrix x = gaussian(700, 4, 1);
    x.bottomRows(50) = x.topRows(50);
    return x;
  }
  RowMatrix x = rows();
  Vector y = (2 * x.col(0)).array().sin() * x.col(1).array() + 0.1 * gaussian(700, 1, 2).col(0).array();
  Vector weights = uniform(700, 1, 3).array() + 0.5;
  FeatureOptions options{.kernel = Matern{0.5, 0.5}, .scale = Scale::none, .sample_weight = weights};
  detail::Context context{Resources{}};
  detail::Diagnostics diagnostics;
  detail::Inputs inputs = detail::prepare_inputs(x, options, diagnostics);
  detail::Observations observations{inputs.sample, weights, weights};

  [[nodiscard]] detail::WholeSpan span(const detail::VecchiaPlan& plan, double store_bytes,
                                       bool intercept) const {
    return {distinct_rows(inputs, {}), inputs.sample, {plan, {store_bytes}, {}}, intercept};
  }
  // The inverse of K + lambda / s, on the vectors that sum to 0 if there is an intercept.
  [[nodiscard]] Matrix dense_inverse(bool intercept) const {
    Matrix inverse = kernel_matrix(options.kernel, x, x);
    inverse.diagonal() += kLambda * observations.shares.cwiseInverse();
    REQUIRE(linalg::invert_in_place(inverse));
    const Vector sums = inverse.rowwise().sum();
    return intercept ? Matrix(inverse - linalg::times_transpose(sums, sums) / sums.sum()) : inverse;
  }
  [[nodiscard]] Vector dense_fit(const Matrix& inverse) const {
    return y - kLambda * linalg::times(inverse, y).col(0).cwiseQuotient(observations.shares);
  }
};

}  // namespace

TEST_CASE("conjugate gradients reach the dense answer in few steps, whatever is stored") {
  const RoughProblem problem;
  for (const bool intercept : {true, false}) {
    const Vector expected = problem.dense_fit(problem.dense_inverse(intercept));
    std::vector<Vector> duals;
    for (const double store_bytes : {0.0, 6e5, 1e9}) {
      auto span = problem.span({32, 256, 64, 64}, store_bytes, intercept);
      CHECK(span.pool().size() == 650);
      const auto solved =
          span.smoother(problem.weights)->solve(problem.y, kLambda, {Vector::Ones(1), 1e-10}).found;
      CHECK(solved.residual <= 1e-10);
      CHECK(solved.steps < 40);
      CHECK(relative_error(
                span.pool().as_landmarks().then(solved.dual).apply(problem.x).array() + solved.intercept(0),
                expected) < 1e-8);
      duals.emplace_back(solved.dual);
    }
    CHECK(duals[0] == duals[1]);
    CHECK(duals[0] == duals[2]);
  }
}

TEST_CASE("Vecchia's fit is exact when every earlier row is a neighbour, and near it with few") {
  const RoughProblem problem;
  const Matrix inverse = problem.dense_inverse(true);
  const Vector one_less_leverage = kLambda * inverse.diagonal().cwiseQuotient(problem.observations.shares);
  for (const auto& [neighbours, tolerance] : {std::pair{700, 1e-6}, {128, 0.03}}) {
    auto span = problem.span({32, 256, neighbours, neighbours}, 1e9, true);
    const auto fit = span.smoother(problem.weights)->fit(problem.observations, problem.y, {kLambda});
    CHECK(relative_error(fit.fitted, problem.dense_fit(inverse)) < tolerance);
    CHECK(relative_error(fit.one_minus_leverage, one_less_leverage) < tolerance);
  }
}

TEST_CASE("targets of any size are solved together, and one cluster solves them at once") {
  const RoughProblem problem;
  const Vector units = vector_of({1, 1e-6, 1e6, 1, 1, 1});
  Matrix y = gaussian(700, 6, 6) * units.asDiagonal();
  y.col(3).setZero();
  const Matrix expected = y - kLambda * problem.observations.shares.cwiseInverse().asDiagonal() *
                                  linalg::times(problem.dense_inverse(false), y);
  for (const auto& [plan, steps] :
       {std::pair{detail::VecchiaPlan{32, 256, 64, 128}, 50}, {{0, 700, 0, 0}, 5}}) {
    auto span = problem.span(plan, 1e9, false);
    const auto solved = span.smoother(problem.weights)->solve(y, kLambda, {units, 1e-10}).found;
    CHECK(solved.steps < steps);
    const Matrix errors = span.pool().as_landmarks().then(solved.dual).apply(problem.x) - expected;
    CHECK((errors * units.cwiseInverse().asDiagonal()).cwiseAbs().maxCoeff() < 1e-8);
  }
}

TEST_CASE("the cap on the rank does not decide a fit whose kernel matrix does not fit in memory") {
  const RowMatrix x = gaussian(3000, 6, 4);
  const RowMatrix probe = gaussian(50, 6, 5);
  const Vector y = (x.col(0) + x.col(1).cwiseProduct(x.col(2))).array().sin();
  RegressionOptions options{
      .kernel = Rbf{0.5}, .scale = Scale::none, .method = Method::empirical, .alpha = 0.1};
  options.resources.memory = 48'000'000;
  const Regressor model = fit_regression(x, y, options);
  CHECK(model.report().warnings().empty());
  options.resources.memory.reset();
  options.projection.kind = ProjectionKind::exact;
  CHECK(relative_error(model.predict(probe), fit_regression(x, y, options).predict(probe)) < 1e-7);
}
