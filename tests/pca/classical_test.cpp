// Classical kernel PCA against closed forms and dense algebra, on inputs that trip other solvers.
#include <numbers>

#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

KernelPca classical(const RowMatrix& x, const Kernel& kernel, Index count,
                    const Projection& projection = {.kind = ProjectionKind::exact}) {
  return fit_kernel_pca(x, {.kernel = kernel,
                            .scale = Scale::none,
                            .projection = projection,
                            .n_components = count,
                            .method = Method::empirical});
}

}  // namespace

TEST_CASE("scores equal the dense eigenvectors of the centred kernel matrix") {
  const RowMatrix x = gaussian(230, 3, 1) * vector_of({2, 1.4, 1}).asDiagonal();
  const Eigenpairs dense = eigenpairs_by_eigen(centred(centred(literal_rbf(x, x, 0.1)).transpose()));
  Matrix expected = dense.vectors.leftCols(4) * dense.values.head(4).cwiseSqrt().asDiagonal();
  for (auto column : expected.colwise()) column *= column.maxCoeff() > -column.minCoeff() ? 1 : -1;
  const KernelPca exact = classical(x, Rbf{0.1}, 4);
  CHECK(relative_error(exact.eigenvalues(), dense.values.head(4)) < 1e-12);
  CHECK(relative_error(exact.transform(x), expected) < 1e-9);
  CHECK(exact.reconstruction_error(x).sum() == doctest::Approx(dense.values.tail(226).sum()).epsilon(1e-9));
  for (std::uint64_t seed = 0; seed < 3; ++seed) {  // the signs too
    CHECK(relative_error(
              fit_kernel_pca(
                  x, {.kernel = Rbf{0.1}, .scale = Scale::none, .n_components = 4, .random_state = seed})
                  .transform(x),
              expected) < 1e-2);
  }
  const PcaOptions uncentred{.kernel = Rbf{0.1},
                             .scale = Scale::none,
                             .projection = {.kind = ProjectionKind::exact},
                             .n_components = 2,
                             .center = false,
                             .method = Method::empirical};
  CHECK(relative_error(fit_kernel_pca(x, uncentred).eigenvalues(),
                       eigenpairs_by_eigen(literal_rbf(x, x, 0.1)).values.head(2)) < 1e-12);
}

TEST_CASE("rank-deficient and constant data give zeros") {
  CHECK(relative_error(classical(Vector::LinSpaced(50, 1, 50), Linear{}, 3).eigenvalues(),
                       vector_of({10412.5, 0, 0})) < 1e-14);
  const RowMatrix diagonal = vector_of({0, 1, 2}).replicate(1, 2);
  const Matrix scores = classical(diagonal, Linear{}, 2).transform(diagonal);
  CHECK(relative_error(scores.col(0), std::sqrt(2) * vector_of({1, 0, -1})) < 1e-14);
  CHECK(scores.col(1).isZero(0));
  const RowMatrix constant = RowMatrix::Constant(300, 2, 0.3);
  for (const Kernel& kernel : std::vector<Kernel>{Linear{}, Rbf{}, Polynomial{}}) {
    CHECK(classical(constant, kernel, 2).eigenvalues().isZero(0));
    CHECK(fit_kernel_pca(constant, {.kernel = kernel, .n_components = 2}).transform(constant).isZero(0));
  }
}

TEST_CASE("repeated eigenvalues are found as often as they occur") {
  for (const Index n : {60, 600}) {
    const Vector angles = Vector::LinSpaced(n + 1, 0, 2 * std::numbers::pi).head(n);
    RowMatrix circle(n, 2);
    circle << angles.array().cos(), angles.array().sin();
    CHECK(relative_error(classical(circle, Rbf{20}, 2).eigenvalues(),
                         Vector::Constant(2, 3.7489 * static_cast<double>(n) / 60)) < 1e-4);
    CHECK(relative_error(classical(circle, Rbf{1e9}, 2).eigenvalues(), Vector::Ones(2)) < 1e-12);
  }
}

TEST_CASE("a huge row or a scaled kernel costs no accuracy") {
  RowMatrix x = gaussian(50, 5, 2);
  x.row(0) *= 1e6;
  // As the row recedes, the other eigenvalues tend to those of the other rows within its complement.
  const Vector along = x.row(0).normalized();
  const Matrix rest = centred(x.bottomRows(49)) * (Matrix::Identity(5, 5) - along * along.transpose());
  CHECK(classical(x, Linear{}, 2).eigenvalues()(1) ==
        doctest::Approx(eigenpairs_by_eigen(rest.transpose() * rest).values(0)).epsilon(1e-5));
  const RowMatrix points = gaussian(250, 2, 3);
  const RowMatrix k = kernel_matrix(Rbf{1}, points, points);
  for (const double factor : {1e-16, 1e160}) {
    CHECK(relative_error(classical(factor * k, Precomputed{}, 3).eigenvalues() / factor,
                         classical(points, Rbf{1}, 3).eigenvalues()) < 1e-11);
  }
}

TEST_CASE("there are at most as many components as rows") {
  const RowMatrix x = gaussian(5, 2, 4);
  const Vector dense = eigenpairs_by_eigen(centred(centred(literal_rbf(x, x, 1)).transpose())).values;
  for (const Index count : {4, 5}) {
    CHECK(relative_error(classical(x, Rbf{1}, count).eigenvalues(), dense.head(count)) < 1e-12);
  }
  CHECK_ERROR(OptionError, classical(x, Rbf{1}, 6), "n_components = 6: it needs at least 6 rows");
  CHECK(fit_kernel_pca(x).n_components() == 4);
}

