#include <numbers>

#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

KernelFeatures features(const RowMatrix& x, const Kernel& kernel, const Projection& projection) {
  return fit_kernel_features(x, {.kernel = kernel, .scale = Scale::none, .projection = projection});
}

Matrix inner_products(const KernelFeatures& map, const RowMatrix& x) {
  const RowMatrix z = map.transform(x);
  return kernel_matrix(Linear{}, z, z);
}

}  // namespace

TEST_CASE("the exact span reproduces the kernel matrix") {
  const RowMatrix x = gaussian(120, 2, 1);
  CHECK(relative_error(inner_products(features(x, Rbf{0.5}, {.kind = ProjectionKind::exact}), x),
                       literal_rbf(x, x, 0.5)) < 1e-11);
  CHECK(features(x, Polynomial{2, 1}, {.kind = ProjectionKind::exact}).rank() == 6);
}

TEST_CASE("repeated landmarks count once") {
  const RowMatrix x = gaussian(3, 2, 2).replicate(4, 1);
  const KernelFeatures map = features(x, Rbf{1}, {.landmarks = x});
  CHECK(map.rank() == 3);
  CHECK(relative_error(inner_products(map, x), literal_rbf(x, x, 1)) < 1e-13);
}

TEST_CASE("given landmarks give the Nystrom formula") {
  const RowMatrix x = gaussian(30, 2, 3);
  const Matrix cross = literal_rbf(x, x.topRows(4), 1);
  const Matrix expected = cross * solve_by_eigen(cross.topRows(4), cross.transpose());
  CHECK(relative_error(inner_products(features(x, Rbf{1}, {.landmarks = x.topRows(4)}), x), expected) <
        1e-12);
  const RowMatrix k = literal_rbf(x, x, 1);
  CHECK(relative_error(inner_products(features(k, Precomputed{}, {.landmark_rows = {{3, 1, 0, 2}}}), k),
                       expected) < 1e-12);
  CHECK(relative_error(features(k, Precomputed{}, {.rank = 5}).transform(k),
                       features(x, Rbf{1}, {.rank = 5}).transform(x)) < 1e-12);
}

TEST_CASE("the rank grows until tol is met, and the report says what is lost") {
  const RowMatrix x = student(1500, 3, 4, 4);
  for (const Sampler sampler : {Sampler::pivoted, Sampler::uniform}) {
    Index last_rank = 0;
    for (const double tol : {1e-1, 1e-2}) {
      const KernelFeatures map = features(x, Rbf{0.2}, {.tol = tol, .sampler = sampler});
      const double lost = 1 - map.transform(x).squaredNorm() / 1500;
      CHECK((lost <= tol && lost > tol / 2));
      CHECK(map.report().number("lost_energy") == doctest::Approx(lost).epsilon(1e-7));
      CHECK(std::exchange(last_rank, map.rank()) < map.rank());
    }
  }
}

TEST_CASE("huge rows and gross rows do not take all the landmarks") {
  RowMatrix x = gaussian(1500, 2, 5);
  const Index clean_rank = features(x, Rbf{0.5}, {}).rank();
  x.topRows(300) *= 1e4;
  CHECK(fit_kernel_features(x, {.kernel = Rbf{0.5}, .scale = Scale::none, .contamination = 0.2}).rank() <
        4 * clean_rank);
  const Kernel kernel = Polynomial{3, 1};
  const RowMatrix ordinary = x.bottomRows(50);
  CHECK(relative_error(inner_products(features(x, kernel, {}), ordinary),
                       kernel_matrix(kernel, ordinary, ordinary)) < 0.01);
}

TEST_CASE("Fourier features have the kernel as their mean") {
  const RowMatrix x = vector_of({0, 1});
  for (const Kernel& kernel : std::vector<Kernel>{Rbf{1}, Laplacian{0.5}, Matern{1.5, 2},
                                                  Rbf{1} * Laplacian{1}, Rbf{1} + 0.5 * Matern{0.5, 3}}) {
    INFO(kernel.name());
    const KernelFeatures map = features(x, kernel, {.kind = ProjectionKind::fourier, .rank = 100'001});
    CHECK((inner_products(map, x) - kernel_matrix(kernel, x, x)).cwiseAbs().maxCoeff() < 0.015);
    CHECK(map.report().number("kernel_error") < 0.015);
  }
}

TEST_CASE("basis coefficients are integrals against orthonormal functions") {
  const Vector t = Vector::LinSpaced(401, 0, 1);
  const RowMatrix wave = (2 + 3 * std::sqrt(2) * (2 * std::numbers::pi * t.array()).sin()).transpose();
  const KernelFeatures fourier = features(wave, Linear{}, {.kind = ProjectionKind::basis});
  CHECK(relative_error(fourier.transform(wave).transpose(), vector_of({2, 0, 3})) < 1e-12);
  const RowMatrix line = t.transpose();
  const KernelFeatures legendre =
      features(line, Linear{}, {.kind = ProjectionKind::basis, .rank = 1, .basis = Basis::legendre});
  CHECK(legendre.report().number("lost_energy") == doctest::Approx(0.25).epsilon(1e-4));
  const Matrix two =
      features(line, Linear{}, {.kind = ProjectionKind::basis, .rank = 2, .basis = Basis::legendre})
          .transform(line);
  CHECK(relative_error(two.transpose(), vector_of({0.5, 1 / std::sqrt(12)})) < 1e-5);
  const RowMatrix rough = gaussian(4, 8, 6);
  CHECK(features(rough, Linear{}, {.kind = ProjectionKind::basis, .rank = 8}).report().number("lost_energy") <
        1e-12);
}

TEST_CASE("an indefinite kernel is refused, and a single-precision one is not") {
  RowMatrix swap(2, 2);
  swap << 0, 1, 1, 0;
  CHECK_ERROR(DataError, features(swap, Precomputed{}, {}), "indefinite");
  const CustomKernel sigmoid{
      [](const Rows& a, const Rows& b) -> Matrix { return (a * b.transpose()).array().tanh(); }};
  CHECK_ERROR(DataError,
              fit_regression(gaussian(40, 2, 7), Vector::Ones(40), {.kernel = sigmoid, .alpha = 100}),
              "indefinite");
  const RowMatrix x = gaussian(300, 1, 8);
  const RowMatrix k = kernel_matrix(Rbf{0.5}, x, x).cast<float>().cast<double>();
  CHECK(relative_error(inner_products(features(k, Precomputed{}, {.kind = ProjectionKind::exact}), k), k) <
        1e-4);
}

TEST_CASE("work that cannot fit is refused with the bytes needed") {
  const RowMatrix x = uniform(200'000, 1, 9);
  const Projection exact{.kind = ProjectionKind::exact};
  const Resources resources{.memory = 8'000'000'000};
  CHECK_ERROR(MemoryLimitError,
              fit_kernel_pca(x, {.projection = exact, .n_components = 2, .resources = resources}),
              "bytes (160.3 GB)");
  CHECK_ERROR(MemoryLimitError,
              fit_regression(x, x, {.kernel = Rbf{1}, .projection = exact, .resources = resources}),
              "use projection = auto or nystrom");
  const Report capped =
      fit_kernel_features(gaussian(2000, 10, 10), {.resources = {.memory = 1'000'000}}).report();
  REQUIRE(capped.warnings().size() == 1);
  CHECK(capped.warnings()[0].kind == Warning::Kind::convergence);
}
