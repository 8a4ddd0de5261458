// The inner loops against scalar formulas, on every instruction set that this machine has.
#include <hwy/targets.h>

#include <cmath>
#include <cstdlib>
#include <map>
#include <set>

#include "kernel/learned.hpp"
#include "kernels/nearest.hpp"
#include "kernels/products.hpp"
#include "linalg/blas_core.hpp"
#include "operator/kernel_operator.hpp"
#include "support/pool.hpp"
#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

void on_every_target(const std::function<void()>& check) {
  std::set<std::string> names;
  for (auto left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left & -left);
    hwy::GetChosenTarget().Update(left & -left);
    const std::string name = platform().simd;
    INFO("on ", name);
    if (names.insert(name).second) check();
  }
  hwy::SetSupportedTargetsForTest(0);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
  CHECK(names.size() >= 2);
}

using Formula = std::function<double(const Vector&, const Vector&)>;

std::vector<std::pair<Kernel, Formula>> kernels_with_formulas() {
  const Formula rbf = [](const Vector& a, const Vector& b) { return std::exp(-0.7 * (a - b).squaredNorm()); };
  const auto matern = [](double nu, double linear, double quadratic) -> Formula {
    return [=](const Vector& a, const Vector& b) {
      const double r = std::sqrt(2 * nu) * 0.7 * (a - b).norm();
      return (1 + linear * r + quadratic * r * r) * std::exp(-r);
    };
  };
  return {
      {Rbf{0.7}, rbf},
      {Linear{}, [](const Vector& a, const Vector& b) { return a.dot(b); }},
      {Polynomial{5, 0.7, 2},
       [](const Vector& a, const Vector& b) { return std::pow(0.7 * a.dot(b) + 2, 5); }},
      {Laplacian{0.7}, [](const Vector& a, const Vector& b) { return std::exp(-0.7 * (a - b).lpNorm<1>()); }},
      {Matern{0.5, 0.7}, matern(0.5, 0, 0)},
      {Matern{1.5, 0.7}, matern(1.5, 1, 0)},
      {Matern{2.5, 0.7}, matern(2.5, 1, 1.0 / 3)},
      {Cosine{}, [](const Vector& a, const Vector& b) { return a.dot(b) / a.norm() / b.norm(); }},
      {Sobolev{},
       [](const Vector& a, const Vector& b) { return (a.cwiseMin(b) - a.cwiseProduct(b)).prod(); }},
      {Rbf{0.7} * (Linear{} + 3 * Rbf{0.7}),
       [=](const Vector& a, const Vector& b) { return rbf(a, b) * (a.dot(b) + 3 * rbf(a, b)); }}};
}

// Two numeric columns and one of codes.
RowMatrix coded_rows(Index rows, std::uint64_t seed) {
  RowMatrix x = gaussian(rows, 3, seed);
  x.col(2) = (4 * uniform(rows, 1, seed)).array().floor();
  return x;
}

Learned some_learned() { return {2, uniform(3, detail::kLearnedTerms, 7), vector_of({0.4, 0.3, 0.2, 0.1})}; }

Matrix literal_learned(const Learned& kernel, const RowMatrix& a, const RowMatrix& b) {
  return Matrix::NullaryExpr(a.rows(), b.rows(), [&](Index i, Index j) {
    Vector squares = (a.row(i) - b.row(j)).cwiseAbs2();
    Vector products = a.row(i).cwiseProduct(b.row(j));
    products(2) = a(i, 2) == b(j, 2) ? 1 : 0;
    squares(2) = 1 - products(2);
    const auto r = [&](Index term) { return std::sqrt(kernel.weights.col(term).dot(squares)); };
    return kernel.variances.dot(
               vector_of({std::exp(-r(0) * r(0)), (1 + r(1)) * std::exp(-r(1)), std::exp(-r(2)),
                          std::exp(-kernel.weights.col(3).dot(squares.cwiseSqrt()))})) +
           kernel.weights.col(4).dot(products);
  });
}

}  // namespace

