// The stages one at a time give what the whole fits give, and what the formulas say.
#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

Matrix weighted_gram(const Matrix& z, const Vector& weights) {
  return z.transpose() * weights.asDiagonal() * z / weights.sum();
}

struct Staged {
  RowMatrix x = student(150, 2, 5, 1);
  Vector y = x.col(0).cwiseAbs2() - x.col(1) + 0.3 * student(150, 1, 3, 2);
  Kernel kernel = Polynomial{2};
  KernelFeatures features = fit_kernel_features(x, {.kernel = kernel});
};

}  // namespace

TEST_CASE_FIXTURE(Staged, "an operator holds the moments of its coordinates") {
  const GramOperator gram = gram_operator(features, x, y);
  const Matrix z = centred(features.transform(x));
  CHECK(relative_error(gram.matrix(), z.transpose() * z / 150) < 1e-10);
  CHECK(relative_error(gram.cross_moments(), z.transpose() * y / 150) < 1e-10);
  CHECK(relative_error(gram.location(), features.transform(x).colwise().mean().transpose()) < 1e-10);
  const Spectrum& pairs = gram.spectrum();
  CHECK(pairs.values.size() == 5);  // centring removes the constant
  CHECK(relative_error(gram.matrix() * pairs.vectors, pairs.vectors * pairs.values.asDiagonal()) < 1e-10);
  CHECK_ERROR(OptionError, gram_operator(features, x).regress(), "without a target");
  CHECK_ERROR(DataError, gram_operator(features, x.leftCols(1)), "fitted on 2");
}

TEST_CASE_FIXTURE(Staged, "the stages give the models of the whole fits") {
  for (const Method method : {Method::automatic, Method::empirical, Method::reweighted}) {
    const GramOperator gram = gram_operator(features, x, y, {.method = method});
    for (const Filter& filter : std::vector<Filter>{Tikhonov{}, Landweber{}, ConjugateGradient{}}) {
      CHECK(relative_error(
                gram.regress({.filter = filter}).predict(x),
                fit_regression(x, y, {.kernel = kernel, .method = method, .filter = filter}).predict(x)) <
            1e-7);
    }
  }
  const GramOperator gram = gram_operator(features, x, {.estimator = named_estimator("catoni")});
  CHECK(relative_error(
            gram.pca({.n_components = 3}).transform(x),
            fit_kernel_pca(x, {.kernel = kernel, .n_components = 3, .method = Method::catoni}).transform(x)) <
        1e-6);
  CHECK(relative_error(gram.covariance().matrix(),
                       estimate_gram(x, {.kernel = kernel, .center = true}).matrix()) < 1e-10);
}

TEST_CASE_FIXTURE(Staged, "a user's estimator gets the centred coordinates, and last the rescaled target") {
  Matrix seen;
  const GramEstimator spy = [&](const Matrix& z, const Vector& weights) {
    return weighted_gram(seen = z, weights);
  };
  const Regressor model =
      fit_regression(x, y, {.kernel = Linear{}, .method = Method::empirical, .estimator = spy, .alpha = 1});
  CHECK(relative_error(seen.leftCols(2), centred(x)) < 1e-12);
  CHECK(relative_error(seen.col(2), centred(y) * centred(x).norm() / centred(y).norm()) < 1e-12);
  CHECK(relative_error(model.coef(),
                       solve_by_eigen(centred(x).transpose() * centred(x) + Matrix::Identity(2, 2),
                                      centred(x).transpose() * y)) < 1e-10);
}

TEST_CASE_FIXTURE(Staged, "cross-validation scores the estimator in use") {
  // It halves gamma, so its fits are half of the empirical ones.
  const GramEstimator timid = [](const Matrix& z, const Vector& weights) {
    Matrix matrix = weighted_gram(z, weights);
    matrix.bottomLeftCorner(1, 2) /= 2;
    matrix.topRightCorner(2, 1) /= 2;
    return matrix;
  };
  const Regressor model = fit_regression(x, y,
                                         {.kernel = Linear{},
                                          .method = Method::empirical,
                                          .estimator = timid,
                                          .regularization = std::vector{0.5, 0.0},
                                          .folds = 2,
                                          .fold_order = FoldOrder::consecutive});
  double loss = 0;
  for (const Index test : {0, 75}) {
    const Matrix known = x.middleRows(75 - test, 75);
    const Vector targets = y.segment(75 - test, 75);
    const Vector beta =
        solve_by_eigen(centred(known).transpose() * centred(known), centred(known).transpose() * targets) / 2;
    const Vector predicted =
        ((x.middleRows(test, 75).rowwise() - known.colwise().mean()) * beta).array() + targets.mean();
    loss += (predicted - y.segment(test, 75)).squaredNorm() / 150;
  }
  CHECK(model.paths()[0].error(1) == doctest::Approx(loss));
}

