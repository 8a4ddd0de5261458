// What every model promises, over every kernel x projection x method x filter that has a meaning.
#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

constexpr Index kRows = 36;

// Curves of three points within [0, 1], which every kernel and projection can take.
RowMatrix curves(Index rows, std::uint64_t seed) {
  const RowMatrix ends = uniform(rows, 2, seed);
  RowMatrix x(rows, 3);
  x << 0.2 + 0.6 * ends.col(0).array(), 0.4 + 0.1 * ends.rowwise().sum().array(),
      0.4 + 0.2 * ends.col(1).array();
  return x;
}

struct Features {
  Kernel kernel;
  Projection projection;
  RowMatrix x;
  RowMatrix fresh;
  std::string name;
};

std::vector<Features> every_feature_space() {
  const CustomKernel own{[](const Rows& a, const Rows& b) -> Matrix { return kernel_matrix(Rbf{4}, a, b); }};
  const std::vector<std::pair<Kernel, bool>> kernels{
      {Rbf{}, true},    {Linear{}, false},         {Polynomial{2}, false},  {Laplacian{}, true},
      {Matern{}, true}, {Cosine{}, false},         {Sobolev{}, false},      {Precomputed{}, false},
      {own, false},     {Rbf{} + Linear{}, false}, {Rbf{} * Matern{}, true}};
  const std::vector<Projection> projections{
      {},
      {.kind = ProjectionKind::exact},
      {.kind = ProjectionKind::nystrom, .rank = 10},
      {.kind = ProjectionKind::nystrom, .rank = 10, .sampler = Sampler::uniform},
      {.landmark_rows = {{0, 3, 5, 8, 13, 21, 34}}},
      {.kind = ProjectionKind::fourier, .rank = 24},
      {.kind = ProjectionKind::basis, .rank = 2, .basis = Basis::legendre},
      {.kind = ProjectionKind::basis, .rank = 3}};
  std::vector<Features> spaces;
  for (const auto& [kernel, shift_invariant] : kernels) {
    for (std::size_t p = 0; p < projections.size(); ++p) {
      Features space{kernel, projections[p], curves(kRows, 1), curves(5, 2),
                     kernel.name() + ", projection " + std::to_string(p)};
      if (kernel.is<Precomputed>()) {
        space.fresh = kernel_matrix(Rbf{4}, space.fresh, space.x);
        space.x = kernel_matrix(Rbf{4}, space.x, space.x);
      }
      const ProjectionKind kind = space.projection.kind;
      if ((kind == ProjectionKind::fourier && !shift_invariant) ||
          (kind == ProjectionKind::basis && kernel.is<Precomputed>())) {
        CHECK_ERROR(OptionError,
                    fit_kernel_features(space.x, {.kernel = space.kernel, .projection = space.projection}),
                    "projection = ");
      } else {
        spaces.push_back(space);
      }
    }
  }
  return spaces;
}

std::vector<Filter> linear_filters() {
  const CustomFilter own{[](const Vector& t, double strength) -> Vector {
    return t.array() / (t.array().square() + strength * strength + 1e-300);
  }};
  return {Tikhonov{}, IteratedTikhonov{}, Cutoff{}, Landweber{}, NuMethod{}, own};
}

}  // namespace