TEST_CASE("the learned kernel matches its formula, in both precisions") {
  const Learned kernel = some_learned();
  const RowMatrix a = coded_rows(141, 1);
  const RowMatrix b = coded_rows(5, 2);
  const Matrix expected = literal_learned(kernel, a, b);
  const Matrix square = literal_learned(kernel, a, a);
  on_every_target([&] {
    CHECK(relative_error(kernel_matrix(kernel, a, b), expected) < 1e-13);
    CHECK(relative_error(kernel_matrix(kernel, b, a), expected.transpose()) < 1e-13);
    CHECK(relative_error(detail::lower_triangle(kernel, a).selfadjointView<Eigen::Lower>(), square) < 1e-13);
    CHECK(relative_error(detail::diagonal_of(kernel, a), square.diagonal()) < 1e-14);
    using Single = detail::Panels<float>;
    Eigen::MatrixXf tile(Single::padded(141), 5);
    simd::learned_tile(detail::formula_of(kernel), Single(a).rows(0, 141), Single(b).rows(0, 5), tile.data(),
                       tile.rows());
    CHECK(relative_error(tile.topRows(141).cast<double>(), expected) < 1e-6);
  });
}

TEST_CASE("the learned kernel's derivatives match finite differences") {
  Learned kernel = some_learned();
  RowMatrix x = coded_rows(19, 3);
  const Matrix m = gaussian(19, 19, 4) + gaussian(19, 19, 4).transpose();
  const auto slope = [&](double& value) {
    const double start = value;
    const auto at = [&](double step) {
      value = start + step;
      return m.cwiseProduct(literal_learned(kernel, x, x)).sum();
    };
    const double difference = at(1e-6) - at(-1e-6);
    value = start;
    return difference / 2e-6;
  };
  const Matrix weights =
      Matrix::NullaryExpr(3, 5, [&](Index j, Index t) { return slope(kernel.weights(j, t)); });
  const Vector variances = Vector::NullaryExpr(4, [&](Index t) { return slope(kernel.variances(t)); });
  const Matrix inputs = Matrix::NullaryExpr(19, 2, [&](Index i, Index j) { return slope(x(i, j)); });
  on_every_target([&] {
    const auto found = detail::gradient_of(kernel, x, m);
    CHECK(relative_error(found.weights, weights) < 1e-6);
    CHECK(relative_error(found.variances, variances) < 1e-6);
    CHECK(relative_error(found.inputs, inputs) < 1e-6);
  });
}

TEST_CASE("kernel tiles match their formulas") {
  const RowMatrix a = uniform(7, 3, 1);
  const RowMatrix b = uniform(275, 3, 2);
  for (const auto& entry : kernels_with_formulas()) {
    INFO(entry.first.name());
    Matrix expected(a.rows(), b.rows());
    for (Index i = 0; i < a.rows(); ++i) {
      for (Index j = 0; j < b.rows(); ++j) expected(i, j) = entry.second(a.row(i), b.row(j));
    }
    on_every_target([&] { CHECK(relative_error(kernel_matrix(entry.first, a, b), expected) < 1e-14); });
  }
}

TEST_CASE("distances survive offsets, equal rows and overflow") {
  RowMatrix x = gaussian(103, 1, 3);
  x.topRows(3) << 1e9, 1e9 + 1, 1e200;
  on_every_target([&] {
    const RowMatrix k = kernel_matrix(Rbf{1}, x, x, {.n_jobs = 3});
    CHECK(k(0, 1) == doctest::Approx(std::exp(-1)).epsilon(1e-15));
    CHECK(k(0, 2) == 0);
    CHECK(k.diagonal().isOnes(0));
    CHECK(k == k.transpose());
    CHECK(kernel_matrix(Matern{2.5, 1}, x, x)(0, 2) == 0);
  });
}

TEST_CASE("Fourier features agree between instruction sets") {
  const RowMatrix x = 1e3 * gaussian(9, 2, 4);
  const KernelFeatures map = fit_kernel_features(
      x,
      {.kernel = Rbf{1}, .scale = Scale::none, .projection = {.kind = ProjectionKind::fourier, .rank = 14}});
  const Matrix expected = map.transform(x);
  CHECK(relative_error(expected.rowwise().squaredNorm(), Vector::Ones(9)) < 1e-10);
  on_every_target([&] { CHECK(relative_error(map.transform(x), expected) < 1e-10); });
}

TEST_CASE("polarization matches a literal root search") {
  for (const Index rows : {1, 3, 37, 1001, 6007}) {
    const RowMatrix w = student(rows, 3, 3, rows);
    const Matrix expected = rows > 1 ? literal_polarize(w) : Matrix(w.transpose() * w);
    on_every_target([&] { CHECK(relative_error(polarize(w), expected) < 1e-8); });
  }
}