TEST_CASE_FIXTURE(Staged, "a path of predictions is the fit at each lambda, on every route") {
  const Vector strengths = vector_of({0.1, 0.03});
  const RowMatrix matrix = kernel_matrix(Rbf{0.5}, x, x);
  for (RegressionOptions options :
       std::vector<RegressionOptions>{{.kernel = Linear{}},
                                      {.projection = {.rank = 20}},
                                      {.projection = {.kind = ProjectionKind::exact}},
                                      {.filter = Landweber{}},
                                      {.filter = ConjugateGradient{}},
                                      {.n_blocks = 3},
                                      {.kernel = Precomputed{}, .n_blocks = 2},
                                      {.kernel = kernel, .estimator = named_estimator("catoni")}}) {
    const RowMatrix& rows = options.kernel.is<Precomputed>() ? matrix : x;
    options.method = Method::empirical;
    options.regularization = 0.01;
    const Matrix path = fit_regression(rows, y, options).predict_path(rows, strengths);
    for (Index j = 0; j < 2; ++j) {
      options.regularization = strengths(j);
      CHECK(relative_error(path.col(j), fit_regression(rows, y, options).predict(rows)) < 1e-6);
    }
  }
}

TEST_CASE_FIXTURE(Staged, "the spectrum is that of the centred kernel matrix, and is saved") {
  const Vector expected =
      eigenpairs(centred(centred(kernel_matrix(Laplacian{1}, x, x)).transpose()) / 150).values.head(149);
  for (const Filter& filter : std::vector<Filter>{Tikhonov{}, Cutoff{}}) {
    const Regressor model = fit_regression(x, y,
                                           {.kernel = Laplacian{1},
                                            .scale = Scale::none,
                                            .projection = {.kind = ProjectionKind::exact},
                                            .method = Method::empirical,
                                            .filter = filter,
                                            .alpha = 1});
    CHECK(relative_error(model.spectrum(), expected) < 1e-10);
    const auto loaded = std::get<Regressor>(model_from_bytes(model_to_bytes({model})).model);
    CHECK(loaded.spectrum() == model.spectrum());
    CHECK_ERROR(OptionError, loaded.predict_path(x, vector_of({1})), "a model file");
  }
  CHECK_ERROR(OptionError, fit_regression(x, y, {.n_blocks = 2}).spectrum(), "each of its blocks");
}

TEST_CASE_FIXTURE(Staged, "a user's projection is a model on its own features") {
  const FeatureFunction squares = [](const Rows& rows) -> Matrix { return rows.cwiseAbs2(); };
  const Matrix axis = vector_of({0.6, 0.8});
  for (const Kernel& on_top : std::vector<Kernel>{Linear{}, Rbf{0.1}}) {
    for (const Index n_blocks : {1, 2}) {
      const auto fit = [&](const RowMatrix& rows, const Projection& projection) {
        return fit_regression(rows, y,
                              {.kernel = on_top,
                               .scale = Scale::none,
                               .projection = projection,
                               .alpha = 1,
                               .n_blocks = n_blocks});
      };
      const Regressor model = fit(x, {.function = squares});
      CHECK(relative_error(model.predict(x), fit(squares(x), {}).predict(squares(x))) < 1e-8);
      CHECK(relative_error(fit(x, {.subspace = axis}).predict(x), fit(x * axis, {}).predict(x * axis)) <
            1e-7);
      const std::string file = model_to_bytes({model});
      CHECK(std::get<Regressor>(model_from_bytes(file, {}, squares).model).predict(x) == model.predict(x));
      CHECK_ERROR(OptionError, model_from_bytes(file), "feature function");
    }
  }
  CHECK_ERROR(DataError, fit_kernel_features(x, {.projection = {.subspace = 2 * axis}}), "not orthonormal");
}
