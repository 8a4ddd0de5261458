// Fits over several "processes", played by threads, and fits in little memory, against the plain fit.
#include <barrier>
#include <numeric>
#include <thread>

#include "support/regions.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

struct Meeting {
  explicit Meeting(int size) : barrier(size), parts(size) {}
  std::barrier<> barrier;
  std::vector<std::vector<double>> parts;
};

class ThreadCluster : public Cluster {
 public:
  ThreadCluster(Meeting& meeting, int rank) : meeting_(meeting), rank_(rank) {}
  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(meeting_.parts.size()); }
  void sum(std::span<double> values) const override {
    const std::vector<double> all = gather(values);
    std::fill(values.begin(), values.end(), 0);
    for (std::size_t i = 0; i < all.size(); ++i) values[i % values.size()] += all[i];
  }
  [[nodiscard]] std::vector<double> gather(std::span<const double> values) const override {
    meeting_.parts[rank_].assign(values.begin(), values.end());
    meeting_.barrier.arrive_and_wait();
    std::vector<double> all;
    for (const auto& part : meeting_.parts) all.insert(all.end(), part.begin(), part.end());
    meeting_.barrier.arrive_and_wait();
    return all;
  }

 private:
  Meeting& meeting_;
  int rank_;
};

using Job = std::function<Matrix(const RowMatrix& x, const Vector& y, const Resources&)>;

// Three uneven parts and an empty one.
Matrix run_spread(const Job& job, const RowMatrix& x, const Vector& y) {
  const std::vector<Index> cuts{0, x.rows() / 7, x.rows() / 7, x.rows() / 2, x.rows()};
  Meeting meeting(4);
  std::vector<Matrix> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int rank = 0; rank < 4; ++rank) {
      threads.emplace_back([&, rank] {
        const Index size = cuts[rank + 1] - cuts[rank];
        results[rank] = job(x.middleRows(cuts[rank], size), y.segment(cuts[rank], size),
                            {.n_jobs = 1, .cluster = std::make_shared<ThreadCluster>(meeting, rank)});
      });
    }
  }
  for (const Matrix& result : results) CHECK(result == results[0]);
  return results[0];
}

std::vector<std::pair<std::string, Job>> spreadable_jobs(const Projection& projection) {
  const RowMatrix probe = gaussian(20, 3, 9);
  const auto gram = [](const GramOptions& options) -> Job {
    return [=](const RowMatrix& x, const Vector&, const Resources& resources) {
      GramOptions own = options;
      own.resources = resources;
      return estimate_gram(x, own).matrix();
    };
  };
  const auto pca = [=](const PcaOptions& options) -> Job {
    return [=](const RowMatrix& x, const Vector&, const Resources& resources) {
      PcaOptions own = options;
      own.resources = resources;
      own.projection = projection;
      return fit_kernel_pca(x, own).transform(probe);
    };
  };
  const auto regression = [=](const RegressionOptions& options) -> Job {
    return [=](const RowMatrix& x, const Vector& y, const Resources& resources) {
      RegressionOptions own = options;
      own.resources = resources;
      own.projection = projection;
      return fit_regression(x, y, own).predict(probe);
    };
  };
  return {{"catoni", gram({.center = true, .updates = 2})},
          {"auto covariance", gram({.center = true, .method = Method::automatic, .contamination = 0.05})},
          {"default PCA", pca({.n_components = 2})},
          {"embedding",
           [=](const RowMatrix& x, const Vector&, const Resources& resources) {
             return fit_spectral_embedding(x, {.graph_rows = 200, .resources = resources}).transform(probe);
           }},
          {"polynomial PCA", pca({.kernel = Polynomial{2}, .n_components = 2, .contamination = 0.05})},
          {"spherical PCA", pca({.kernel = Linear{}, .n_components = 2, .method = Method::spherical})},
          {"default regression", regression({.kernel = projection.rank ? Rbf{0.1} : Rbf{}})},
          {"contaminated regression", regression({.kernel = Rbf{0.1}, .contamination = 0.05})},
          {"reweighted cut-off",
           regression({.kernel = Linear{}, .method = Method::reweighted, .filter = Cutoff{}})}};
}

}  // namespace