TEST_CASE("every regression learns, treats rows alone as in a batch, and reports its choices") {
  const Vector truth = 10 + 5 * curves(kRows, 1).col(0).array();
  const Vector y = truth + 0.05 * student(kRows, 1, 4, 3);
  std::vector<Filter> filters = linear_filters();
  filters.emplace_back(ConjugateGradient{});
  for (const Features& space : every_feature_space()) {
    for (const Method method : {Method::automatic, Method::empirical, Method::catoni, Method::reweighted}) {
      for (const Filter& filter : filters) {
        INFO(space.name, ", method ", static_cast<int>(method), ", ", filter_name(filter));
        RegressionOptions options{.kernel = space.kernel,
                                  .projection = space.projection,
                                  .method = method,
                                  .updates = 1,
                                  .filter = filter};
        if (std::holds_alternative<NuMethod>(filter)) options.steps = 60;  // a search over its steps is slow
        const Regressor model = fit_regression(space.x, y, options);
        CHECK((model.predict(space.x) - truth).norm() < 0.6 * centred(truth).norm());
        CHECK(relative_error(model.predict(space.fresh.row(3)), model.predict(space.fresh).row(3)) < 1e-7);
        CHECK((model.weights().rows() == kRows && model.weights().minCoeff() >= 0 &&
               model.weights().maxCoeff() <= 1));
        CHECK(model.report().number("regularization") == model.regularization()(0));
        CHECK(model.report().text("filter") == filter_name(filter));
      }
    }
  }
}

TEST_CASE("every filter, kernel and projection can be divided and averaged, under contamination") {
  const Vector truth = 10 + 5 * curves(kRows, 1).col(0).array();
  Vector y = truth + 0.05 * gaussian(kRows, 1, 4);
  y(7) = 1e6;
  std::vector<Filter> filters = linear_filters();
  filters.emplace_back(ConjugateGradient{});
  std::size_t turn = 0;
  for (const Features& space : every_feature_space()) {
    if (space.kernel.is<Precomputed>() && space.projection.landmark_rows) continue;
    const Filter& filter = filters[turn++ % filters.size()];
    INFO(space.name, ", ", filter_name(filter));
    const Regressor model = fit_regression(space.x, y,
                                           {.kernel = space.kernel,
                                            .projection = space.projection,
                                            .contamination = 0.05,
                                            .filter = filter,
                                            .n_blocks = 2});
    CHECK((model.predict(space.x) - truth).norm() < centred(truth).norm());
    CHECK(model.weights()(7) == 0);
  }
}

TEST_CASE("every PCA gives ordered variances, consistent scores and outlier scores") {
  for (const Features& space : every_feature_space()) {
    for (const Method method : {Method::automatic, Method::empirical, Method::catoni, Method::spherical}) {
      for (const Filter& filter : linear_filters()) {
        INFO(space.name, ", method ", static_cast<int>(method), ", ", filter_name(filter));
        const KernelPca pca = fit_kernel_pca(space.x, {.kernel = space.kernel,
                                                       .projection = space.projection,
                                                       .n_components = 2,
                                                       .method = method,
                                                       .updates = 1,
                                                       .filter = filter});
        const Vector& variance = pca.explained_variance();
        CHECK((variance(0) >= variance(1) && variance(1) > 0));
        CHECK((variance(0) > 0.5 * pca.empirical_variance()(0) &&
               variance(0) < 1.5 * pca.empirical_variance()(0)));
        const Vector squares = pca.transform(space.x).colwise().squaredNorm() / kRows;
        CHECK(relative_error(squares,
                             pca.empirical_variance().cwiseProduct(pca.filter_weights().cwiseAbs2())) < 1e-7);
        CHECK(relative_error(pca.transform(space.fresh.row(3)), pca.transform(space.fresh).row(3)) < 1e-7);
        const auto diagonal =
            space.kernel.is<Precomputed>() ? std::optional<Vector>(Vector::Ones(5)) : std::nullopt;
        CHECK(pca.reconstruction_error(space.fresh, diagonal).minCoeff() >= 0);
      }
    }
  }
}

TEST_CASE("every Gram estimate is positive, and near the empirical one on light tails") {
  for (const Features& space : every_feature_space()) {
    const GramOptions plain{
        .kernel = space.kernel, .projection = space.projection, .method = Method::empirical};
    const Matrix z = fit_kernel_features(space.x, {.kernel = space.kernel, .projection = space.projection})
                         .transform(space.x);
    for (const Method method : {Method::automatic, Method::empirical, Method::catoni}) {
      INFO(space.name, ", method ", static_cast<int>(method));
      GramOptions options = plain;
      options.method = method;
      options.updates = 1;
      const Matrix estimate = estimate_gram(space.x, options).matrix();
      CHECK(relative_error(estimate, z.transpose() * z / kRows) < (method == Method::empirical ? 1e-8 : 0.6));
      CHECK(eigenpairs(estimate).values.minCoeff() > -1e-12 * estimate.trace());
    }
  }
}

