// What every model promises, over every kernel x projection x method x filter that has a meaning. The lists
// come from the registries, so a new kernel, row policy, estimator or filter is tested as soon as it exists.
#include "estimators/estimator.hpp"
#include "kernel/traits.hpp"
#include "robust/row_policy.hpp"
#include "solve/filter_definition.hpp"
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
  std::vector<Kernel> kernels{own, Rbf{} + Linear{}, Rbf{} * Matern{}};
  for (const std::string& name : kernel_names()) kernels.push_back(named_kernel(name));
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
  for (const Kernel& kernel : kernels) {
    for (std::size_t p = 0; p < projections.size(); ++p) {
      Features space{kernel, projections[p], curves(kRows, 1), curves(5, 2),
                     kernel.name() + ", projection " + std::to_string(p)};
      if (kernel.is<Precomputed>()) {
        space.fresh = kernel_matrix(Rbf{4}, space.fresh, space.x);
        space.x = kernel_matrix(Rbf{4}, space.x, space.x);
      }
      const ProjectionKind kind = space.projection.kind;
      if ((kind == ProjectionKind::fourier && !detail::has_spectral_measure(kernel)) ||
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

std::vector<Filter> every_filter(bool linear_only) {
  std::vector<Filter> filters{CustomFilter{[](const Vector& t, double strength) -> Vector {
    return t.array() / (t.array().square() + strength * strength + 1e-300);
  }}};
  for (const auto& [name, definition] : detail::filter_registry()) {
    if (definition.is_linear() || !linear_only) filters.push_back(named_filter(name));
  }
  return filters;
}

Matrix coordinates_of(const Features& space, const Kernel& kernel, const RowMatrix& rows) {
  return fit_kernel_features(space.x, {.kernel = kernel, .projection = space.projection}).transform(rows);
}

// Least squares with an intercept, as the filter has it at this lambda.
Vector filtered_fit(const Matrix& z, const Vector& y, const Filter& filter, double regularization) {
  const Matrix offsets = centred(z);
  const Spectrum all = eigenpairs(offsets.transpose() * offsets / kRows);
  const Index rank = (all.values.array() > 1e-13 * all.values(0)).count();
  const Matrix scores = offsets * all.vectors.leftCols(rank);
  const Vector values = filter_values(filter, all.values.head(rank), regularization);
  return (scores * values.cwiseProduct(scores.transpose() * y / kRows)).array() + y.mean();
}

// What a fit misses of the truth, beyond what no function of its coordinates can reach, over the truth's
// spread.
double excess_error(const Regressor& model, const Features& space, const Vector& truth) {
  const Vector best = filtered_fit(coordinates_of(space, model.kernel(), space.x), truth, Tikhonov{}, 0);
  return (model.predict(space.x) - best).norm() / centred(truth).norm();
}

}  // namespace

TEST_CASE("every regression learns, and treats rows alone as in a batch") {
  const Vector truth = 10 + 5 * curves(kRows, 1).col(0).array();
  const Vector y = truth + 0.05 * student(kRows, 1, 4, 3);  // the noise is 0.08 of the truth's spread
  for (const Features& space : every_feature_space()) {
    // With its gamma learned once, since no later stage has a say in that.
    const Kernel kernel =
        fit_regression(space.x, y, {.kernel = space.kernel, .projection = space.projection}).kernel();
    for (const Method method : {Method::automatic, Method::empirical, Method::catoni, Method::reweighted}) {
      for (const Filter& filter : every_filter(false)) {
        INFO(space.name, ", method ", static_cast<int>(method), ", ", filter_name(filter));
        RegressionOptions options{.kernel = kernel,
                                  .projection = space.projection,
                                  .method = method,
                                  .updates = 1,
                                  .filter = filter};
        if (std::holds_alternative<NuMethod>(filter)) options.steps = 60;  // a search over its steps is slow
        const Regressor model = fit_regression(space.x, y, options);
        CHECK(excess_error(model, space, truth) < 0.25);
        CHECK(relative_error(model.predict(space.fresh.row(3)), model.predict(space.fresh).row(3)) < 1e-7);
        CHECK((model.weights().rows() == kRows && model.weights().minCoeff() > 0 &&
               model.weights().maxCoeff() <= 1));
        const double reported = model.report().number("regularization");
        if (method == Method::empirical && detail::definition_of(filter).is_linear() && reported > 1e-9) {
          const Vector expected =
              filtered_fit(coordinates_of(space, model.kernel(), space.x), y, filter, reported * (1 - 1e-9));
          CHECK(relative_error(model.predict(space.x), expected) < 1e-6);
        }
      }
    }
  }
}

TEST_CASE("every filter, kernel and projection can be divided and averaged, under contamination") {
  const Vector truth = 10 + 5 * curves(kRows, 1).col(0).array();
  Vector y = truth + 0.05 * gaussian(kRows, 1, 4);
  y(7) = 1e6;
  const std::vector<Filter> filters = every_filter(false);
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
    CHECK(excess_error(model, space, truth) < 0.45);  // a block has 18 rows, and must extrapolate
    CHECK(model.weights()(7) == 0);
  }
}

TEST_CASE("every PCA gives ordered variances, consistent scores and outlier scores") {
  for (const Features& space : every_feature_space()) {
    const auto diagonal =
        space.kernel.is<Precomputed>() ? std::optional<Vector>(Vector::Ones(5)) : std::nullopt;
    for (const Method method : {Method::automatic, Method::empirical, Method::catoni, Method::spherical}) {
      PcaOptions options{.kernel = space.kernel,
                         .projection = space.projection,
                         .n_components = 2,
                         .method = method,
                         .updates = 1};
      const KernelPca projector = fit_kernel_pca(space.x, options);
      const Matrix squares = projector.transform(space.fresh).cwiseAbs2();
      const Vector errors = projector.reconstruction_error(space.fresh, diagonal);
      if (method == Method::empirical && space.projection.kind != ProjectionKind::basis) {
        const KernelFeatures features =
            fit_kernel_features(space.x, {.kernel = space.kernel, .projection = space.projection});
        const RowMatrix scaled = space.fresh * features.column_scale().cwiseInverse().asDiagonal();
        const Vector energies =
            diagonal ? *diagonal : Vector(kernel_matrix(features.kernel(), scaled, scaled).diagonal());
        const Vector mean = features.transform(space.x).colwise().mean();
        const Vector distances =
            (energies - 2 * features.transform(space.fresh) * mean).array() + mean.squaredNorm();
        CHECK_MESSAGE(relative_error(errors + squares.rowwise().sum(), distances) < 1e-6, space.name);
      }
      for (const Filter& filter : every_filter(true)) {
        INFO(space.name, ", method ", static_cast<int>(method), ", ", filter_name(filter));
        options.filter = filter;
        const KernelPca pca = fit_kernel_pca(space.x, options);
        const Vector& variance = pca.explained_variance();
        CHECK((variance(0) >= variance(1) && variance(1) > 0));
        CHECK(variance(0) == doctest::Approx(pca.empirical_variance()(0)).scale(0).epsilon(0.3));
        CHECK(relative_error(pca.transform(space.x).colwise().squaredNorm().transpose() / kRows,
                             pca.empirical_variance().cwiseProduct(pca.filter_weights().cwiseAbs2())) < 1e-7);
        CHECK(relative_error(pca.transform(space.fresh.row(3)), pca.transform(space.fresh).row(3)) < 1e-7);
        // Pythagoras: what the filter takes off a score is orthogonal to the projector's error.
        const Vector forgone = squares * (1 - pca.filter_weights().array()).square().matrix();
        CHECK((pca.reconstruction_error(space.fresh, diagonal) - errors - forgone).norm() <
              1e-7 * squares.norm());
      }
    }
  }
}

TEST_CASE("every Gram estimate is positive, and near the empirical one on light tails") {
  for (const Features& space : every_feature_space()) {
    const Matrix z = coordinates_of(space, space.kernel, space.x);
    for (const std::string& name : estimator_names()) {
      const auto& definition = detail::estimator_registry().at(name);
      if (definition.gives_directions_only) continue;
      INFO(space.name, ", ", name);
      const Matrix estimate = estimate_gram(space.x, {.kernel = space.kernel,
                                                      .projection = space.projection,
                                                      .updates = 1,
                                                      .estimator = named_estimator(name),
                                                      .shrinkage = 0})
                                  .matrix();
      // Shrinkage is strong on so few rows, and one estimator cannot be told to leave it out.
      const double allowed = definition.is_empirical ? 1e-8 : definition.shrinks_eigenvalues ? 0.6 : 0.25;
      CHECK(relative_error(estimate, z.transpose() * z / kRows) < allowed);
      CHECK(std::abs(estimate.trace() - eigenpairs(estimate).values.cwiseAbs().sum()) <
            1e-10 * estimate.trace());
    }
  }
}

TEST_CASE(
    "every row policy and estimator finds the axes and the slopes, and takes a weight of 2 for two rows") {
  const Vector slopes = vector_of({1, -2, 3});
  const RowMatrix x = gaussian(300, 3, 5) * vector_of({4, 2, 1}).asDiagonal();
  const Vector y = x * slopes + 0.3 * student(300, 1, 4, 6);
  RowMatrix repeated_x(400, 3);
  repeated_x << x, x.topRows(100);
  Vector repeated_y(400);
  repeated_y << y, y.head(100);
  Vector weights = Vector::Ones(300);
  weights.head(100).setConstant(2);
  for (const std::string& policy : row_policy_names()) {
    for (const std::string& estimator : estimator_names()) {
      const auto& of_policy = detail::row_policy_registry().at(policy);
      const auto& of_estimator = detail::estimator_registry().at(estimator);
      INFO(of_policy.name, ", ", of_estimator.name);
      // A row of weight under 1 counts as one observation, so two such rows are not quite one of twice the
      // weight.
      const double tolerance = of_policy.keeps_weights || of_policy.sets_rows_aside ? 1e-6 : 2e-3;
      const auto contamination = of_policy.needs_contamination ? std::optional(0.05) : std::nullopt;
      RegressionOptions regression{.kernel = Linear{},
                                   .contamination = contamination,
                                   .row_policy = std::string(policy),
                                   .estimator = named_estimator(estimator),
                                   .alpha = 1e-3};
      if (of_estimator.gives_directions_only) {
        CHECK_ERROR(OptionError, fit_regression(x, y, regression), "for a PCA fit alone");
      } else {
        const Matrix twice = fit_regression(repeated_x, repeated_y, regression).coef();
        regression.sample_weight = weights;
        CHECK(relative_error(twice, slopes) < 0.05);
        CHECK(relative_error(fit_regression(x, y, regression).coef(), twice) < tolerance);
      }
      PcaOptions pca{.kernel = Linear{},
                     .n_components = 2,
                     .contamination = contamination,
                     .row_policy = std::string(policy),
                     .estimator = named_estimator(estimator)};
      if (of_policy.needs_targets) {
        CHECK_ERROR(OptionError, fit_kernel_pca(x, pca), "it needs a target");
        continue;
      }
      const KernelPca twice = fit_kernel_pca(repeated_x, pca);
      pca.sample_weight = weights;
      CHECK(relative_error(twice.components().cwiseAbs(), Matrix::Identity(2, 3)) < 0.15);
      CHECK(relative_error(twice.explained_variance(), vector_of({16, 4})) < 0.2);
      CHECK(relative_error(fit_kernel_pca(x, pca).transform(x), twice.transform(x)) < tolerance);
    }
  }
}

TEST_CASE("every kernel has the traits that it declares, and is saved") {
  const RowMatrix x = uniform(30, 2, 7);
  for (const std::string& name : kernel_names()) {
    if (name == "precomputed") continue;
    const auto& definition = detail::kernel_registry().at(name);
    INFO(name);
    const KernelFeatures features =
        fit_kernel_features(x, {.kernel = named_kernel(name), .scale = Scale::none});
    const Kernel& kernel = features.kernel();
    const Matrix values = kernel_matrix(kernel, x, x);
    const Matrix z = features.transform(x);
    CHECK(relative_error(z * z.transpose(), values) < 1e-8);  // so it is symmetric and positive
    CHECK(std::get<KernelFeatures>(model_from_bytes(model_to_bytes({features})).model).transform(x) == z);
    CHECK(features.rank() <= detail::feature_dimension(kernel, 2));
    CHECK(definition.traits.bounded == values.diagonal().isConstant(values(0, 0)));
    const RowMatrix half = x / 2;
    const RowMatrix moved = half.array() + 0.4;
    CHECK(definition.traits.radial ==
          (relative_error(kernel_matrix(kernel, moved, moved), kernel_matrix(kernel, half, half)) < 1e-12));
    if (definition.traits.local) CHECK(kernel_matrix(kernel, x, x.array() + 1e4).norm() < 1e-6);
    if (definition.draw_frequency == nullptr) continue;
    const Projection waves{.kind = ProjectionKind::fourier, .rank = 6000};
    const Matrix sampled =
        fit_kernel_features(x, {.kernel = kernel, .scale = Scale::none, .projection = waves}).transform(x);
    CHECK(relative_error(sampled * sampled.transpose(), values) < 0.05);
  }
}

TEST_CASE("every linear filter is bounded by 1 / lambda, and tends to 1 / t") {
  const Vector t = vector_of({1, 0.3, 0.05, 1e-3, 1e-7, 0});
  for (const Filter& filter : every_filter(true)) {
    INFO(filter_name(filter));
    CHECK(filter_values(filter, t, 0.01).cwiseAbs().maxCoeff() <= 2.5 / 0.01);
    CHECK(relative_error(filter_values(filter, t, 1e-6).cwiseProduct(t).head(3), Vector::Ones(3)) < 1e-3);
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