TEST_CASE("new points are centred by the training mean") {
  const KernelPca pca = classical(vector_of({0, 1, 2, 5}), Linear{}, 1);
  CHECK(pca.eigenvalues()(0) == doctest::Approx(14));
  CHECK(pca.transform(vector_of({7}))(0) == doctest::Approx(5));
  CHECK(pca.transform(vector_of({-3, 7, 100}))(1) == doctest::Approx(5));
  const RowMatrix x = gaussian(200, 3, 5).array() + 10;
  const Matrix scores = classical(x, Linear{}, 3, {.kind = ProjectionKind::nystrom, .rank = 2}).transform(x);
  CHECK(relative_error(
            scores.cwiseAbs(),
            (centred(x) * eigenpairs_by_eigen(centred(x).transpose() * centred(x)).vectors).cwiseAbs()) <
        1e-10);
}

TEST_CASE("pre-images return the data") {
  const RowMatrix x = gaussian(80, 2, 6).rowwise() + vector_of({50, -20}).transpose();
  const KernelPca linear = fit_kernel_pca(x, {.kernel = Linear{}, .scale = Scale::standard});
  CHECK(relative_error(linear.inverse_transform(linear.transform(x)), x) < 1e-13);
  CHECK(relative_error((x.rowwise() - linear.mean().transpose()) * linear.components().transpose(),
                       linear.transform(x)) < 1e-12);
  const RowMatrix wide = gaussian(6, 40, 7);
  const KernelPca spanned = classical(wide, Linear{}, 5);
  CHECK(relative_error(spanned.inverse_transform(spanned.transform(wide)), wide) < 1e-13);
  const KernelPca curved = fit_kernel_pca(x, {.n_components = 10});
  CHECK((curved.inverse_transform(curved.transform(x)) - x).norm() < 0.05 * centred(x).norm());
}

TEST_CASE("a filter weights each component by mu zeta(mu)") {
  const RowMatrix x = gaussian(60, 3, 8) * vector_of({3, 1, 0.1}).asDiagonal();
  const KernelPca plain = classical(x, Linear{}, 3);
  const KernelPca smooth = fit_kernel_pca(
      x, {.kernel = Linear{}, .method = Method::empirical, .filter = Tikhonov{}, .regularization = 0.5});
  const Vector weights = plain.explained_variance().array() / (plain.explained_variance().array() + 0.5);
  CHECK(relative_error(smooth.transform(x), plain.transform(x) * weights.asDiagonal()) < 1e-12);
  CHECK(relative_error(smooth.reconstruction_error(x),
                       (x - smooth.inverse_transform(smooth.transform(x))).rowwise().squaredNorm()) < 1e-12);
  CHECK(fit_kernel_pca(x, {.kernel = Linear{}, .regularization = 0.5}).n_components() == 2);
}

TEST_CASE("a kernel matrix without low rank is noticed, and solved exactly") {
  const RowMatrix x = gaussian(900, 50, 9);
  const KernelPca pca =
      fit_kernel_pca(x, {.kernel = Rbf{0.05}, .scale = Scale::none, .n_components = 3, .contamination = 0});
  CHECK(pca.report().text("projection") == "exact");
  CHECK(relative_error(
            pca.eigenvalues(),
            eigenpairs(centred(centred(kernel_matrix(Rbf{0.05}, x, x)).transpose())).values.head(3)) < 1e-10);
}

TEST_CASE("PCA on a large projection is linear PCA of its coordinates") {
  const RowMatrix x = gaussian(4000, 4, 8) * vector_of({1, 0.8, 0.6, 0.5}).asDiagonal();
  const Vector weights = uniform(4000, 1, 9).col(0).array() + 0.5;
  PcaOptions options{.kernel = Rbf{0.9},
                     .scale = Scale::none,
                     .projection = {.kind = ProjectionKind::nystrom},
                     .n_components = 3,
                     .method = Method::empirical,
                     .sample_weight = weights};
  const Matrix z =
      fit_kernel_features(x, {.kernel = options.kernel, .scale = Scale::none, .sample_weight = weights})
          .transform(x);
  for (const bool center : {false, true}) {
    options.center = center;
    const KernelPca projected = fit_kernel_pca(x, options);
    const KernelPca whole = fit_kernel_pca(z, {.kernel = Linear{},
                                               .n_components = 3,
                                               .center = center,
                                               .method = Method::empirical,
                                               .sample_weight = weights});
    CHECK(relative_error(projected.eigenvalues(), whole.eigenvalues()) < 1e-6);
    CHECK(relative_error(projected.transform(x.topRows(50)), whole.transform(z.topRows(50))) < 1e-3);
    // The outlier score counts what the projection leaves out as well.
    const Vector outside = 1 - z.topRows(50).rowwise().squaredNorm().array();
    CHECK(relative_error(projected.reconstruction_error(x.topRows(50)),
                         whole.reconstruction_error(z.topRows(50)) + outside) < 1e-3);
  }
}

TEST_CASE("a leading direction is found among the last coordinates of a projection") {
  // 900 isolated points with four rows each, and two with a little more.
  RowMatrix x(3603, 1);
  for (Index i = 0; i < x.rows(); ++i) x(i, 0) = static_cast<double>(i % (i < 3600 ? 900 : 2));
  const KernelPca pca = fit_kernel_pca(x, {.kernel = Rbf{50},
                                           .scale = Scale::none,
                                           .projection = {.kind = ProjectionKind::nystrom, .tol = 1e-4},
                                           .n_components = 2,
                                           .center = false});
  CHECK(relative_error(pca.eigenvalues(), vector_of({6, 5})) < 1e-10);
}
