// Ridge regression in the whole span, against a dense solve.
#include "features/project.hpp"
#include "linalg/linalg.hpp"
#include "plan/route.hpp"
#include "span/clusters.hpp"
#include "span/whole_span.hpp"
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
  FeatureOptions options{Matern{0.5, 0.5}, Scale::none, {.rank = 32}, {}, weights};
  detail::Context context{Resources{}};
  detail::Diagnostics diagnostics;
  detail::Inputs inputs = detail::prepare_inputs(x, options, diagnostics);
  detail::Projected rough =
      project(inputs, plan_projection(options.projection, {}, facts_of(inputs)), diagnostics);
  detail::Observations observations{inputs.sample, weights, weights};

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
      detail::WholeSpan span(problem.inputs, problem.rough.z, {32, 64, 64, store_bytes, {}}, intercept);
      CHECK(span.cells().size() == 650);
      const auto solved =
          span.smoother(problem.weights)->solve(problem.observations, problem.y, kLambda, {1e-10});
      CHECK(solved.residual <= 1e-10);
      CHECK(solved.steps < 40);
      CHECK(relative_error(solved.fit.fitted, expected) < 1e-8);
      duals.push_back(solved.dual);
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
    detail::WholeSpan span(problem.inputs, problem.rough.z, {32, neighbours, neighbours, 1e9, {}}, true);
    const auto fit = span.smoother(problem.weights)->fit(problem.observations, problem.y, {kLambda});
    CHECK(relative_error(fit.fitted, problem.dense_fit(inverse)) < tolerance);
    CHECK(relative_error(fit.one_minus_leverage, one_less_leverage) < tolerance);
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
