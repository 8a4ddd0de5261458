// A program written against release 1.0.0, with the steps of docs/upgrading.md applied.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <memory>
#include <random>
#include <sstream>
#include <string>
#include <variant>
#include <vector>

#include "gramian/energy.hpp"
#include "gramian/error.hpp"
#include "gramian/filter.hpp"
#include "gramian/gram.hpp"
#include "gramian/gramian.hpp"
#include "gramian/kernel.hpp"
#include "gramian/method.hpp"
#include "gramian/model_file.hpp"
#include "gramian/pca.hpp"
#include "gramian/projection.hpp"
#include "gramian/regression.hpp"
#include "gramian/report.hpp"
#include "gramian/resources.hpp"
#include "gramian/settings.hpp"
#include "gramian/spectrum.hpp"
#include "gramian/theory.hpp"
#include "gramian/theory/bounds.hpp"
#include "gramian/theory/certificate.hpp"
#include "gramian/theory/certified.hpp"
#include "gramian/theory/concentration.hpp"
#include "gramian/theory/operator.hpp"
#include "gramian/theory/rates.hpp"
#include "gramian/theory/robust_mean.hpp"
#include "gramian/theory/synthetic.hpp"
#include "gramian/types.hpp"

namespace {

namespace g = gramian;
namespace theory = gramian::theory;

int failures = 0;

void check(bool holds, const char* what, int line) {
  if (holds) return;
  ++failures;
  std::cerr << "line " << line << ": " << what << '\n';
}
#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)

bool near(double a, double b, double tol = 1e-7) { return std::abs(a - b) <= tol * (1 + std::abs(b)); }

template <class A, class B>
bool same(const A& a, const B& b) {
  bool equal = a.rows() == b.rows() && a.cols() == b.cols();
  for (g::Index i = 0; equal && i < a.size(); ++i) {
    equal = near(a(i % a.rows(), i / a.rows()), b(i % a.rows(), i / a.rows()));
  }
  return equal;
}

template <class Expected, class Work>
bool throws(Work work) {
  try {
    (void)work();
  } catch (const g::Error& error) {
    return dynamic_cast<const Expected*>(&error) != nullptr;
  }
  return false;
}

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

g::Vector vector_of(const std::vector<double>& values) {
  return Eigen::Map<const g::Vector>(values.data(), std::ssize(values));
}

// Every pattern of three signs in turn, times 3, 2 and 1: the mean is 0 and the Gram matrix diag(9, 4, 1).
constexpr g::Index kRows = 64;

g::RowMatrix design(g::Index rows = kRows) {
  g::RowMatrix x(rows, 3);
  for (g::Index i = 0; i < rows; ++i) {
    for (g::Index j = 0; j < 3; ++j) x(i, j) = static_cast<double>((2 * (i >> j & 1) - 1) * (3 - j));
  }
  return x;
}

g::Vector targets() {
  const g::RowMatrix x = design();
  g::Vector y(kRows);
  for (g::Index i = 0; i < kRows; ++i) y(i) = 5 + x(i, 0) + x(i, 1) + x(i, 2);
  return y;
}

// The coefficients of ridge regression at lambda = 1.
g::Vector ridge_coef() { return vector_of({0.9, 0.8, 0.5}); }

g::Matrix dots(const g::Rows& a, const g::Rows& b) {
  g::Matrix tile = g::Matrix::Zero(a.rows(), b.rows());
  for (g::Index i = 0; i < a.rows(); ++i) {
    for (g::Index j = 0; j < b.rows(); ++j) {
      for (g::Index k = 0; k < a.cols(); ++k) tile(i, j) += a(i, k) * b(j, k);
    }
  }
  return tile;
}

g::Matrix plain_gram(const g::Matrix& z, const g::Vector& weights) {
  g::Matrix gram = g::Matrix::Zero(z.cols(), z.cols());
  const double total = weights.sum();
  for (g::Index i = 0; i < z.rows(); ++i) {
    for (g::Index j = 0; j < z.cols(); ++j) {
      for (g::Index k = 0; k < z.cols(); ++k) gram(j, k) += weights(i) * z(i, j) * z(i, k) / total;
    }
  }
  return gram;
}

g::Vector own_tikhonov(const g::Vector& eigenvalues, double regularization) {
  g::Vector values = eigenvalues;
  for (double& value : values) value = 1 / (value + regularization);
  return values;
}

class OneProcess : public g::Cluster {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void sum(std::span<double> /*values*/) const override {}
  [[nodiscard]] std::vector<double> gather(std::span<const double> values) const override {
    return {values.begin(), values.end()};
  }
};

// k(a, b) for a = 0.25 and b = 0.75.
double closed_form(const g::Kernel& kernel) {
  const Overloaded cases{
      [](const g::Rbf& k) { return std::exp(-k.gamma.value_or(0) * 0.25); },
      [](const g::Linear&) { return 0.1875; },
      [](const g::Polynomial& k) { return std::pow(k.gamma.value_or(0) * 0.1875 + k.coef0, k.degree); },
      [](const g::Laplacian& k) { return std::exp(-k.gamma.value_or(0) * 0.5); },
      [](const g::Matern& k) {
        const double r = std::sqrt(2 * k.nu) * k.gamma.value_or(0) * 0.5;
        return (1 + r) * std::exp(-r);
      },
      [](const g::Cosine&) { return 1.0; },
      [](const g::Sobolev&) { return 0.0625; },
      [](const g::Precomputed&) { return 0.25; },
      [](const g::CustomKernel&) { return 0.1875; },
      [](const g::Learned&) { return std::nan(""); },
      [](const g::FittedKernel&) { return std::nan(""); },
      [](const g::KernelSum& k) {
        double sum = 0;
        for (std::size_t i = 0; i < k.terms.size(); ++i) sum += k.weights[i] * closed_form(k.terms[i]);
        return sum;
      },
      [](const g::KernelProduct& k) {
        double product = 1;
        for (const g::Kernel& factor : k.factors) product *= closed_form(factor);
        return product;
      }};
  const g::Kernel::Form& form = kernel.form();
  return std::visit(cases, form);
}

void kernels() {
  const g::RowMatrix a = g::RowMatrix::Constant(1, 1, 0.25);
  const g::RowMatrix b = g::RowMatrix::Constant(1, 1, 0.75);
  const std::vector<g::Kernel> all{g::Rbf{2.0},
                                   g::Linear{},
                                   g::Polynomial{2, 0.5, 3},
                                   g::Polynomial{.degree = 3, .gamma = 2, .coef0 = 1},
                                   g::Laplacian{.gamma = 2},
                                   g::Matern{1.5, 2.0},
                                   g::Cosine{},
                                   g::Sobolev{},
                                   g::CustomKernel{.tile = dots, .diagonal = {}},
                                   g::Rbf{.gamma = 1} + 0.5 * g::Kernel(g::Linear{}),
                                   g::Rbf{1.0} * g::Laplacian{1.0},
                                   g::KernelSum{{g::Linear{}, g::Cosine{}}, {2, 3}},
                                   g::KernelProduct{{g::Linear{}, g::Sobolev{}}}};
  for (const g::Kernel& kernel : all) CHECK(near(g::kernel_matrix(kernel, a, b)(0, 0), closed_form(kernel)));
  CHECK(g::Kernel().is<g::Rbf>() && g::Kernel(g::Precomputed{}).name() == "precomputed");
  CHECK((g::Rbf{} + g::Linear{}).name() == "rbf + linear");
}

void filters() {
  const Overloaded names{[](const g::Tikhonov&) { return "tikhonov"; },
                         [](const g::IteratedTikhonov&) { return "iterated-tikhonov"; },
                         [](const g::Cutoff&) { return "cutoff"; },
                         [](const g::Landweber&) { return "landweber"; },
                         [](const g::NuMethod&) { return "nu-method"; },
                         [](const g::ConjugateGradient&) { return "cg"; },
                         [](const g::CustomFilter&) { return "custom"; }};
  const std::vector<g::Filter> all{g::Tikhonov{},
                                   g::IteratedTikhonov{3},
                                   g::Cutoff{},
                                   g::Landweber{.step_size = 0.5},
                                   g::NuMethod{2, 0.5},
                                   g::ConjugateGradient{},
                                   g::CustomFilter{own_tikhonov}};
  for (const g::Filter& filter : all) CHECK(g::filter_name(filter) == std::visit(names, filter));
  const g::Vector t = vector_of({1, 0.25});
  CHECK(same(g::filter_values(all[0], t, 1), vector_of({0.5, 0.8})));
  CHECK(near(g::filter_values(all[1], t, 1)(0), 0.875));
  CHECK(same(g::filter_values(all[2], t, 0.5), vector_of({1, 0})));
  CHECK(near(g::filter_values_after(all[3], t, 2)(0), 0.75));
  CHECK(same(g::filter_values(all[6], t, 1), vector_of({0.5, 0.8})));
}

void energies_and_gram() {
  const g::RowMatrix x = design();
  const g::Vector twos = g::Vector::Constant(20, 2);
  CHECK(near(g::psi(3), std::log(2)) && near(g::psi(-0.5), std::log(0.625)));
  CHECK(near(g::energy(twos, 0.3), 2) && near(g::tuned_energy(twos, 0.05), 2));
  CHECK(near(g::directional_energy(x, vector_of({0, 2, 0})), 16));
  CHECK(near(g::polarize(x)(0, 0), 9));

  const g::GramEstimate robust = g::estimate_gram(x);
  CHECK(near(robust.matrix()(1, 1), 4, 0.05) && robust.report().text("method") == "catoni");
  const g::GramOptions options{.kernel = g::Linear{},
                               .scale = g::Scale::none,
                               .center = true,
                               .method = g::Method::empirical,
                               .shrinkage = 0.0,
                               .sample_weight = g::Vector::Ones(kRows),
                               .random_state = 7};
  const g::GramEstimate plain = g::estimate_gram(x, options);
  CHECK(near(plain.precision()(1, 1), 0.25) && near(plain.location()(0), 0) && plain.n_columns() == 3);
  CHECK(near(plain.mahalanobis(x)(5), 3) && near(plain.weights()(0), 1));
  const g::Spectrum spectrum = g::eigenpairs(plain.matrix(), 2);
  const auto& [values, vectors] = spectrum;
  CHECK(same(values, vector_of({9, 4})) && near(std::abs(vectors(1, 1)), 1));

  const g::Resources shared{std::size_t{1} << 28, 1, {}, std::make_shared<OneProcess>()};
  const auto shrunk = g::estimate_gram(
      x, {.center = true, .method = g::Method::empirical, .shrinkage = 1, .resources = shared});
  CHECK(near(shrunk.matrix()(2, 2), 14.0 / 3));
}

void features_and_pca() {
  const g::RowMatrix x = design();
  const g::Projection nystrom{
      g::ProjectionKind::nystrom, 8,           1e-3, std::nullopt, std::nullopt, g::Sampler::pivoted,
      g::Basis::fourier,          std::nullopt};
  const g::FeatureOptions of_features{
      .kernel = g::Rbf{0.1}, .scale = g::Scale::none, .projection = nystrom, .random_state = 1};
  const g::KernelFeatures features = g::fit_kernel_features(x, of_features);
  const g::RowMatrix z = features.transform(x);
  CHECK(same(dots(z, z), g::kernel_matrix(features.kernel(), x, x)));
  CHECK(features.rank() == 8 && features.n_columns() == 3 && near(features.column_scale()(0), 1));
  CHECK(near(features.report().number("lost_energy"), 0));
  CHECK(g::fit_kernel_features(x, {.projection = {.kind = g::ProjectionKind::fourier, .rank = 10}}).rank() ==
        10);
  CHECK(g::fit_kernel_features(x, {.projection = {.landmark_rows = std::vector<g::Index>{0, 1}}}).rank() ==
        2);

  const g::PcaOptions options{.kernel = g::Linear{},
                              .n_components = 2,
                              .center = true,
                              .method = g::Method::empirical,
                              .filter = g::Cutoff{},
                              .solver_tol = 1e-10};
  const g::KernelPca pca = g::fit_kernel_pca(x, options);
  CHECK(same(pca.explained_variance(), vector_of({9, 4})) &&
        same(pca.empirical_variance(), vector_of({9, 4})));
  CHECK(near(pca.eigenvalues()(1), 4 * kRows) && near(pca.filter_weights()(1), 1));
  CHECK(near(std::abs(pca.components()(0, 0)), 1) && near(pca.mean()(0), 0) && near(pca.weights()(0), 1));
  CHECK(near(pca.reconstruction_error(x)(3), 1) &&
        near(pca.inverse_transform(pca.transform(x))(3, 1), x(3, 1)));
  CHECK(pca.n_columns() == 3 && pca.n_components() == 2 && pca.kernel().is<g::Linear>());

  const auto own = g::fit_kernel_pca(x, {.kernel = g::CustomKernel{dots},
                                         .n_components = 2,
                                         .method = g::Method::catoni,
                                         .estimator = plain_gram,
                                         .filter = g::Tikhonov{},
                                         .regularization = 1.0});
  CHECK(same(own.explained_variance(), vector_of({9, 4})) &&
        same(own.filter_weights(), vector_of({0.9, 0.8})));
  const auto spherical = g::fit_kernel_pca(x, {.kernel = g::Linear{}, .method = g::Method::spherical});
  CHECK(near(std::abs(spherical.components()(0, 0)), 1));
}

void regression() {
  const g::RowMatrix x = design();
  const g::Vector y = targets();
  const g::RegressionOptions options{.kernel = g::Linear{},
                                     .scale = g::Scale::none,
                                     .fit_intercept = true,
                                     .method = g::Method::empirical,
                                     .filter = g::Tikhonov{},
                                     .alpha = 64.0,
                                     .fold_order = g::FoldOrder::random,
                                     .solver_tol = 1e-10,
                                     .n_blocks = 1};
  const g::Regressor ridge = g::fit_regression(x, y, options);
  CHECK(same(ridge.coef(), ridge_coef()) && near(ridge.intercept()(0), 5) &&
        near(ridge.predict(x)(7, 0), 9.8));
  CHECK(near(ridge.regularization()(0), 1) && near(ridge.weights()(0, 0), 1));
  CHECK(ridge.n_columns() == 3 && ridge.n_targets() == 1 && ridge.kernel().is<g::Linear>());

  const g::GramEstimator estimator = plain_gram;
  const auto own = g::fit_regression(x, y,
                                     {.kernel = g::Linear{},
                                      .method = g::Method::catoni,
                                      .estimator = estimator,
                                      .filter = g::CustomFilter{.values = own_tikhonov},
                                      .regularization = 1.0});
  CHECK(same(own.coef(), ridge_coef()));
  const auto cut = g::fit_regression(
      x, y,
      {.kernel = g::Linear{}, .method = g::Method::empirical, .filter = g::Cutoff{}, .n_components = 2});
  CHECK(same(cut.coef(), vector_of({1, 1, 0})));
  const auto cg = g::fit_regression(x, y,
                                    {.kernel = g::Linear{},
                                     .fit_intercept = false,
                                     .method = g::Method::empirical,
                                     .filter = g::ConjugateGradient{},
                                     .steps = 3});
  CHECK(same(cg.coef(), vector_of({1, 1, 1})));

  const auto listed = g::fit_regression(x, y,
                                        {.kernel = g::Linear{},
                                         .method = g::Method::empirical,
                                         .regularization = std::vector<double>{10, 1},
                                         .folds = 4,
                                         .fold_order = g::FoldOrder::consecutive});
  const g::RegularizationPath& path = listed.paths().front();
  CHECK(same(path.regularization, vector_of({10, 1})) && path.error(1) < path.error(0));
  const auto balanced =
      g::fit_regression(x, y, {.method = g::Method::reweighted, .regularization = g::Lepski{}});
  CHECK(balanced.regularization()(0) > 0);

  const auto dual = g::fit_regression(x, y,
                                      {.kernel = g::Rbf{0.1},
                                       .scale = g::Scale::none,
                                       .projection = {.kind = g::ProjectionKind::exact},
                                       .method = g::Method::empirical,
                                       .alpha = 1});
  const g::RowMatrix k = g::kernel_matrix(dual.kernel(), x, dual.landmarks());
  double sum = dual.intercept()(0);
  for (g::Index j = 0; j < k.cols(); ++j) sum += k(0, j) * dual.dual_coef()(j, 0);
  CHECK(near(dual.predict(x)(0, 0), sum));

  const Eigen::MatrixXd plain_x = x;
  const Eigen::VectorXd plain_y = y;
  const Eigen::MatrixXd predicted = g::fit_regression(plain_x, plain_y).predict(plain_x);
  CHECK(predicted.rows() == kRows && std::isfinite(predicted(0, 0)));
}

void settings_and_reports() {
  const g::Settings settings{{"kernel", std::string("linear")},
                             {"method", std::string("empirical")},
                             {"regularization", 1.0},
                             {"fit_intercept", true},
                             {"degree", std::string("2")}};
  const g::RegressionOptions options = g::options_from<g::RegressionOptions>(settings);
  CHECK(same(g::fit_regression(design(), targets(), options).coef(), ridge_coef()));
  CHECK(g::idle_settings(settings, options) == std::vector<std::string>{"degree"});
  CHECK(g::options_from<g::PcaOptions>({{"n_components", 2.0}}).n_components == 2);
  CHECK(g::options_from<g::GramOptions>({{"center", true}}).center);
  CHECK(g::options_from<g::FeatureOptions>({{"landmarks", design()}}).projection.landmarks.has_value());
  CHECK(g::kernel_from({{"kernel", g::CustomKernel{dots}}}).is<g::CustomKernel>());
  CHECK(std::holds_alternative<g::Landweber>(g::filter_from({{"filter", std::string("landweber")}})));
  CHECK(g::resources_from({{"memory", std::string("500MB")}}).memory == 500'000'000U);
  const auto [version, simd, blas_core, threads, memory] = g::platform();
  CHECK(!version.empty() && !simd.empty() && !blas_core.empty() && threads > 0 && memory > 0);

  g::Report written;
  written.set("rank", std::int64_t{3});
  written.set("list", std::vector<double>{0.5, 2});
  written.note("a note");
  written.warn(g::Warning::Kind::convergence, "a warning");
  const g::Report report = g::Report::from_json(written.to_json());
  CHECK(report.contains("list") && std::get<std::int64_t>(report.at("rank")) == 3);
  CHECK(report.entries().size() == 2 && report.notes().front() == "a note");
  const g::Warning& warning = report.warnings().front();
  CHECK(warning.kind == g::Warning::Kind::convergence && warning.message == "a warning");
  std::ostringstream text;
  text << report;
  CHECK(text.str().find("a note") != std::string::npos);
}

void files() {
  const g::RowMatrix x = design();
  const g::Schema schema{{{"age"}, {.name = "region", .levels = {"north", "south"}}}, {}, std::nullopt};
  CHECK(schema.feature_names() == std::vector<std::string>{"age", "region=north", "region=south"});
  CHECK(near(schema.expand(g::RowMatrix::Ones(1, 2))(0, 2), 1));

  const Overloaded apply{[&](const g::KernelPca& model) { return model.transform(x); },
                         [&](const g::Regressor& model) { return model.predict(x); },
                         [&](const g::KernelFeatures& model) { return model.transform(x); },
                         [&](const g::GramEstimate& model) { return model.matrix(); },
                         [](const auto& /*other*/) { return g::Matrix(); }};
  const std::vector<g::StoredModel> all{{g::fit_kernel_pca(x), schema, "mine"},
                                        {g::fit_regression(x, targets())},
                                        {.model = g::fit_kernel_features(x), .schema = schema},
                                        {.model = g::estimate_gram(x), .settings = "{}"}};
  const auto path = std::filesystem::temp_directory_path() /
                    ("gramian-release-" + std::to_string(std::random_device()()) + ".safetensors");
  for (const g::StoredModel& stored : all) {
    g::save_model(stored, path);
    const g::StoredModel loaded = g::load_model(path);
    CHECK(loaded.model.index() == stored.model.index() && loaded.settings == stored.settings);
    CHECK(loaded.schema.feature_names() == stored.schema.feature_names());
    CHECK(same(std::visit(apply, loaded.model), std::visit(apply, stored.model)));
  }
  std::filesystem::remove(path);

  const g::CustomKernel custom{dots};
  const auto model =
      g::fit_regression(x, targets(), {.kernel = custom, .method = g::Method::empirical, .alpha = 64});
  const std::string bytes = g::model_to_bytes({model});
  CHECK(near(std::get<g::Regressor>(g::model_from_bytes(bytes, {custom}).model).predict(x)(7, 0), 9.8));
  CHECK(throws<g::OptionError>([&] { return g::model_from_bytes(bytes); }));
  CHECK(throws<g::DataError>([&] { return g::model_from_bytes(bytes.substr(0, 100), {custom}); }));
}

void errors() {
  static_assert(std::derived_from<g::Error, std::runtime_error> &&
                std::derived_from<g::NumericalError, g::Error>);
  g::RowMatrix x = design();
  CHECK(throws<g::OptionError>([&] { return g::fit_kernel_pca(x, {.method = g::Method::reweighted}); }));
  CHECK(throws<g::OptionError>([] { return g::options_from<g::GramOptions>({{"no_such_option", 1.0}}); }));
  CHECK(throws<g::MemoryLimitError>([] {
    return g::fit_kernel_pca(
        design(4000), {.projection = {.kind = g::ProjectionKind::exact}, .resources = {.memory = 1'000'000}});
  }));
  const g::Progress stop = [](std::string_view /*stage*/, double /*done*/) { return false; };
  CHECK(throws<g::Cancelled>([&] { return g::fit_kernel_pca(x, {.resources = {.progress = stop}}); }));
  x(1, 1) = std::nan("");
  CHECK(throws<g::DataError>([&] { return g::estimate_gram(x, {.missing = g::Missing::error}); }));
}

void workbench() {
  const theory::Regularity regularity{1, 0.5, 1, 0.1};
  CHECK(near(theory::effective_dimension(vector_of({9, 4, 1}), 1), 2.2));
  CHECK(near(theory::a_priori_regularization(100, regularity), std::pow(1e-4, 1 / 3.5)));
  CHECK(near(theory::predicted_slope(regularity, theory::Norm::prediction, theory::kUnlimited), -3 / 3.5));
  CHECK(near(theory::filter_constants(g::Tikhonov{}).qualification, 1, 0.05));
  CHECK(near(theory::bernstein_bound(100, 1, 1), 2 * std::log(40) * 0.11));
  const theory::SyntheticProblem problem(regularity,
                                         {.dimension = 10, .noise_law = theory::NoiseLaw::student});
  CHECK(problem.sample(20).y.size() == 20 &&
        near(problem.error(problem.coefficients(), theory::Norm::hilbert), 0));

  const theory::Certificate plan(200'000, {.kurtosis = 3, .s4 = 2.5, .trace = 5}, 0.05);
  CHECK(near(plan.relative_bound(4), 0.069, 1e-3));
  const g::RowMatrix x = design(4000);
  const g::RowMatrix axes = g::RowMatrix::Identity(3, 3);
  const theory::Intervals intervals = theory::certify_gram(x, {.kurtosis = 3, .s4 = 4}).intervals(axes);
  CHECK(intervals.lower(0) <= 9 && intervals.upper(0) >= 9);
  const theory::EnergyBounds bounds = theory::energy_bounds(x, {.n_components = 1, .kurtosis = 3, .s4 = 4});
  CHECK(bounds.lower(0) <= 9 && bounds.upper(0) >= 9 && bounds.report.text("moments") == "given");
  CHECK(near(theory::least_norm_matrix(axes, vector_of({1, 2, 3}), vector_of({4, 5, 6}))(1, 1), 2));
  CHECK(near(theory::robust_mean(std::vector<g::Matrix>(10, axes), {.updates = 1})(0, 0), 1));
}

}  // namespace

int main() {
  for (const auto part : {kernels, filters, energies_and_gram, features_and_pca, regression,
                          settings_and_reports, files, errors, workbench}) {
    part();
  }
  return std::min(failures, 1);
}
