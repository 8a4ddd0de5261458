// The learned metric's objective, its gradient, and the steps that prepare a table for it.
#include <cmath>
#include <numbers>
#include <numeric>

#include "cells/fit_cells.hpp"
#include "metric/learn.hpp"
#include "metric/start.hpp"
#include "select/held_out_plan.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

// Columns 0 and 1 matter, and the others are idle.
Vector two_columns(const RowMatrix& x) {
  return (2 * x.col(0)).array().sin() + 0.5 * x.col(1).array().square();
}

double error_of(const RegressionOptions& options, const Vector& noise) {
  const RowMatrix x = gaussian(noise.size(), 8, 1);
  const RowMatrix fresh = gaussian(300, 8, 2);
  return relative_error(fit_regression(x, two_columns(x) + noise, options).predict(fresh),
                        two_columns(fresh));
}

}  // namespace

TEST_CASE("a block's held-out residuals are those of refitting without each row") {
  const detail::Context context(Resources{});
  const RowMatrix x = gaussian(30, 2, 3);
  detail::Diagnostics diagnostics;
  const detail::Inputs inputs = detail::prepare_inputs(x, {.kernel = Learned{}}, diagnostics);
  const detail::LearningPlan plan{.intercept = false};
  const auto rows = learning_rows(inputs, uniform(30, 1, 4), plan);
  const auto family = learned_family(inputs.base, rows);
  detail::Block block{detail::RowList(30), 30};
  std::iota(block.rows.begin(), block.rows.end(), 0);
  const detail::Hyperparameters at{family->at_lengths({}), vector_of({std::log(0.3)})};
  const Matrix residuals = detail::BlockFit(rows, *family, block, at, true).held_out_residuals();

  const RowMatrix k = Matrix(family->matrix(at.kernel, block.rows).selfadjointView<Eigen::Lower>());
  for (const Index i : {0, 17}) {
    Vector weights = Vector::Ones(30);
    weights(i) = 0;
    const Regressor without = fit_regression(k, rows.clipped,
                                             {.kernel = Precomputed{},
                                              .fit_intercept = false,
                                              .method = Method::empirical,
                                              .alpha = 0.3,
                                              .sample_weight = weights});
    CHECK(residuals(i, 0) == doctest::Approx(rows.clipped(i, 0) - without.predict(k)(i, 0)).epsilon(1e-3));
  }
}

TEST_CASE("each family's gradient matches finite differences") {
  const detail::Context context(Resources{});
  const RowMatrix x = gaussian(20, 3, 3);
  const Matrix m = gaussian(20, 20, 4) + gaussian(20, 20, 4).transpose();
  const detail::LearningPlan plan{.learns_lengths = true, .learns_parameters = true};
  detail::RowList all(20);
  std::iota(all.begin(), all.end(), 0);
  for (const Kernel& kernel :
       {Kernel(Learned{}), Kernel(Rbf{}), Kernel(Laplacian{}), Kernel(Matern{0.5}), Rbf{} + Polynomial{2}}) {
    detail::Diagnostics diagnostics;
    const detail::Inputs inputs = detail::prepare_inputs(x, {.kernel = kernel}, diagnostics);
    const auto rows = learning_rows(inputs, x.col(0), plan);
    const auto family =
        (kernel.is<Learned>() ? detail::learned_family : detail::named_family)(inputs.base, rows);
    Vector theta = family->at_lengths({});
    theta += 0.3 * gaussian(theta.size(), 1, 5);
    const auto value = [&](Index j, double step) {
      const Matrix lower = family->matrix(theta + step * Vector::Unit(theta.size(), j), all);
      return m.cwiseProduct(Matrix(lower.selfadjointView<Eigen::Lower>())).sum();
    };
    const Vector slopes =
        Vector::NullaryExpr(theta.size(), [&](Index j) { return (value(j, 1e-5) - value(j, -1e-5)) / 2e-5; });
    CHECK_MESSAGE(relative_error(family->gradient(theta, all, m), slopes) < 1e-3, kernel.name());
  }
}

TEST_CASE("a user's kernel learns its own parameters") {
  const CustomKernel periodic{.parametric = [](const Rows& a, const Rows& b, const Parameters& p) -> Matrix {
                                const Eigen::ArrayXXd apart = a.col(0).replicate(1, b.rows()) -
                                                              b.col(0).transpose().replicate(a.rows(), 1);
                                return (-(apart * (std::numbers::pi / p.at("period"))).sin().square()).exp();
                              },
                              .parameters = {{"period", 2.3}}};
  const RowMatrix x = 6 * uniform(80, 1, 6);
  const Vector y = (std::numbers::pi * x).array().sin() + 0.1 * gaussian(80, 1, 7).array();
  const Regressor model = fit_regression(x, y, {.kernel = periodic, .learn_kernel = true});
  CHECK(model.fitted_kernel().terms().at(0).parameters.at("period") == doctest::Approx(2).epsilon(0.02));
}

