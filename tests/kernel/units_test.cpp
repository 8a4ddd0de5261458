#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

TEST_CASE("the bandwidth comes from the non-zero distances") {
  const RowMatrix x = vector_of({0, 0, 0, 0, 0, 0, 0, 0, 3, 3});
  const auto gamma = [&](const Kernel& kernel) {
    return fit_kernel_features(x, {.kernel = kernel, .scale = Scale::none}).report().number("gamma");
  };
  CHECK(gamma(Rbf{}) == doctest::Approx(1.0 / 9));
  CHECK(gamma(Laplacian{}) == doctest::Approx(1.0 / 3));
  CHECK(gamma(Matern{}) == doctest::Approx(1.0 / 3));
}

TEST_CASE("scales and bandwidth withstand gross rows and ties") {
  RowMatrix x = gaussian(1000, 3, 1);
  x.col(1) = (x.col(1).array() > 1.28).cast<double>();
  x.col(2).setConstant(0.1);
  const KernelFeatures clean = fit_kernel_features(x, {.projection = {.rank = 5}});
  CHECK(relative_error(clean.column_scale(), vector_of({1, 0.3, 1})) < 0.05);
  CHECK(relative_error(
            fit_kernel_features(x, {.scale = Scale::standard, .projection = {.rank = 5}}).column_scale(),
            clean.column_scale()) < 1e-12);
  x.col(0).head(200) = 1e6 * gaussian(200, 1, 2);
  const KernelFeatures dirty = fit_kernel_features(x, {.projection = {.rank = 5}, .contamination = 0.2});
  CHECK(relative_error(dirty.column_scale(), clean.column_scale()) < 0.05);
  CHECK(dirty.report().number("gamma") ==
        doctest::Approx(clean.report().number("gamma")).scale(0).epsilon(0.15));
}

TEST_CASE("columns that are mostly zero get finite scales") {
  const auto file = shared_file("data/spambase.csv");
  if (!file) return;
  const RowMatrix x = read_numbers(*file);
  const KernelPca pca = fit_kernel_pca(x, {.projection = {.rank = 50}, .n_components = 2});
  CHECK(pca.explained_variance().minCoeff() > 0.01);
  CHECK(fit_kernel_features(x, {.projection = {.rank = 1}}).column_scale().minCoeff() > 0.01);
}

TEST_CASE("bad kernels and bad rows are refused with the place and the rule") {
  RowMatrix x = uniform(5, 2, 3);
  CHECK_ERROR(OptionError, kernel_matrix(Rbf{-1}, x, x), "gamma = -1");
  CHECK_ERROR(OptionError, kernel_matrix(Matern{.nu = 2}, x, x), "nu = 2");
  CHECK_ERROR(OptionError, kernel_matrix(Linear{} + Precomputed{}, x, x), "stand alone");
  CHECK_ERROR(DataError, kernel_matrix(Linear{}, x, x.leftCols(1)), "2 and 1 columns");
  CHECK_ERROR(NumericalError, kernel_matrix(Polynomial{9, 1}, 1e40 * x, x), "overflowed");
  x(3, 1) = 1.5;
  CHECK_ERROR(DataError, fit_kernel_features(x, {.kernel = Sobolev{}}), "1.5 at row 4, column 2");
  x(2, 0) = std::nan("");
  CHECK_ERROR(DataError, fit_kernel_features(x, {.missing = Missing::error}), "NaN at row 3, column 1");
}
