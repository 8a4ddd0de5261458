// Alarm limits and valleys by simulation, and the detector through the public API.
#include "core/context.hpp"
#include "outliers/alarm_limit.hpp"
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
    CHECK(fit_outlier_detector(gaussian(200, d, 2)).report().number("rows_set_aside") == 0);
  }
}

TEST_CASE("a detector is saved whole") {
  RowMatrix x = student(200, 3, 4, 3);
  x(5, 1) = std::nan("");
  const OutlierDetector detector = fit_outlier_detector(x, {.missing = Missing::impute});
  const StoredModel stored = model_from_bytes(model_to_bytes({detector}));
  CHECK(std::get<OutlierDetector>(stored.model).scores(x) == detector.scores(x));
  CHECK(std::get<OutlierDetector>(stored.model).limit() == detector.limit());
}
