#include "support/reference.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

const std::vector<Method> kGramMethods{Method::empirical, Method::catoni, Method::automatic};

RowMatrix spread_sample(Index rows, std::uint64_t seed) {
  return student(rows, 4, 4, seed) * vector_of({8, 4, 2, 1}).asDiagonal();
}

}  // namespace

TEST_CASE("Mahalanobis distances do not depend on the units of the columns") {
  const RowMatrix x = spread_sample(300, 1);
  const Matrix units = vector_of({1e5, 1, 1e-1, 1e-3}).asDiagonal();
  const RowMatrix mixed = x * units;
  const RowMatrix far = 100 * RowMatrix::Identity(4, 4);
  const GramOptions classical{.center = true, .method = Method::empirical};
  const GramEstimate plain = estimate_gram(x, classical);
  CHECK(relative_error(estimate_gram(mixed, classical).mahalanobis(mixed), plain.mahalanobis(x)) < 1e-10);
  // The robust estimates differ a little with the units, but every column must still count.
  for (const Method method : {Method::automatic, Method::catoni}) {
    const Vector along_axes =
        estimate_gram(mixed, {.center = true, .method = method}).mahalanobis(far * units);
    const Vector ratios = along_axes.cwiseQuotient(plain.mahalanobis(far));
    CHECK(ratios.minCoeff() > 0.5);
    CHECK(ratios.maxCoeff() < 2);
  }
}

TEST_CASE("neither one gross value nor a column of rounding errors spoils catoni's distances") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    RowMatrix x = gaussian(300, 4, seed);
    x(0, 0) = 1e9;
    const RowMatrix probe = 10 * RowMatrix::Identity(1, 4);
    CHECK(estimate_gram(x, {.center = true}).mahalanobis(probe)(0) > 30);
    x(0, 0) = 0;
    x.col(1) *= 1e-15;
    const GramEstimate tiny = estimate_gram(x, {.center = true});
    CHECK(std::abs(tiny.mahalanobis(x).mean() - 3) < 0.2);
    CHECK(tiny.report().to_json().find("cannot resolve") != std::string::npos);
  }
}

TEST_CASE("no eigenvalue of the precision exceeds the inverse of the stated floor") {
  RowMatrix x = spread_sample(100, 2);
  x.col(2) = x.col(0) - x.col(1);
  x.col(3).setConstant(0.1);
  const GramEstimate singular = estimate_gram(x, {.center = true});
  CHECK(eigenpairs(singular.precision()).values(0) * singular.report().number("eigenvalue_floor") <=
        1 + 1e-9);
  CHECK(singular.mahalanobis(x).mean() < 10);
}

TEST_CASE("the empirical estimate is the mean of the outer products") {
  const RowMatrix x = spread_sample(300, 1).array() + 1e6;
  CHECK(relative_error(estimate_gram(x, {.method = Method::empirical}).matrix(), x.transpose() * x / 300) <
        1e-14);
  const GramEstimate covariance = estimate_gram(x, {.center = true, .method = Method::empirical});
  CHECK(relative_error(covariance.matrix(), centred(x).transpose() * centred(x) / 300) < 1e-12);
  CHECK(relative_error(covariance.precision() * covariance.matrix(), Matrix::Identity(4, 4)) < 1e-12);
  CHECK(covariance.mahalanobis(x).mean() == doctest::Approx(4));
  const Matrix target = covariance.matrix().trace() / 4 * Matrix::Identity(4, 4);
  CHECK(relative_error(
            estimate_gram(x, {.center = true, .method = Method::empirical, .shrinkage = 0.25}).matrix(),
            0.75 * covariance.matrix() + 0.25 * target) < 1e-14);
}

TEST_CASE("estimates are positive, and follow scale, shift, rotation and row order") {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const RowMatrix x = spread_sample(seed == 0 ? 60 : 900, seed);
    const Matrix square = gaussian(4, 4, seed);
    const Matrix turn = eigenpairs_by_eigen(square + square.transpose()).vectors;
    for (const Method method : kGramMethods) {
      INFO("seed ", seed, ", method ", static_cast<int>(method));
      const auto estimate = [&](const RowMatrix& rows) {
        return estimate_gram(rows, {.center = true, .method = method}).matrix();
      };
      const Matrix base = estimate(x);
      CHECK(base == base.transpose());
      CHECK(eigenpairs_by_eigen(base).values.minCoeff() > 0);
      for (const double factor : {1e-8, 1e8, 1e100}) {
        CHECK(relative_error(estimate(factor * x) / (factor * factor), base) < 1e-7);
      }
      CHECK(relative_error(estimate(x.array() + 100), base) < 1e-7);
      CHECK(relative_error(estimate(x.colwise().reverse()), base) < 1e-7);
      if (method != Method::automatic) {
        CHECK(relative_error(estimate(x * turn), turn.transpose() * base * turn) < 1e-7);
      }
    }
  }
}