TEST_CASE("every method gives a finite result from a single row upwards") {
  for (Index n = 1; n <= 15; ++n) {
    const RowMatrix x = student(n, 5, 2, n);
    for (const Kernel& kernel : std::vector<Kernel>{Rbf{}, Linear{}, Polynomial{2}}) {
      for (const auto contamination : {std::optional<double>(), std::optional(0.2)}) {
        for (const Method method :
             {Method::automatic, Method::catoni, Method::spherical, Method::reweighted}) {
          INFO(n, " rows, ", kernel.name(), ", method ", static_cast<int>(method), ", contamination ",
               contamination.value_or(0));
          for (const Filter& filter : std::vector<Filter>{Tikhonov{}, Landweber{}, ConjugateGradient{}}) {
            if (method == Method::spherical) break;
            CHECK(fit_regression(
                      x, x.col(0),
                      {.kernel = kernel, .method = method, .contamination = contamination, .filter = filter})
                      .predict(x)
                      .allFinite());
          }
          if (method == Method::reweighted) continue;
          CHECK(fit_kernel_pca(x, {.kernel = kernel, .method = method, .contamination = contamination})
                    .transform(x)
                    .allFinite());
          if (method == Method::spherical) continue;
          CHECK(estimate_gram(
                    x, {.kernel = kernel, .center = true, .method = method, .contamination = contamination})
                    .mahalanobis(x)
                    .allFinite());
        }
      }
    }
  }
}

TEST_CASE("combinations without meaning are refused by name") {
  const RowMatrix x = curves(12, 5);
  const RowMatrix k = kernel_matrix(Rbf{1}, x, x);
  const Vector y = x.col(0);
  CHECK_ERROR(OptionError, fit_kernel_pca(x, {.filter = ConjugateGradient{}}), "filter = cg");
  CHECK_ERROR(OptionError, fit_kernel_pca(x, {.method = Method::reweighted}), "method = reweighted");
  CHECK_ERROR(OptionError, fit_regression(x, y, {.method = Method::spherical}), "method = spherical");
  CHECK_ERROR(OptionError, fit_regression(x, y, {.filter = ConjugateGradient{}, .regularization = Lepski{}}),
              "lepski");
  CHECK_ERROR(OptionError, fit_regression(x, y, {.regularization = 0.1, .alpha = 1}),
              "regularization and alpha");
  CHECK_ERROR(OptionError, fit_regression(x, y, {.steps = 3}), "steps = 3");
  CHECK_ERROR(OptionError, fit_regression(x, y, {.method = Method::empirical, .contamination = 0.1}),
              "contamination = 0.1");
  CHECK_ERROR(OptionError, fit_regression(x, y, {.contamination = 0.3}), "from 0 to 0.25");
  CHECK_ERROR(OptionError, fit_regression(x, y, {.n_blocks = 13}), "at least 13 rows");
  CHECK_ERROR(DataError, fit_regression(x, y.head(5)), "x has 12 rows, but y has 5");
  CHECK_ERROR(DataError, fit_regression(x, y).predict(k), "12 columns");
  CHECK_ERROR(DataError, fit_kernel_pca(x.topRows(0)), "no rows");
  CHECK_ERROR(OptionError, fit_kernel_pca(k, {.kernel = Precomputed{}, .scale = Scale::robust}),
              "scale = robust");
  const KernelPca precomputed = fit_kernel_pca(k, {.kernel = Precomputed{}, .n_components = 2});
  CHECK_ERROR(OptionError, precomputed.inverse_transform(precomputed.transform(k)), "pre-images");
  CHECK_ERROR(OptionError, precomputed.reconstruction_error(k), "k(x, x)");
}
