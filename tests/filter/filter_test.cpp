#include <cmath>

#include "solve/filter_definition.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

TEST_CASE("closed-form filters equal their iterations") {
  const Vector t = vector_of({0.9, 0.3, 1e-3, 1e-14, 0});
  Vector descent = Vector::Zero(5);
  for (int step = 0; step < 25; ++step) descent.array() += 0.8 * (1 - t.array() * descent.array());
  CHECK(relative_error(filter_values_after(Landweber{.step_size = 0.8}, t, 25), descent) < 1e-13);
  CHECK(relative_error(filter_values(Landweber{.step_size = 0.8}, t, 1 / (0.8 * 25)), descent) < 1e-13);

  Vector refitted = Vector::Zero(5);
  for (int step = 0; step < 3; ++step) refitted = (1 + 0.1 * refitted.array()) / (t.array() + 0.1);
  CHECK(relative_error(filter_values(IteratedTikhonov{.order = 3}, t, 0.1), refitted) < 1e-13);
  CHECK(relative_error(filter_values(IteratedTikhonov{.order = 1}, t, 0.1),
                       filter_values(Tikhonov{}, t, 0.1)) < 1e-13);
}

TEST_CASE("the residual of the half-method is a Chebyshev polynomial") {
  for (const double t : {0.01, 0.2, 0.77}) {
    const double angle = std::asin(std::sqrt(t));
    const double value = filter_values_after(NuMethod{.order = 0.5, .step_size = 1}, vector_of({t}), 9)(0);
    CHECK(1 - t * value == doctest::Approx(std::sin(19 * angle) / (19 * std::sin(angle))).epsilon(1e-10));
  }
}

TEST_CASE("without regularization every filter is the pseudo-inverse") {
  for (const Filter& filter :
       std::vector<Filter>{Tikhonov{}, IteratedTikhonov{}, Cutoff{}, Landweber{}, NuMethod{}}) {
    CHECK(relative_error(filter_values(filter, vector_of({4, 0.5, 0}), 0), vector_of({0.25, 2, 0})) < 1e-15);
  }
}

TEST_CASE("conjugate gradients start with steepest descent and end at the solution") {
  const Vector t = vector_of({5, 1, 1e-2, 1e-5});
  const Vector b = vector_of({1, -2, 0.5, 1e-3});
  const Matrix path = detail::filter_registry().at("cg").iterates(t, b, {1, 4, 100});
  CHECK(relative_error(path.col(0), b.squaredNorm() / b.dot(t.cwiseProduct(b)) * b) < 1e-14);
  CHECK(relative_error(path.col(1), b.cwiseQuotient(t)) < 1e-10);
  CHECK(path.col(2) == path.col(1));
}

TEST_CASE("bad filters are refused by name") {
  const Vector t = vector_of({2, 1});
  CHECK_ERROR(OptionError, filter_values(Landweber{.step_size = 1}, t, 0.1),
              "step_size = 1: must be at most 0.5");
  CHECK_ERROR(OptionError, filter_values(IteratedTikhonov{.order = 0}, t, 0.1), "order = 0");
  CHECK_ERROR(OptionError, filter_values(Tikhonov{}, t, -1), "regularization = -1");
  CHECK_ERROR(OptionError, filter_values(ConjugateGradient{}, t, 1), "depends on y");
  const CustomFilter broken{[](const Vector& values, double) -> Vector { return values / 0.0; }};
  CHECK_ERROR(OptionError, filter_values(broken, t, 1), "returned inf");
}