TEST_CASE("several processes give the single-process answer") {
  for (const auto& [rows, projection] : {std::pair{500, Projection{}},
                                         {150, Projection{.kind = ProjectionKind::exact}},
                                         {31'000, Projection{.rank = 15}}}) {
    const RowMatrix x = student(rows, 3, 5, 1) * vector_of({3, 2, 1}).asDiagonal();
    const Vector y = x.col(1).array().sin() + student(rows, 1, 2, 2).col(0).array();
    for (const auto& job : spreadable_jobs(projection)) {
      INFO(job.first, " on ", x.rows(), " rows");
      CHECK(relative_error(run_spread(job.second, x, y), job.second(x, y, {})) < 1e-6);
    }
  }
}

TEST_CASE("gaps, bad cells, a half-life, valleys and limits do not depend on processes or threads") {
  for (const auto& [rows, columns] : {std::pair<Index, Index>{400, 5}, {40, 60}}) {
    RowMatrix x = student(rows, columns, 6, 1).array().colwise() + gaussian(rows, 1, 2).col(0).array();
    x.block(rows / 10, 1, rows / 10, 1).array() += 30;
    x.topLeftCorner(rows / 4, 1).setConstant(std::nan(""));
    x(rows - 3, 2) = 60;
    const double halflife = 2 * static_cast<double>(rows);
    const Job job = [&](const RowMatrix& own, const Vector&, const Resources& resources) {
      const GramEstimate gram = estimate_gram(own, {.missing = Missing::impute,
                                                    .center = true,
                                                    .method = Method::automatic,
                                                    .halflife = halflife,
                                                    .resources = resources});
      const KernelPca pca = fit_kernel_pca(own, {.kernel = Linear{},
                                                 .missing = Missing::impute,
                                                 .variance_share = 0.6,
                                                 .contamination = 0.15,
                                                 .resources = resources});
      const OutlierDetector detector = fit_outlier_detector(
          own, {.missing = Missing::impute, .halflife = halflife, .resources = resources});
      Matrix results(x.rows(), 4);
      results << gram.mahalanobis(x) / x.cols(), pca.distances(x) * pca.limits().cwiseInverse().asDiagonal(),
          detector.scores(x) / detector.limit();
      return results;
    };
    const Vector unused = Vector::Zero(rows);
    const Matrix alone = job(x, unused, {.n_jobs = 1});
    CHECK(job(x, unused, {.n_jobs = 3}) == alone);
    CHECK(relative_error(run_spread(job, x, unused), alone) < 1e-6);
  }
}

TEST_CASE("intervals do not depend on processes") {
  const RowMatrix x = gaussian(120, 2, 1);
  const Vector y = x.col(0) + x.col(1).cwiseProduct(gaussian(120, 1, 2).col(0));
  const Job job = [&](const RowMatrix& rows, const Vector& targets, const Resources& resources) {
    return fit_regression(rows, targets, {.intervals = true, .resources = resources}).predict_interval(x);
  };
  CHECK(relative_error(run_spread(job, x, y), job(x, y, {})) < 1e-3);
}

TEST_CASE("regions, and the weights of their rows, do not depend on processes or threads") {
  const RowMatrix x = uniform(200, 2, 1);
  const Vector y = (7 * x.col(0)).array().sin() + 0.1 * student(200, 1, 2, 2).col(0).array();
  const FittedKernel kernel = fit_regression(x.topRows(60), y.head(60)).fitted_kernel();
  const Job job = [&](const RowMatrix& rows, const Vector& targets, const Resources& resources) {
    const Regressor model =
        fit_in_regions(rows, targets, 50, {.kernel = kernel, .regularization = 1e-4, .resources = resources});
    const detail::Sample own(rows.rows(), {}, 0, resources.cluster);
    Matrix results(x.rows(), 2);
    results << model.predict(x), own.stack(model.weights());
    return results;
  };
  const Matrix alone = job(x, y, {.n_jobs = 1});
  CHECK(alone.col(1).minCoeff() < 0.5);
  CHECK(job(x, y, {.n_jobs = 3}) == alone);
  CHECK(relative_error(run_spread(job, x, y), alone) < 1e-6);
}

TEST_CASE("several processes share out the exact kernel matrix alike") {
  const RowMatrix x = gaussian(1700, 4, 3) * vector_of({1, 0.8, 0.6, 0.5}).asDiagonal();
  const Job job = [](const RowMatrix& rows, const Vector&, const Resources& resources) {
    const KernelPca pca = fit_kernel_pca(rows, {.kernel = Rbf{0.9},
                                                .scale = Scale::none,
                                                .projection = {.kind = ProjectionKind::exact},
                                                .n_components = 2,
                                                .resources = resources});
    return pca.transform(gaussian(20, 4, 9));
  };
  const Vector y = x.col(0);
  CHECK(relative_error(run_spread(job, x, y), job(x, y, {})) < 1e-8);
}

TEST_CASE("several processes take the Krylov route alike") {
  const RowMatrix x = gaussian(3000, 8, 3) * Vector::LinSpaced(8, 1, 3).asDiagonal();
  const Job job = [](const RowMatrix& rows, const Vector&, const Resources& resources) {
    const KernelPca pca =
        fit_kernel_pca(rows, {.scale = Scale::none, .n_components = 2, .resources = resources});
    CHECK(pca.report().contains("eigenvalue_error"));
    return pca.transform(gaussian(20, 8, 9));
  };
  const Vector y = x.col(0);
  CHECK(relative_error(run_spread(job, x, y), job(x, y, {})) < 1e-5);
}

TEST_CASE("the learned kernel, its gaps and its whole span do not depend on processes or threads") {
  RowMatrix x = gaussian(800, 4, 3);
  x.col(3) = (5 * uniform(800, 1, 4)).array().floor();
  const Vector y =
      (2 * x.col(0) + x.col(2) + x.col(3)).array().sin().abs() + 0.05 * student(800, 1, 2, 5).col(0).array();
  x.block(700, 1, 40, 1).setConstant(std::nan(""));  // in the last process alone
  const Job job = [&](const RowMatrix& rows, const Vector& targets, const Resources& resources) {
    const Regressor model = fit_regression(
        rows, targets, {.categorical = {3}, .missing = Missing::impute, .resources = resources});
    CHECK(model.report().contains("solver_steps"));
    return model.predict(x);
  };
  const Matrix alone = job(x, y, {.n_jobs = 1});
  CHECK(job(x, y, {.n_jobs = 3}) == alone);
  CHECK(relative_error(run_spread(job, x, y), alone) < 1e-5);
}

TEST_CASE("each process fits its own blocks") {
  const RowMatrix x = uniform(1400, 1, 3);
  const Vector y = (6 * x).array().sin() + 0.1 * gaussian(1400, 1, 4).array();
  const Job job = [&](const RowMatrix& rows, const Vector& targets, const Resources& resources) {
    return fit_regression(rows, targets, {.kernel = Rbf{1}, .n_blocks = 7, .resources = resources})
        .predict(x);
  };
  CHECK(relative_error(run_spread(job, x, y), (6 * x).array().sin().matrix()) < 0.03);
}

TEST_CASE("recomputed coordinates give the answer of stored ones") {
  const RowMatrix x = student(12'000, 3, 5, 5) * vector_of({3, 2, 1}).asDiagonal();
  const Vector y = x.col(1).array().sin() + student(x.rows(), 1, 2, 6).col(0).array();
  for (const auto& job : spreadable_jobs({.rank = 30})) {
    INFO(job.first);
    CHECK(relative_error(job.second(x, y, {.memory = 2'000'000}), job.second(x, y, {})) < 1e-6);
  }
  CHECK(relative_error(estimate_gram(x, {.resources = {.memory = 400'000}}).matrix(),
                       estimate_gram(x).matrix()) < 1e-9);
}

TEST_CASE("a recomputed Gram matrix keeps its digits, however ill-conditioned the landmarks") {
  const RowMatrix x = gaussian(7000, 6, 4);
  for (const double gamma : {0.3, 0.02, 0.002}) {
    GramOptions options{.kernel = Rbf{gamma}, .projection = {.rank = 100}, .method = Method::empirical};
    const Matrix z =
        fit_kernel_features(x, {.kernel = options.kernel, .projection = options.projection}).transform(x);
    const Matrix expected = estimate_gram(z, {.method = Method::empirical}).matrix();
    const Vector per_scale = expected.diagonal().cwiseSqrt().cwiseInverse();
    const Matrix errors =
        per_scale.asDiagonal() * (estimate_gram(x, options).matrix() - expected) * per_scale.asDiagonal();
    CHECK(errors.cwiseAbs().maxCoeff() < 1e-5);
  }
}

TEST_CASE("processes agree when only some of them have room to store their coordinates") {
  const RowMatrix x = student(14'000, 3, 5, 7);
  const Vector y = x.col(1).array().sin() + student(x.rows(), 1, 2, 8).col(0).array();
  const Job job = [](const RowMatrix& rows, const Vector& targets, Resources resources) {
    resources.memory = 30'000'000;
    return fit_regression(rows, targets,
                          {.kernel = Rbf{1}, .projection = {.rank = 280}, .resources = resources})
        .predict(gaussian(20, 3, 9));
  };
  CHECK(relative_error(run_spread(job, x, y), job(x, y, {})) < 1e-6);
}

TEST_CASE("other losses do not depend on processes, threads or memory") {
  RowMatrix x = gaussian(150, 3, 3);
  x.col(2) = (4 * uniform(150, 1, 4)).array().floor();
  const Vector y = (x.col(0) + x.col(2) / 3).array().exp() * (uniform(150, 1, 5).col(0).array() - 0.4).max(0);
  x.block(138, 1, 10, 1).setConstant(std::nan(""));
  const RegressionOptions learned{.learn_kernel = true, .categorical = {2}};
  const RegressionOptions named{.kernel = Rbf{0.2}, .projection = {.rank = 20}, .filter = Cutoff{}};
  for (const Loss loss : {Loss::tweedie, Loss::quantile}) {
    for (const RegressionOptions& start : {learned, named}) {
      const Job job = [&](const RowMatrix& rows, const Vector& targets, const Resources& resources) {
        RegressionOptions options = start;
        options.resources = resources;
        options.missing = Missing::impute;
        options.loss = loss;
        options.intervals = !start.learn_kernel && loss == Loss::tweedie;
        if (loss == Loss::tweedie) {
          options.exposure = Vector::NullaryExpr(rows.rows(), [&](Index i) { return 1 + rows(i, 2); });
        }
        const Regressor model = fit_regression(rows, targets, options);
        return options.intervals ? model.predict_interval(x) : model.predict(x);
      };
      const Matrix alone = job(x, y, {.n_jobs = 1});
      CHECK(job(x, y, {.n_jobs = 3}) == alone);
      CHECK(relative_error(run_spread(job, x, y), alone) < 1e-3);
    }
  }

  const RowMatrix many = gaussian(12'000, 2, 6);
  const Vector counts = (many.col(0).array().sin().exp() * 2 * uniform(12'000, 1, 7).col(0).array()).floor();
  const auto rates = [&](const Resources& resources) {
    return fit_regression(many, counts,
                          {.kernel = Rbf{0.5},
                           .projection = {.rank = 100},
                           .loss = Loss::poisson,
                           .resources = resources})
        .predict(many.topRows(50));
  };
  CHECK(relative_error(rates({.memory = 6'000'000}), rates({})) < 1e-6);
}

TEST_CASE("a classifier does not depend on processes or threads") {
  const RowMatrix x = gaussian(210, 2, 3);
  const Vector y = ((x.col(0) + 0.5 * student(210, 1, 1, 4).col(0)).array() + 1.5).floor().max(0).min(2);
  const Job job = [&](const RowMatrix& rows, const Vector& codes, const Resources& resources) {
    const Labels labels{{codes.begin(), codes.end()}, {"low", "middle", "high"}};
    return fit_classifier(rows, labels, {{.contamination = 0.1, .resources = resources}}).predict_proba(x);
  };
  const Matrix alone = job(x, y, {.n_jobs = 1});
  CHECK(job(x, y, {.n_jobs = 3}) == alone);
  CHECK(relative_error(run_spread(job, x, y), alone) < 1e-4);
}