TEST_CASE("a fitted kernel is the same function in any other model") {
  const RowMatrix x = gaussian(120, 3, 8);
  const Regressor model = fit_regression(x, two_columns(x) + 0.1 * gaussian(120, 1, 9));
  const FittedKernel kernel = model.fitted_kernel();
  const Matrix z = fit_kernel_features(x, {.kernel = kernel}).transform(x);
  CHECK(relative_error(z * z.transpose(), kernel(x, x)) < 1e-6);
  CHECK(relative_error(kernel(x, x), kernel_matrix(model.kernel(), model.kernel_inputs(x),
                                                   model.kernel_inputs(x))) < 1e-12);
  CHECK(fit_regression(x, x.col(2), {.kernel = kernel}).fitted_kernel()(x, x) == kernel(x, x));
  const Vector lengths = kernel.terms().at(0).length_scales;
  CHECK(lengths(2) > 5 * lengths(0));
}

TEST_CASE("learned lengths drop idle columns under every radial kernel") {
  const Vector noise = 0.1 * gaussian(150, 1, 5);
  for (const Kernel& kernel :
       {Kernel(Rbf{}), Kernel(Matern{2.5}), Kernel(Matern{0.5}), Kernel(Laplacian{})}) {
    INFO(kernel.name());
    CHECK(error_of({.kernel = kernel, .scale = Scale::learned}, noise) <
          0.8 * error_of({.kernel = kernel}, noise));
  }
  CHECK_ERROR(OptionError, fit_kernel_pca(gaussian(9, 2, 1), {.scale = Scale::learned}), "target");
}

TEST_CASE("heavy tails and gross errors do not mislead the learning") {
  const Vector light = 0.2 * gaussian(250, 1, 6);
  const double clean = error_of({}, light);
  CHECK(clean < 0.5 * error_of({.kernel = Rbf{}}, light));
  CHECK(error_of({}, 0.2 * student(250, 1, 2, 7)) < 2 * clean);
  Vector gross = light;
  gross.head(20).setConstant(500);
  CHECK(error_of({.contamination = 0.1}, gross) < 1.5 * clean);
}

TEST_CASE("a kernel that is learned from noise predicts nothing") {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const Regressor model = fit_regression(gaussian(150, 10, 8 + seed), student(150, 1, 3, 19 + seed));
    CHECK(model.predict(gaussian(300, 10, 1)).squaredNorm() / 300 < 0.3);  // the noise has variance 3
  }
}

TEST_CASE("a gap is filled with its conditional mean") {
  const detail::Context context(Resources{});
  RowMatrix x = gaussian(2000, 3, 10);
  x.col(2) = 100 + 3 * x.col(0).array() + x.col(2).array();
  x.topRightCorner(200, 1).setConstant(std::nan(""));
  const detail::Sample sample(2000, {}, 0);
  const RowMatrix filled = detail::fit_cell_model(x, sample, {}).filled(x);
  CHECK(relative_error(filled.col(2).head(200).array() - 100, 3 * x.col(0).head(200)) < 0.06);
  CHECK(filled.bottomRows(1800) == x.bottomRows(1800));
  x.col(1).setConstant(std::nan(""));
  const RowMatrix beside_empty = detail::fit_cell_model(x, sample, {}).filled(x);
  CHECK(beside_empty.col(1).isZero(0));
  CHECK(relative_error(beside_empty.col(2), filled.col(2)) < 1e-3);
}

TEST_CASE("rounded copies are one observation, and dense rows are not") {
  const detail::Context context(Resources{});
  const auto count = [](const RowMatrix& table) {
    const detail::Sample sample(table.rows(), {}, 0);
    const Matrix y = table.rightCols(1);
    return detail::HeldOutPlan(table.leftCols(table.cols() - 1), y, sample).observation_count();
  };
  RowMatrix table = gaussian(400, 4, 11);
  table.bottomRows(200) = (1e3 * table.topRows(200)).array().round() / 1e3;
  CHECK(count(table) == 200);
  table.bottomRightCorner(200, 1) = gaussian(200, 1, 12);
  CHECK(count(table) == 400);
  RowMatrix curve(5000, 2);
  curve.col(0) = uniform(5000, 1, 13);
  curve.col(1) = curve.col(0).array().sin();
  CHECK(count(curve) == 5000);
}
