// Changes to a table that must do no harm, tried on every default model, on problems that a seed draws.
#include <map>
#include <random>

#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace harmless {

constexpr Index kFitted = 90;
constexpr Index kNew = 200;
constexpr std::uint64_t kProblems = 3;

struct Table {
  RowMatrix x;
  Vector y;  // the signal and its noise
  RowMatrix fresh;
  Vector signal;  // of the fresh rows
  std::optional<Vector> weights{};
};

struct Model {
  std::function<Matrix(const Table&)> on_new_rows;
  // What the first output estimates, from the signal. Without it, the outputs are judged by their correlation
  // with those on the plain table.
  double (*truth)(double) = nullptr;
};

Matrix regress(const Table& t, const Vector& y, RegressionOptions options) {
  options.sample_weight = t.weights;
  return fit_regression(t.x, y, options).predict(t.fresh);
}

// What a linear function of the scores can make of the signal.
Matrix reachable(const Matrix& scores, const Vector& signal) {
  const Matrix offsets = centred(scores);
  const Spectrum axes = eigenpairs(offsets.transpose() * offsets);
  const Matrix basis = offsets * axes.vectors * axes.values.cwiseSqrt().cwiseInverse().asDiagonal();
  return (basis * (basis.transpose() * signal)).array() + signal.mean();
}

const std::map<std::string, Model>& models() {
  static const std::map<std::string, Model> all{
      {"regression", {[](const Table& t) { return regress(t, t.y, {}); }, [](double f) { return f; }}},
      {"rbf regression",
       {[](const Table& t) { return regress(t, t.y, {.kernel = Rbf{}}); }, [](double f) { return f; }}},
      {"contamination",
       {[](const Table& t) { return regress(t, t.y, {.contamination = 0.1}); }, [](double f) { return f; }}},
      {"median",
       {[](const Table& t) { return regress(t, t.y, {.loss = Loss::quantile}); },
        [](double f) { return f; }}},
      {"amounts",
       {[](const Table& t) { return regress(t, (t.y / 2).array().exp(), {.loss = Loss::gamma}); },
        [](double f) { return std::exp(f / 2); }}},
      {"classes",
       {[](const Table& t) {
          Labels labels{{}, {"high", "low"}};
          for (const double y : t.y) labels.codes.push_back(y > 0 ? 0 : 1);
          return fit_classifier(t.x, labels, {{.sample_weight = t.weights}}).predict_proba(t.fresh);
        },
        [](double f) { return std::erfc(-f / 0.3 / std::sqrt(2)) / 2; }}},
      {"pca",
       {[](const Table& t) {
          return reachable(
              fit_kernel_pca(t.x, {.n_components = 8, .sample_weight = t.weights}).transform(t.fresh),
              t.signal);
        },
        [](double f) { return f; }}},
      {"embedding",
       {[](const Table& t) {
          return reachable(fit_spectral_embedding(t.x, {.n_components = 12, .sample_weight = t.weights})
                               .transform(t.fresh),
                           t.signal);
        },
        [](double f) { return f; }}},
      {"cells", {[](const Table& t) -> Matrix {
         RowMatrix spoiled = t.fresh;
         const Vector first = spoiled.col(0);
         const double spread = std::sqrt((first.array() - first.mean()).square().mean());
         spoiled.col(0).head(kNew / 2).array() += 30 * spread;
         return fit_cell_repair(t.x, {.sample_weight = t.weights}).cell_weights(spoiled).col(0);
       }}},
      {"features", {[](const Table& t) -> Matrix {
         const Matrix z = fit_kernel_features(t.x, {.sample_weight = t.weights}).transform(t.fresh);
         return z * z.colwise().mean().transpose();
       }}},
      {"covariance", {[](const Table& t) -> Matrix {
         const Matrix found =
             estimate_gram(t.x, {.center = true, .method = Method::automatic, .sample_weight = t.weights})
                 .matrix()
                 .topLeftCorner(3, 3);
         const Vector units = found.diagonal().cwiseSqrt().cwiseInverse();
         return Matrix(units.asDiagonal() * found * units.asDiagonal()).reshaped();
       }}},
      {"detector", {[](const Table& t) -> Matrix {
         return fit_outlier_detector(t.x, {.sample_weight = t.weights}).scores(t.fresh);
       }}},
  };
  return all;
}

