// Alarm limits and valleys by simulation, and the detector through the public API.
#include "core/context.hpp"
#include "outliers/alarm_limit.hpp"
#include "outliers/curve.hpp"
#include "robust/rules.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

TEST_CASE("a limit is passed at the stated rate, also from too few rows to rank it") {
  // For these Pareto scores, the chance of passing s is 1 / s^2.
  for (const Index n : {20, 150, 1000}) {
    const Matrix scores = uniform(n, 600, 1).array().rsqrt();
    double rate = 0;
    for (const auto each : scores.colwise()) {
      rate += std::pow(detail::alarm_limit(each, Vector::Ones(n), 0.01), -2);
    }
    INFO(n, " rows");
    CHECK(rate / 600 / 0.01 == doctest::Approx(1).epsilon(0.12));
  }
}

TEST_CASE("curves undo a logarithm, and are straight beyond their rows") {
  const Vector ones = Vector::Ones(20'000);
  detail::Curves curves = detail::Curves::unset(2);
  curves.fit_normal_scores(0, gaussian(20'000, 1, 1).array().exp(), ones);
  for (const double z : {-2.0, -0.5, 0.0, 1.0, 2.5}) CHECK(std::abs(curves(0, std::exp(z)) - z) < 0.08);
  CHECK(curves(0, 3e6) - curves(0, 2e6) == doctest::Approx(curves(0, 2e6) - curves(0, 1e6)));
  curves.fit_surprisal(1, -uniform(20'000, 1, 2).array().log() / 3, ones);  // it reaches x with chance e^-3x
  for (const double x : {0.2, 1.0, 5.0}) CHECK(curves(1, x) == doctest::Approx(3 * x).epsilon(0.1));
}

TEST_CASE("a valley parts a second group, and no single tail has one") {
  const Vector ones = Vector::Ones(500);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CHECK(std::isinf(detail::valley_in(student(500, 4, 3, seed).rowwise().squaredNorm(), ones, 0.25)));
    RowMatrix x = gaussian(500, 4, seed);
    CHECK(std::isinf(detail::valley_in(x.rowwise().squaredNorm(), ones, 0.25)));
    x.topLeftCorner(60, 1).array() += 8;
    const Vector squares = x.rowwise().squaredNorm();
    const double cut = detail::valley_in(squares, ones, 0.25);
    CHECK((squares.head(60).array() > cut).count() >= 58);
    CHECK((squares.tail(440).array() > cut).count() <= 5);
  }
}

TEST_CASE("the edge of a wide core is no valley") {
  for (const Index d : {20, 150, 400}) {
    CHECK(
        fit_outlier_detector(gaussian(200, d, 2), {.contamination = 0.2}).report().number("rows_set_aside") <=
        2);
  }
}

TEST_CASE("the numbers of a category's codes mean nothing") {
  RowMatrix x = gaussian(300, 3, 5);
  x.col(1) = (x.col(0) + x.col(1)).array().round();
  RowMatrix renamed = x;
  renamed.col(1) = x.col(1).unaryExpr([](double code) { return std::fmod(37 * (code + 20), 101); });
  const Vector scores = fit_outlier_detector(x, {.categorical = {1}}).scores(x);
  CHECK(relative_error(fit_outlier_detector(renamed, {.categorical = {1}}).scores(renamed), scores) < 1e-3);
}

TEST_CASE("a detector is saved whole") {
  RowMatrix x = student(200, 3, 4, 3);
  x(5, 1) = std::nan("");
  const OutlierDetector detector = fit_outlier_detector(x, {.missing = Missing::impute});
  const StoredModel stored = model_from_bytes(model_to_bytes({detector}));
  CHECK(std::get<OutlierDetector>(stored.model).scores(x) == detector.scores(x));
  CHECK(std::get<OutlierDetector>(stored.model).limit() == detector.limit());
}