TEST_CASE("a tile is multiplied both ways at once") {
  on_every_target([] {
    const Matrix tile = gaussian(24, 24, 1);
    const Vector x = gaussian(24, 1, 2);
    const Vector y = gaussian(24, 1, 3);
    Vector left = y;
    Vector right(24);
    simd::multiply_both_ways(tile.data(), 24, x.data(), y.data(), left.data(), right.data());
    CHECK(relative_error(left, y + tile * x) < 1e-14);
    CHECK(relative_error(right, tile.transpose() * y) < 1e-14);
  });
}

TEST_CASE("OpenBLAS is not left on its fallback kernels where the processor has better ones") {
  const std::string before = platform().blas_core;
  const RowMatrix x = gaussian(200, 40, 1);
  const auto gram = [&] { return estimate_gram(x, {.method = Method::empirical}).matrix(); };
  const Matrix expected = gram();
  linalg::choose_blas_core("Prescott");
  linalg::mend_blas_core();
  if (std::getenv("OPENBLAS_CORETYPE") == nullptr && platform().simd.starts_with("AVX")) {
    CHECK(platform().blas_core != "Prescott");
  }
  CHECK(relative_error(gram(), expected) < 1e-14);
  linalg::choose_blas_core(before.c_str());
  CHECK(platform().blas_core == before);
}

TEST_CASE("tiles in single precision and their products are right on every instruction set") {
  const RowMatrix x = gaussian(150, 5, 1);
  const Matrix v = gaussian(150, 20, 2);
  on_every_target([&] {
    for (const Kernel& kernel : std::vector<Kernel>{Rbf{0.3}, Laplacian{0.3}, Matern{0.5, 0.3},
                                                    Matern{1.5, 0.3}, Matern{2.5, 0.3}}) {
      const PooledRows rows(kernel, x);
      const detail::KernelOperator product(rows.pool, rows.inputs.sample, {});
      const Matrix expected = kernel_matrix(kernel, x, x) * v;
      CHECK(relative_error(product.times(v), expected) < 1e-6);
      CHECK(relative_error(product.times(v.col(0)), expected.col(0)) < 1e-6);
    }
  });
}

TEST_CASE("a first pass in single precision leaves each polarized entry right to seven digits") {
  RowMatrix w = student(5100, 100, 4, 7);
  w.leftCols(5) *= vector_of({1, 1, 20, 0.3, 1e-3}).asDiagonal();
  w.col(1) = gaussian(5100, 1, 8);
  w(17, 3) = 200;
  Matrix exact(5, 5);
  for (Index i = 0; i < 5; ++i) {
    for (Index j = 0; j < 5; ++j) {
      exact(i, j) = (tuned_energy((w.col(i) + w.col(j)).cwiseAbs2()) -
                     tuned_energy((w.col(i) - w.col(j)).cwiseAbs2())) /
                    4;
    }
  }
  const Vector per_scale = exact.diagonal().cwiseSqrt().cwiseInverse();
  on_every_target([&] {
    const Matrix errors =
        per_scale.asDiagonal() * (polarize(w).topLeftCorner(5, 5) - exact) * per_scale.asDiagonal();
    CHECK(errors.topLeftCorner(4, 4).cwiseAbs().maxCoeff() < 3e-7);
    CHECK(errors.cwiseAbs().maxCoeff() < 1e-4);
  });
}

TEST_CASE("the lower part of some distances is that of their sorted list") {
  on_every_target([] {
    for (const double step : {1e-9, 0.25}) {  // without ties, and with many
      Eigen::VectorXf values = ((gaussian(320, 1, 1).array().exp() / step).floor() * step).cast<float>();
      values(7) = 1e12F;
      Eigen::VectorXf weights = uniform(320, 1, 2).cast<float>();
      weights /= weights.sum();
      std::multimap<float, float> sorted;
      for (Index i = 0; i < 320; ++i) sorted.emplace(values(i), weights(i));
      const simd::Extremes range = simd::extremes(values.data(), 320);
      CHECK((range.least == values.minCoeff() && range.greatest == 1e12F));
      for (const float share : {0.001F, 0.03F, 0.5F}) {
        double expected = 0;
        for (float left = share; const auto& [value, weight] : sorted) {
          expected += value * std::clamp(left, 0.0F, weight);
          left -= weight;
        }
        CHECK(std::abs(simd::lower_part(values.data(), weights.data(), 320, range, share).sum - expected) <=
              3e-4 * expected);
      }
    }
  });
}