struct Problem {
  explicit Problem(std::uint64_t seed) : random(seed) {
    const Index d = 3 + static_cast<Index>(seed % 3);
    const RowMatrix x =
        gaussian(kFitted + kNew, d, 10 * seed).colwise() + Vector(gaussian(kFitted + kNew, 1, 10 * seed + 1));
    const Vector f = (between(0.5, 1) * x.col(0)).array().sin() + between(0.3, 0.6) * x.col(1).array();
    plain = {x.topRows(kFitted), f.head(kFitted) + 0.3 * gaussian(kFitted, 1, 10 * seed + 2),
             x.bottomRows(kNew), f.tail(kNew)};
  }

  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(random() % 1000) / 1000;
  }

  [[nodiscard]] Table with_columns(const std::function<RowMatrix(const RowMatrix&)>& change) const {
    return {change(plain.x), plain.y, change(plain.fresh), plain.signal};
  }
  // The first column times a factor, plus a constant.
  [[nodiscard]] Table with_another_column(double factor, double constant) const {
    return with_columns([&](const RowMatrix& x) {
      return (RowMatrix(x.rows(), x.cols() + 1) << x, factor * x.col(0).array() + constant).finished();
    });
  }

  std::mt19937_64 random;
  Table plain;
};

void for_each_fit(const std::function<void(Problem&, const Model&)>& check) {
  for (std::uint64_t seed = 1; seed <= kProblems; ++seed) {
    for (const auto& entry : models()) {
      INFO(entry.first, ", seed ", seed);
      Problem problem(seed);
      check(problem, entry.second);
    }
  }
}

// Of the spread of the outputs.
double difference(const Matrix& changed, const Matrix& plain) {
  return (changed - plain).norm() / (plain.rowwise() - plain.colwise().mean()).norm();
}

void check_as_good(const Model& model, const Table& changed, const Table& plain) {
  const Vector after = model.on_new_rows(changed).col(0);
  const Vector before = model.on_new_rows(plain).col(0);
  if (model.truth != nullptr) {
    const Vector truth = plain.signal.unaryExpr(model.truth);
    CHECK(difference(after, truth) < difference(before, truth) + 0.05);
  } else {
    const auto direction = [](const Vector& v) -> Vector {
      return (v.array() - v.mean()).matrix().normalized();
    };
    CHECK(direction(after).dot(direction(before)) > 0.9);
  }
}

TEST_CASE("a whole weight is so many rows") {
  for_each_fit([](Problem& problem, const Model& model) {
    Table weighted = problem.plain;
    weighted.weights = Vector::NullaryExpr(kFitted, [&] { return std::floor(problem.between(0, 4)); });
    std::vector<Index> rows;
    for (Index i = 0; i < kFitted; ++i) rows.insert(rows.end(), std::lround((*weighted.weights)(i)), i);
    const Table repeated{weighted.x(rows, Eigen::indexing::all), weighted.y(rows), weighted.fresh,
                         weighted.signal};
    CHECK(difference(model.on_new_rows(weighted), model.on_new_rows(repeated)) < 1e-3);
  });
}

TEST_CASE("the scale of the weights does no harm") {
  for_each_fit([](Problem& problem, const Model& model) {
    Table weighted = problem.plain;
    weighted.weights = Vector::NullaryExpr(kFitted, [&] { return problem.between(1, 3); });
    for (const double factor : {1e-4, 1e4}) {
      Table scaled = weighted;
      *scaled.weights *= factor;
      INFO(factor);
      check_as_good(model, scaled, weighted);
    }
  });
}

TEST_CASE("the units and the origin of a column change nothing") {
  for_each_fit([](Problem& problem, const Model& model) {
    const Index d = problem.plain.x.cols();
    const Vector units = Vector::NullaryExpr(d, [&] { return std::pow(10, problem.between(-6, 6)); });
    const Vector origins = Vector::NullaryExpr(d, [&] { return problem.between(-1000, 1000); });
    const Table changed = problem.with_columns([&](const RowMatrix& x) -> RowMatrix {
      return (x.rowwise() + origins.transpose()) * units.asDiagonal();
    });
    CHECK(difference(model.on_new_rows(changed), model.on_new_rows(problem.plain)) < 1e-3);
  });
}

TEST_CASE("a constant column or a copied one does no harm") {
  for_each_fit([](Problem& problem, const Model& model) {
    for (const double factor : {0.0, problem.between(0.1, 10)}) {
      INFO(factor);
      check_as_good(model, problem.with_another_column(factor, problem.between(-3000, 3000)), problem.plain);
    }
  });
}

}  // namespace harmless
