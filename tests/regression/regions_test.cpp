// Regression in regions, against the fit to all the rows at once.
#include <cstdlib>

#include "io/reseal.hpp"
#include "select/regions.hpp"
#include "support/regions.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

// Two numbers and a category.
RowMatrix places_and_levels(Index rows, std::uint64_t seed) {
  RowMatrix x = uniform(rows, 3, seed);
  x.col(2) = (4 * x.col(2)).array().floor();
  return x;
}

Vector waves_by_level(const RowMatrix& x) {
  return (6 * x.col(0).array() + 2 * x.col(2).array()).sin() + x.col(1).array();
}

}  // namespace

TEST_CASE("regions predict nearly as the whole sample does, and come back from a file") {
  const RowMatrix x = places_and_levels(260, 1);
  const Vector y = waves_by_level(x) + 0.05 * gaussian(260, 1, 2).col(0);
  const RegressionOptions options{.categorical = {2}, .regularization = 1e-6};
  const Regressor model = fit_in_regions(x, y, 130, options);
  const RowMatrix fresh = places_and_levels(100, 3);
  const double whole = relative_error(fit_regression(x, y, options).predict(fresh), waves_by_level(fresh));
  CHECK(relative_error(model.predict(fresh), waves_by_level(fresh)) < 1.25 * whole);
  CHECK_ERROR(OptionError, model.dual_coef(), "landmarks");

  const std::string bytes = model_to_bytes({model});
  CHECK(std::get<Regressor>(model_from_bytes(bytes).model).predict(fresh) == model.predict(fresh));
  std::string swapped = bytes;
  swapped.replace(swapped.find("patches.scales"), 14, "patches.splits");
  swapped.replace(swapped.rfind("patches.splits"), 14, "patches.scales");
  CHECK_THROWS_AS(static_cast<void>(model_from_bytes(resealed(swapped))), DataError);
}

TEST_CASE("stored patches still find the rows of each level") {
  const char* tests = std::getenv("GRAMIAN_TESTS");
  REQUIRE(tests != nullptr);
  const StoredModel stored = load_model(std::filesystem::path(tests) / "io/version3/patches.safetensors");
  const RowMatrix fresh = places_and_levels(100, 3);
  CHECK(relative_error(std::get<Regressor>(stored.model).predict(fresh), waves_by_level(fresh)) < 0.07);
}

TEST_CASE("each live row is one region's own, and the borders fill the regions up") {
  constexpr Index kCount = 3000;
  const RowMatrix x = places_and_levels(kCount, 1);
  Vector weights = Vector::Ones(kCount);
  weights.head(100).setZero();
  const detail::Context context({});
  detail::Diagnostics diagnostics;
  detail::Inputs inputs = detail::prepare_inputs(
      x, {.kernel = Linear{}, .scale = Scale::none, .sample_weight = weights}, diagnostics);
  inputs.base.kernel = Learned{2, RowMatrix::Ones(3, 5), Vector::Ones(4)};
  for (const Index size : {400, 2899}) {
    Vector owners = Vector::Zero(kCount);
    for (const auto& [rows, is_own] : detail::divide_into_regions(inputs, size).regions) {
      CHECK(static_cast<double>(rows.size()) == doctest::Approx(size).epsilon(0.05));
      for (std::size_t k = 0; k < rows.size(); ++k) owners(rows[k]) += is_own[k] ? 1 : 0;
    }
    CHECK(owners == weights);
  }
}