TEST_CASE("in a Gram matrix a row of weight 2 counts as two rows") {
  const RowMatrix x = spread_sample(700, 4);
  Vector weights = Vector::Ones(700);
  weights.head(200).setConstant(2);
  weights.tail(50).setZero();
  RowMatrix repeated(850, 4);
  repeated << x.topRows(650), x.topRows(200);
  for (const Method method : kGramMethods) {
    CHECK(relative_error(
              estimate_gram(x, {.center = true, .method = method, .sample_weight = weights}).matrix(),
              estimate_gram(repeated, {.center = true, .method = method}).matrix()) < 1e-6);
  }
  CHECK_ERROR(DataError, estimate_gram(x, {.sample_weight = -weights}), "row 1");
  CHECK_ERROR(DataError, estimate_gram(x, {.sample_weight = 0 * weights}), "zero");
}

TEST_CASE("a rare indicator's lost energy is reported, and distances stay finite") {
  RowMatrix x = gaussian(1000, 3, 5);
  x.col(2).setZero();
  x.col(2).head(5).setOnes();
  const GramEstimate estimate = estimate_gram(x, {.center = true});
  CHECK(estimate.matrix()(2, 2) < 0.1 * 0.005);
  CHECK(std::get<std::vector<double>>(estimate.report().at("zero_energy_columns")) == std::vector{3.0});
  CHECK(estimate.mahalanobis(x).allFinite());
}

TEST_CASE("with contamination, a covariance withstands gross rows and names them") {
  const RowMatrix clean = (gaussian(1000, 4, 6) * vector_of({8, 4, 2, 1}).asDiagonal()).array() + 50;
  for (const double share : {0.05, 0.2}) {
    const auto bad = static_cast<Index>(share * 1000);
    const Matrix expected =
        estimate_gram(clean.bottomRows(1000 - bad), {.center = true, .method = Method::empirical}).matrix();
    for (const RowMatrix& rows :
         {RowMatrix(1e4 * gaussian(bad, 4, 7)), RowMatrix(RowMatrix::Constant(bad, 4, 65))}) {
      RowMatrix x = clean;
      x.topRows(bad) = rows;
      for (const Method method : {Method::automatic, Method::catoni}) {
        const GramEstimate estimate =
            estimate_gram(x, {.center = true, .method = method, .contamination = share});
        CHECK(relative_error(estimate.matrix(), expected) < 0.08);
        CHECK((estimate.location().array() - 50).abs().maxCoeff() < 1);
        CHECK(estimate.weights().head(bad).isZero(0));
        CHECK(estimate.weights().tail(1000 - bad).mean() > 0.98);
      }
    }
  }
}

TEST_CASE("leading eigenpairs survive repeats, low rank and extreme scales") {
  const Matrix square = gaussian(260, 260, 8);
  const Matrix basis = eigenpairs(square + square.transpose()).vectors;
  Vector repeated = Vector::LinSpaced(260, 1, 0.001);
  repeated.head(4) << 3, 3, 3, 2;
  for (const Vector& values :
       std::vector<Vector>{repeated, Vector::Unit(260, 0), Vector::Ones(260), Vector::Zero(260)}) {
    const RowMatrix root = basis * values.cwiseSqrt().asDiagonal();
    const Matrix matrix = kernel_matrix(Linear{}, root, root);
    for (const double factor : {1.0, 1e-16, 1e160}) {
      const Spectrum pairs = eigenpairs(factor * matrix, 4);
      CHECK((pairs.values / factor - values.head(4)).norm() < 1e-11);
      CHECK((matrix * pairs.vectors - pairs.vectors * values.head(4).asDiagonal()).norm() < 1e-10);
      CHECK(relative_error(pairs.vectors.transpose() * pairs.vectors, Matrix::Identity(4, 4)) < 1e-12);
    }
  }
}

TEST_CASE("eigenpairs are right at every order around a panel's edge, and at any scale") {
  for (const Index order : {1, 2, 48, 49, 50, 170}) {
    const Matrix root = gaussian(order, order, 3);
    const Matrix symmetric = root.transpose() * root;
    const Spectrum pairs = eigenpairs(symmetric);
    const Matrix scaled = pairs.vectors * pairs.values.asDiagonal();
    CHECK(relative_error(symmetric * pairs.vectors, scaled) < 1e-13);
    CHECK(relative_error(pairs.vectors.transpose() * pairs.vectors, Matrix::Identity(order, order)) < 1e-13);
    for (const double scale : {1e-290, 1e290}) {
      CHECK(relative_error(eigenpairs(scale * symmetric).values / scale, pairs.values) < 1e-13);
    }
  }
}

TEST_CASE("Giulini's estimate of wide rows is that of their coordinates in their span") {
  const RowMatrix narrow = student(20, 20, 4, 1) * Vector::LinSpaced(20, 1, 4).asDiagonal();
  RowMatrix directions = RowMatrix::Zero(20, 80);
  for (Index j = 0; j < 20; ++j) directions.row(j).segment<4>(4 * j) << 0.5, -0.5, 0.5, 0.5;
  const RowMatrix wide = narrow * directions;
  const GramEstimate estimate = estimate_gram(wide, {.updates = 2});
  const GramEstimate expected = estimate_gram(narrow, {.updates = 2});
  CHECK(relative_error(estimate.matrix(), directions.transpose() * expected.matrix() * directions) < 1e-7);

  const Vector leading = estimate.matrix() * wide.row(0).transpose();
  CHECK(estimate.mahalanobis(leading.transpose())(0) ==
        doctest::Approx(leading.dot(wide.row(0))).epsilon(1e-6));
}
