// The learned metric's objective, its veto, and the steps that prepare a table for it.
#include <cmath>
#include <numeric>

#include "metric/learn.hpp"
#include "metric/start.hpp"
#include "solve/observations.hpp"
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
  const detail::Inputs inputs = detail::prepare_inputs(x, {}, diagnostics);
  auto rows = learning_rows(inputs, uniform(30, 1, 4), {true, false, 0, {}});
  rows.is_tied = {true};  // so that its targets are fitted as they are
  detail::Block block{detail::RowList(30), 30};
  std::iota(block.rows.begin(), block.rows.end(), 0);
  const detail::Hyperparameters at(rows);
  const Matrix residuals = detail::BlockFit(rows, block, at).held_out_residuals();

  const Matrix k = at.blend()(rows.inputs, rows.inputs);
  for (const Index i : {0, 17}) {
    Vector weights = Vector::Ones(30);
    weights(i) = 0;
    const Regressor without = fit_regression(k, rows.y,
                                             {.kernel = Precomputed{},
                                              .fit_intercept = false,
                                              .method = Method::empirical,
                                              .alpha = at.noises(rows.noise_design)(i),
                                              .sample_weight = weights});
    CHECK(residuals(i, 0) == doctest::Approx(rows.y(i, 0) - without.predict(k)(i, 0)).epsilon(1e-6));
  }
}

TEST_CASE("learned lengths drop idle columns under every radial kernel") {
  const Vector noise = 0.1 * gaussian(150, 1, 5);
  for (const Kernel& kernel :
       {Kernel(Rbf{}), Kernel(Matern{2.5}), Kernel(Matern{0.5}), Kernel(Laplacian{})}) {
    INFO(kernel.name());
    CHECK(error_of({.kernel = kernel, .scale = Scale::learned}, noise) <
          0.8 * error_of({.kernel = kernel}, noise));
  }
  CHECK_ERROR(OptionError, error_of({.kernel = Linear{}, .scale = Scale::learned}, noise), "radial");
  CHECK_ERROR(OptionError, fit_kernel_pca(gaussian(9, 2, 1), {.scale = Scale::learned}), "target");
}

TEST_CASE("heavy tails and gross errors do not mislead the learning") {
  const Vector light = 0.2 * gaussian(250, 1, 6);
  const double clean = error_of({.learn_kernel = true}, light);
  CHECK(clean < 0.5 * error_of({}, light));
  CHECK(error_of({.learn_kernel = true}, 0.2 * student(250, 1, 2, 7)) < 2 * clean);
  Vector gross = light;
  gross.head(20).setConstant(500);
  CHECK(error_of({.contamination = 0.1, .learn_kernel = true}, gross) < 1.5 * clean);
}

TEST_CASE("validation rows veto a metric learned from noise, and the plain fit stands") {
  const RowMatrix x = gaussian(150, 10, 8);
  const Vector y = student(150, 1, 3, 9);
  const Regressor model = fit_regression(x, y, {.learn_kernel = true});
  CHECK(model.kernel().is<Rbf>());
  CHECK(model.predict(x) == fit_regression(x, y).predict(x));
}

TEST_CASE("a gap is filled with its conditional mean") {
  const detail::Context context(Resources{});
  RowMatrix x = gaussian(2000, 3, 10);
  x.col(2) = 100 + 3 * x.col(0).array() + x.col(2).array();
  x.topRightCorner(200, 1).setConstant(std::nan(""));
  const detail::Sample sample(2000, {}, 0);
  detail::Diagnostics diagnostics;
  const RowMatrix filled = detail::fit_imputer(x, sample, {}, diagnostics).filled(x);
  CHECK(relative_error(filled.col(2).head(200).array() - 100, 3 * x.col(0).head(200)) < 0.06);
  CHECK(filled.bottomRows(1800) == x.bottomRows(1800));
  x.col(1).setConstant(std::nan(""));
  CHECK_ERROR(DataError, detail::fit_imputer(x, sample, {}, diagnostics), "column 2 of x has no value");
}

TEST_CASE("rounded copies are one observation, and dense rows are not") {
  const detail::Context context(Resources{});
  const auto count = [](const RowMatrix& table) {
    const auto numbers = detail::observation_numbers(table.leftCols(table.cols() - 1), table.rightCols(1),
                                                     detail::Sample(table.rows(), {}, 0));
    return std::ranges::max(numbers) + 1;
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
