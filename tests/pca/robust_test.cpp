#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

// The leading subspace is the first two axes.
RowMatrix spiked(const RowMatrix& noise) {
  RowMatrix x = noise;
  x.col(0) *= 3;
  x.col(1) *= 2;
  return x;
}

}  // namespace

TEST_CASE("robust methods beat plain PCA on heavy tails, and auto equals it on light ones") {
  std::map<Method, double> errors;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const RowMatrix x = spiked(student(400, 12, 3, seed));
    for (const Method method : {Method::empirical, Method::automatic, Method::catoni, Method::spherical}) {
      errors[method] += subspace_error(
          fit_kernel_pca(x, {.kernel = Linear{}, .n_components = 2, .method = method}).components());
    }
  }
  CHECK(errors[Method::automatic] < 0.4 * errors[Method::empirical]);
  CHECK(errors[Method::spherical] < 0.4 * errors[Method::empirical]);
  CHECK(errors[Method::catoni] < 0.8 * errors[Method::empirical]);
  const RowMatrix light = spiked(gaussian(400, 12, 9));
  CHECK(relative_error(
            fit_kernel_pca(light, {.kernel = Linear{}, .n_components = 2}).transform(light),
            fit_kernel_pca(light, {.kernel = Linear{}, .n_components = 2, .method = Method::empirical})
                .transform(light)) < 1e-10);
}

TEST_CASE("PCA withstands gross rows, and warns of them unless they were expected") {
  for (const Index bad : {25, 100}) {
    for (const double distance : {15.0, 1e4, 1e100}) {
      for (const Index distinct : {Index{1}, bad}) {
        INFO(bad, " rows at ", distance, ", ", distinct, " of them distinct");
        RowMatrix x = spiked(gaussian(500, 12, 1));
        const KernelPca clean =
            fit_kernel_pca(x.bottomRows(500 - bad), {.kernel = Linear{}, .n_components = 2});
        x.topRows(bad) = distance * gaussian(distinct, 12, 2).replicate(bad / distinct, 1);
        const KernelPca pca = fit_kernel_pca(
            x, {.kernel = Linear{}, .n_components = 2, .contamination = static_cast<double>(bad) / 500});
        CHECK(subspace_error(pca.components()) < 1.2 * subspace_error(clean.components()));
        CHECK(relative_error(pca.explained_variance(), clean.explained_variance()) < 0.05);
        CHECK(pca.weights().head(bad).isZero(0));
        CHECK(pca.report().warnings().empty());
        if (distance < 100) continue;
        const KernelPca unwarned = fit_kernel_pca(x, {.kernel = Linear{}, .n_components = 2});
        CHECK(unwarned.report().number("rows_set_aside") == (bad == 25 ? 25 : 0));  // 100 are a group
        CHECK((relative_error(unwarned.components(), clean.components()) < 1e-9) == (bad == 25));
        CHECK(!unwarned.report().warnings().empty());
      }
    }
  }
}

TEST_CASE("PCA follows rotation, scale, row order and weights") {
  const RowMatrix x = spiked(student(300, 5, 4, 3));
  const Matrix square = gaussian(5, 5, 4);
  const RowMatrix turned =
      1e3 * x.colwise().reverse() * eigenpairs_by_eigen(square + square.transpose()).vectors;
  RowMatrix repeated(400, 5);
  repeated << x, x.topRows(100);
  Vector weights = Vector::Ones(300);
  weights.head(100).setConstant(2);
  for (const Method method : {Method::empirical, Method::automatic, Method::catoni, Method::spherical}) {
    INFO("method ", static_cast<int>(method));
    PcaOptions options{.kernel = Linear{}, .n_components = 2, .method = method};
    CHECK(relative_error(fit_kernel_pca(turned, options).transform(turned).colwise().reverse(),
                         1e3 * fit_kernel_pca(x, options).transform(x)) < 1e-6);
    const KernelPca expected = fit_kernel_pca(repeated, options);
    options.sample_weight = weights;
    CHECK(relative_error(fit_kernel_pca(x, options).transform(x), expected.transform(x)) < 1e-6);
    CHECK(relative_error(fit_kernel_pca(x, options).eigenvalues(), expected.eigenvalues()) < 1e-6);
  }
}

TEST_CASE("catoni PCA diagonalises the robust Gram matrix, or a user's own") {
  const RowMatrix x = spiked(student(200, 4, 3, 5));
  PcaOptions options{.kernel = Linear{}, .method = Method::catoni};
  CHECK(relative_error(fit_kernel_pca(x, options).explained_variance(),
                       eigenpairs_by_eigen(estimate_gram(x, {.center = true}).matrix()).values) < 1e-10);
  options.estimator = [](const Matrix&, const Vector&) -> Matrix {
    return vector_of({1, 4, 2, 3}).asDiagonal();
  };
  CHECK(fit_kernel_pca(x, options).explained_variance() == vector_of({4, 3, 2, 1}));
}

TEST_CASE("a sound group far from the rest is kept") {
  RowMatrix x = gaussian(400, 3, 6);
  x.col(0).head(100).array() += 100;
  CHECK(fit_kernel_pca(x, {.kernel = Linear{}, .n_components = 1}).explained_variance()(0) > 1700);
  CHECK(estimate_gram(x, {.center = true, .method = Method::automatic}).matrix()(0, 0) > 1700);
}

TEST_CASE("gross rows are set aside under a bounded kernel, and when their squares overflow") {
  RowMatrix x = spiked(gaussian(300, 4, 7));
  const Vector expected = fit_kernel_pca(x.bottomRows(285), {.n_components = 2}).explained_variance();
  x.topRows(15) = 1e4 * gaussian(15, 4, 8);
  const KernelPca pca = fit_kernel_pca(x, {.n_components = 2, .contamination = 0.05});
  CHECK(pca.weights().head(15).isZero(0));
  CHECK(relative_error(pca.explained_variance(), expected) < 0.03);
  const Matrix covariance = estimate_gram(x, {.center = true, .method = Method::automatic}).matrix();
  x.topRows(15) *= 1e160;
  CHECK(relative_error(estimate_gram(x, {.center = true, .method = Method::automatic}).matrix(), covariance) <
        1e-9);
}
