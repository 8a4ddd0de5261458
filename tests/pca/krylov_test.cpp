// PCA without a low rank, against the exact route.
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

RowMatrix spread_rows(Index rows, Index columns) {
  return gaussian(rows, columns, 1) * Vector::LinSpaced(columns, 1, 2).asDiagonal();
}

double worst_ratio(const Vector& found, const Vector& expected) {
  return (found.array() / expected.array() - 1).abs().maxCoeff();
}

}  // namespace

TEST_CASE("the Krylov route finds the exact route's components") {
  const RowMatrix x = spread_rows(2600, 12);
  const Vector weights = (3 * uniform(2600, 1, 4)).array().floor() + 1;
  for (const PcaOptions& asked : {PcaOptions{.n_components = 3},
                                  {.kernel = Matern{.nu = 0.5}, .n_components = 20, .center = false},
                                  {.kernel = Laplacian{}, .n_components = 2, .sample_weight = weights}}) {
    PcaOptions exact = asked;
    exact.projection.kind = ProjectionKind::exact;
    const KernelPca found = fit_kernel_pca(x, asked);
    const KernelPca expected = fit_kernel_pca(x, exact);
    CHECK(found.report().text("projection") == "krylov");
    CHECK(worst_ratio(found.explained_variance(), expected.explained_variance()) < 1e-4);
    const RowMatrix probe = x.topRows(100) * 1.1;
    CHECK(relative_error(found.reconstruction_error(probe), expected.reconstruction_error(probe)) < 2e-3);
    CHECK(worst_ratio(found.limits(), expected.limits()) < 0.02);
  }
}

TEST_CASE("a subsample's directions serve all the rows as well as the report says") {
  const RowMatrix x = spread_rows(5000, 12);
  PcaOptions options{.scale = Scale::none, .projection = {.tol = 0.015}, .n_components = 3};
  const KernelPca found = fit_kernel_pca(x, options);
  options.resources.n_jobs = 1;
  CHECK(fit_kernel_pca(x, options).dual_coef() == found.dual_coef());
  options.projection = {.tol = 2e-5};
  const double error =
      worst_ratio(found.explained_variance(), fit_kernel_pca(x, options).explained_variance());
  CHECK(found.report().number("rank") < 5000);
  CHECK(error < 2 * found.report().number("eigenvalue_error"));
  CHECK(error > found.report().number("eigenvalue_error") / 10);
  const Matrix scores = found.transform(x);
  CHECK(relative_error(scores.transpose() * scores / 5000, found.explained_variance().asDiagonal()) < 1e-5);
}

TEST_CASE("a subsample that the memory keeps too small is warned of") {
  const KernelPca pca =
      fit_kernel_pca(spread_rows(6000, 40), {.n_components = 2, .resources = {.memory = 12'000'000}});
  REQUIRE(pca.report().warnings().size() == 1);
  CHECK(pca.report().warnings()[0].message.find("an eigenvalue may be low") != std::string::npos);
}
