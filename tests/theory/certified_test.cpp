#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "gramian/theory.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;
using namespace gramian::theory;

namespace {

RowMatrix scaled(const RowMatrix& x, std::initializer_list<double> deviations) {
  return x * vector_of(deviations).asDiagonal();
}

Vector forms(const Matrix& matrix, const RowMatrix& directions) {
  return (directions * matrix).cwiseProduct(directions).rowwise().sum();
}

bool covers(const Intervals& intervals, const Vector& truth, double slack = 0) {
  return (intervals.lower - truth).maxCoeff() <= slack && (truth - intervals.upper).maxCoeff() <= slack;
}

Matrix diagonal_of(std::initializer_list<double> values) { return vector_of(values).asDiagonal(); }

std::vector<Matrix> outer_products(const RowMatrix& x) {
  std::vector<Matrix> matrices;
  for (Index i = 0; i < x.rows(); ++i) matrices.emplace_back(x.row(i).transpose() * x.row(i));
  return matrices;
}

}  // namespace

TEST_CASE("the grid, the intervals and B* equal the reference values") {
  const auto file = shared_file("reference/values.json");
  if (!file) return;
  const nlohmann::json values = nlohmann::json::parse(std::ifstream(*file))["certified"];
  const auto expected = [&](const char* name) {
    const std::vector<double> list = values[name];
    return Vector(Eigen::Map<const Vector>(list.data(), std::ssize(list)));
  };
  RowMatrix x(200'000, 2);
  for (Index row = 0; row < x.rows(); ++row) {
    const auto i = static_cast<double>(row + 1);
    x(row, 0) = std::sqrt(8.0) * std::cos(i);
    x(row, 1) = std::sqrt(2.0) * std::sin(std::sqrt(2.0) * i);
  }
  const CertifiedEnergy energy = certify_gram(x, {.kurtosis = 3, .s4 = 2.5, .trace = 5, .epsilon = 0.05});
  const Intervals axes = energy.intervals(RowMatrix::Identity(2, 2));
  CHECK(relative_error(energy.certificate().sharpness(), expected("lambda")) < 1e-12);
  CHECK(relative_error(energy.certificate().perturbation(), expected("beta")) < 1e-12);
  CHECK(relative_error(vector_of({axes.lower(0), axes.upper(0)}), expected("interval e1")) < 1e-7);
  CHECK(relative_error(vector_of({axes.lower(1), axes.upper(1)}), expected("interval e2")) < 1e-7);
  CHECK(std::abs(energy.certificate().relative_bound(4) / values["B*(t=4), trace=5"].get<double>() - 1) <
        1e-12);
  CHECK(energy.report().text("moments") == "given");
}

TEST_CASE("finite intervals hold in all directions at once, and the estimate is within B*") {
  // Student's law with 6 degrees of freedom has variance 1.5 and kurtosis 6.
  const Matrix truth = diagonal_of({6, 1.5});
  const RowMatrix directions = gaussian(12, 2, 1).rowwise().normalized();
  const Vector energies = forms(truth, directions);
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const CertifiedEnergy energy =
        certify_gram(scaled(student(60'000, 2, 6, seed), {2, 1}), {.kurtosis = 6, .trace = 7.5});
    const Intervals intervals = energy.intervals(directions);
    CHECK(covers(intervals, energies));
    CHECK(intervals.lower.minCoeff() > 0);
    CHECK(intervals.upper.cwiseQuotient(energies).maxCoeff() < 1.6);
    Index top = 0;
    const double bound = energy.certificate().relative_bound(energies.maxCoeff(&top));
    CHECK(bound < 0.25);
    CHECK(std::abs(energies(top) / intervals.estimate(top) - 1) < bound);
  }
}

TEST_CASE("intervals scale with the data and with the direction") {
  const RowMatrix x = gaussian(5000, 2, 2);
  const RowMatrix direction = vector_of({0.6, 0.8}).transpose();
  const Intervals plain = certify_gram(x).intervals(direction);
  for (const double factor : {1e-100, 1e100}) {
    const Intervals other = certify_gram(factor * x).intervals(3 * direction);
    CHECK(relative_error(other.lower, 9 * factor * factor * plain.lower) < 1e-7);
    CHECK(relative_error(other.upper, 9 * factor * factor * plain.upper) < 1e-7);
  }
  CHECK(certify_gram(x).intervals(RowMatrix::Zero(1, 2)).upper(0) == 0);
}

TEST_CASE("the row counts are where the bounds turn finite") {
  const MomentBounds moments{.kurtosis = 5, .s4 = 2};
  const Certificate few(50, moments);
  const auto at = [&](double n) {
    return Certificate(static_cast<Index>(n), moments).interval(Vector::Ones(static_cast<Index>(n)));
  };
  CHECK(std::isinf(at(few.rows_for_upper_bound() - 1).upper));
  CHECK(std::isfinite(at(few.rows_for_upper_bound()).upper));
  CHECK(at(few.rows_for_lower_bound(1) - 1).lower == 0);
  CHECK(at(few.rows_for_lower_bound(1)).lower > 0);
  const auto rows = static_cast<Index>(few.rows_for_relative_bound(1));
  CHECK(std::isinf(Certificate(rows - 1, moments, 0.1, 0).relative_bound(1)));
  CHECK(std::isfinite(Certificate(rows, moments, 0.1, 0).relative_bound(1)));
  CHECK(std::isinf(few.rows_for_lower_bound(0)));
}

TEST_CASE("the threshold solves 8 zeta = sqrt(n), where B* is 1/4, at any kurtosis") {
  for (const double kurtosis : {2.0, 3.0, 500.0}) {
    const Certificate certificate(100'000'000, {.kurtosis = kurtosis, .s4 = 3});
    CHECK(certificate.relative_bound(0) == doctest::Approx(0.25));
    CHECK(std::isfinite(certificate.operator_bound(0, 0.01)));
  }
  CHECK(std::isinf(Certificate(100, {}).operator_bound(1, 0.01)));
}

TEST_CASE("the empirical estimator's bounds follow propositions 5.1 and 5.2") {
  const Certificate certificate(200'000, {.kurtosis = 3, .s4 = 2.5, .trace = 5}, 0.05);
  const double c = 44.28777720541279;
  const double sharpness2 =
      1e-5 / 2 * ((2 + 3 * c) * 6.25 / (4 * (2 + c) * std::sqrt(3) * 4) + std::log(9 / 0.05));
  const double robust = certificate.relative_bound(4);
  const double u = sharpness2 * std::exp(0.25) * 1e4 / (3 * 16);
  const double z = sharpness2 * std::exp(0.25) * 729 / (3 * 64);
  CHECK(certificate.empirical_bound_by_radius(4, 10) ==
        doctest::Approx(robust + u / ((1 - u) * (1 - robust))).epsilon(1e-7));
  CHECK(certificate.empirical_bound_by_moment(4, 3) ==
        doctest::Approx(robust + z / (1 - robust)).epsilon(1e-7));
  CHECK(std::isinf(certificate.empirical_bound_by_radius(4, 100)));
  CHECK(certificate.operator_bound(4, 0.01, 0.2) ==
        doctest::Approx(8 * robust + 0.35 + certificate.threshold() + 0.6));
}

TEST_CASE("the projection loss bounds what a projection changes") {
  CHECK(projection_loss(vector_of({4, 1, 0.2}), vector_of({0.1, 0.5, 1})) == doctest::Approx(0.9));
  const Matrix gram = diagonal_of({4, 1, 0.1});
  const Vector normal = vector_of({0.05, 0.2, 1}).normalized();
  const Matrix projector = Matrix::Identity(3, 3) - normal * normal.transpose();
  const double loss =
      projection_loss(vector_of({4, 1, 0.1, 0}), vector_of({normal(0), normal(1), normal(2), 0}));
  const RowMatrix directions = gaussian(200, 3, 3).rowwise().normalized();
  CHECK(forms(gram - projector * gram * projector, directions).cwiseAbs().maxCoeff() <= 2 * loss);
  CHECK_ERROR(DataError, projection_loss(vector_of({1, 2}), vector_of({0, 0})), "eigenvalue 2 is 2");
}

TEST_CASE("the estimated kurtosis finds a heavy direction that is no axis") {
  RowMatrix x = uniform(40'000, 3, 4).array() - 0.5;
  x.col(0) = gaussian(40'000, 1, 5);
  const double heavy = x.col(0).array().pow(4).mean() / std::pow(x.col(0).array().square().mean(), 2);
  const RowMatrix mixed = x * gaussian(3, 4, 6);
  const MomentBounds moments = estimate_moments(mixed);
  CHECK(moments.kurtosis == doctest::Approx(heavy).epsilon(0.01));
  CHECK(std::pow(moments.s4, 4) == doctest::Approx(mixed.rowwise().squaredNorm().array().square().mean()));
  CHECK(certify_gram(x, {.kurtosis = 4}).report().text("moments") == "estimated");
}

TEST_CASE("matrices of rank one give the results of their vectors") {
  const RowMatrix x = scaled(student(3000, 3, 9, 7), {3, 2, 1});
  const RowMatrix directions = gaussian(3, 3, 8);
  const Intervals of_vectors = certify_gram(x).intervals(directions);
  const Intervals of_matrices = certify_mean(outer_products(x)).intervals(directions);
  CHECK(relative_error(of_matrices.estimate, of_vectors.estimate) < 1e-6);
  CHECK(relative_error(of_matrices.upper, of_vectors.upper) < 1e-6);
  CHECK(relative_error(robust_mean(outer_products(x)), estimate_gram(x).matrix()) < 1e-5);
}

TEST_CASE("indefinite matrices are estimated by their two parts") {
  const Index n = 8000;
  const RowMatrix a = uniform(n, 3, 9);
  const Matrix turn = eigenpairs(gaussian(3, 3, 10).transpose() * gaussian(3, 3, 10)).vectors;
  std::vector<Matrix> matrices;
  for (Index i = 0; i < n; ++i) {
    matrices.emplace_back(turn * diagonal_of({4 * a(i, 0), 2 * a(i, 1), -2 * a(i, 2)}) * turn.transpose());
  }
  const Matrix truth = turn * diagonal_of({2, 1, -1}) * turn.transpose();
  CHECK_ERROR(DataError, certify_mean(matrices), "matrix 1 has the eigenvalue -");
  const CertifiedEnergy energy = certify_mean(matrices, {.kurtosis = 1.8, .trace = 3}, false);
  const Intervals intervals = energy.intervals(turn.transpose());
  CHECK(covers(intervals, vector_of({2, 1, -1})));
  CHECK(intervals.lower(0) > 1);
  CHECK(intervals.upper(2) < 0);
  CHECK(energy.certificate().epsilon() == 0.05);

  matrices.resize(2000);
  matrices[5] *= 3000;
  CHECK(relative_error(robust_mean(matrices), truth) < 0.3);
  matrices[7](0, 1) += 1;
  CHECK_ERROR(DataError, robust_mean(matrices), "matrix 8 is not symmetric");
}

TEST_CASE("blocks give the covariance whatever the mean and the order of the rows") {
  RowMatrix x = scaled(gaussian(40'000, 2, 11), {2, 1}).array() + 1e6;
  std::sort(x.col(0).begin(), x.col(0).end());
  const RowMatrix directions = gaussian(4, 2, 12);
  for (const Index block_size : {2, 5}) {
    const Intervals intervals =
        certify_covariance(x, {.kurtosis = 3, .trace = 5}, block_size).intervals(directions);
    CHECK(covers(intervals, forms(diagonal_of({4, 1}), directions)));
    CHECK(intervals.lower.minCoeff() > 0);
    CHECK(relative_error(intervals.estimate, forms(diagonal_of({4, 1}), directions)) < 0.04);
    CHECK(relative_error(block_covariance(x, {.updates = 1}, block_size), diagonal_of({4, 1})) < 0.04);
  }
  CHECK(certify_covariance(x).report().number("kurtosis") == doctest::Approx(3).epsilon(0.05));
}

TEST_CASE("the bound for blocks is that of proposition 6.2, and lemma 6.2 tightens it") {
  const RowMatrix x = gaussian(300'000, 1, 13);
  const double q = 3;
  const double tau = 4 - 1 + 2 / (q - 1);
  const auto bound = [&](const Certificate& certificate, double second_kurtosis) {
    const double log_term = std::log(static_cast<double>(certificate.sharpness().size()) / 0.1);
    const double zeta =
        std::sqrt(2.032 * tau * (0.73 * 3 + log_term)) + std::sqrt(98.5 * second_kurtosis * 3);
    return zeta / (std::sqrt(300'000.0) - 4 * zeta);
  };
  const Certificate plain = certify_covariance(x, {.kurtosis = 4, .trace = 3}, 3).certificate();
  CHECK(plain.relative_bound(1) == doctest::Approx(bound(plain, q + tau)));
  const Certificate tight =
      certify_covariance(x, {.kurtosis = 4, .trace = 3, .largest_eigenvalue = 1}, 3).certificate();
  CHECK(tight.relative_bound(1) == doctest::Approx(bound(tight, 4 + 1 + 2 / (q * (q - 1)))));
}

TEST_CASE("the least-norm matrix solves small problems by hand, and proves infeasibility") {
  RowMatrix directions(3, 2);
  directions << 1, 0, 0, 2, 1, 1;
  const Vector none = Vector::Constant(3, HUGE_VAL);
  CHECK(relative_error(least_norm_matrix(directions, vector_of({2, 4, 0}), none), diagonal_of({2, 1})) <
        1e-9);
  CHECK(relative_error(least_norm_matrix(directions, vector_of({0, 0, 4}), none), Matrix::Ones(2, 2)) < 1e-9);
  CHECK(relative_error(least_norm_matrix(directions, -none, vector_of({-1, 5, 5})), diagonal_of({-1, 0})) <
        1e-9);

  // The parallelogram law: N(a + b) + N(a - b) = 2 N(a) + 2 N(b).
  RowMatrix four(4, 2);
  four << 1, 0, 0, 1, 1, 1, 1, -1;
  CHECK_ERROR(DataError, least_norm_matrix(four, vector_of({0, 0, 2, 2.0001}), vector_of({1, 1, 9, 9})),
              "infeasible");
  CHECK(relative_error(least_norm_matrix(four, vector_of({0, 0, 2, 2}), vector_of({1, 1, 9, 9})),
                       diagonal_of({1, 1})) < 1e-9);
}

TEST_CASE("the least-norm matrix is the limit of dual coordinate ascent") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const RowMatrix directions = gaussian(25, 4, seed).rowwise().normalized();
    const Vector centres = forms(diagonal_of({5, 2, 1, -1}), directions);
    const Vector lower = centres - uniform(25, 1, seed);
    const Vector upper = centres + uniform(25, 1, seed + 9);
    const Matrix overlaps = (directions * directions.transpose()).cwiseAbs2();
    Vector dual = Vector::Zero(25);
    for (Index step = 0; step < 60'000; ++step) {
      const Index i = step % 25;
      const double others = overlaps.col(i).dot(dual) - dual(i);
      dual(i) = std::clamp(others, lower(i), upper(i)) - others;
    }
    CHECK(relative_error(least_norm_matrix(directions, lower, upper),
                         directions.transpose() * dual.asDiagonal() * directions) < 1e-6);
  }
}

TEST_CASE("the operator on a net of the sample's span is within its bound") {
  const Matrix embedding = eigenpairs(gaussian(3, 3, 14).transpose() * gaussian(3, 3, 14), 2).vectors;
  const Matrix truth = embedding * diagonal_of({4, 1}) * embedding.transpose();
  const CertifiedEnergy energy = certify_gram(scaled(gaussian(50'000, 2, 15), {2, 1}) * embedding.transpose(),
                                              {.kurtosis = 3, .trace = 5});
  const CertifiedOperator result = least_norm_operator(energy, {.net_radius = 0.04});
  CHECK(result.directions.rows() == 50);
  CHECK(covers(energy.intervals(result.directions), forms(result.matrix, result.directions), 1e-7));
  CHECK(result.matrix.norm() <= truth.norm());
  CHECK(relative_error(result.positive_part, truth) < 0.15);

  const RowMatrix probes = gaussian(200, 2, 16).rowwise().normalized() * embedding.transpose();
  const Vector nearest = (probes * result.directions.transpose()).cwiseAbs().rowwise().maxCoeff();
  CHECK(std::sqrt(2 - 2 * nearest.minCoeff()) <= result.net_radius.value_or(0));
  const double bound = energy.certificate().operator_bound(0, 0.04);
  CHECK(std::isfinite(bound));
  CHECK(forms(result.positive_part - truth, probes).cwiseAbs().maxCoeff() < bound);
}

TEST_CASE("without a net the operator meets given or violated directions, and says so") {
  const CertifiedEnergy energy = certify_gram(scaled(gaussian(10'000, 6, 17), {3, 2.5, 2, 1, 1, 0.5}));
  CHECK_ERROR(OptionError, least_norm_operator(energy, {.net_radius = 0.1}), "at rank 6");
  const CertifiedOperator searched = least_norm_operator(energy);
  CHECK(!searched.net_radius);
  CHECK(searched.report.text("constraints") == "violated");
  CHECK(searched.report.warnings().empty());
  CHECK(eigenpairs(searched.positive_part).values(5) > -1e-12);
  const RowMatrix fresh = gaussian(100, 6, 18).rowwise().normalized();
  CHECK(covers(energy.intervals(fresh), forms(searched.matrix, fresh), 0.1));

  const RowMatrix axes = RowMatrix::Identity(2, 6);
  const Matrix given = least_norm_operator(energy, {.directions = axes}).matrix;
  CHECK(relative_error(given.diagonal().head(2), energy.intervals(axes).lower) < 1e-9);
  CHECK(least_norm_operator(energy, {.max_directions = 10}).report.warnings().size() == 1);
}

TEST_CASE("moment bounds that are far too small make the operator infeasible") {
  // The far rows inflate the estimate in every direction but one, which no quadratic form can follow.
  RowMatrix x = gaussian(100'000, 2, 19);
  x.col(0).head(2000) *= 1e4;
  RowMatrix directions(4, 2);
  directions << 1, 0, 0, 1, 1, 1, 1, -1;
  const CertifiedEnergy energy = certify_gram(x, {.kurtosis = 1.1, .s4 = 1});
  CHECK_ERROR(DataError, least_norm_operator(energy, {.directions = directions}), "infeasible");
}

TEST_CASE("bounds cover the leading energies, largest first") {
  const RowMatrix x = scaled(gaussian(30'000, 3, 20), {1, 3, 2});
  const EnergyBounds bounds = energy_bounds(x, {.kurtosis = 3, .s4 = 4.5});
  CHECK(covers({bounds.estimate, bounds.lower, bounds.upper},
               forms(diagonal_of({1, 9, 4}), bounds.directions)));
  CHECK(relative_error(bounds.estimate, vector_of({9, 4, 1})) < 0.03);
  CHECK(bounds.directions(0, 1) > 0.99);
  CHECK(bounds.report.text("moments") == "given");
  CHECK(bounds.report.warnings().empty());

  const EnergyBounds centred = energy_bounds(x.array() + 1e7, {.n_components = 2, .center = true});
  CHECK(covers({centred.estimate, centred.lower, centred.upper}, vector_of({9, 4})));
  CHECK(centred.lower(1) > 0);
  CHECK(centred.report.text("moments") == "estimated");
  CHECK(energy_bounds(x, {.s4 = 1}).report.warnings().at(0).message.starts_with("s4 = 1 is below"));
}

TEST_CASE("bounds in a kernel's span cover its eigenvalues") {
  const EnergyBounds bounds =
      energy_bounds(uniform(20'000, 1, 21),
                    {.features = {.kernel = Sobolev{}, .projection = {.rank = 60}}, .n_components = 2});
  CHECK(covers({bounds.estimate, bounds.lower, bounds.upper}, vector_of({0.101321, 0.025330})));
  CHECK(bounds.lower(1) > 0.01);
}

TEST_CASE("too few rows and degenerate columns are reported in finite numbers") {
  RowMatrix x = gaussian(60, 3, 22);
  x.col(2) = x.col(0);
  const EnergyBounds bounds = energy_bounds(x);
  CHECK(std::isinf(bounds.upper(0)));
  CHECK(bounds.report.warnings().at(0).message.starts_with("too few rows"));
  CHECK(Report::from_json(bounds.report.to_json()).number("rows_needed") > 60);
  CHECK(bounds.report.number("kurtosis") < 8);
}

TEST_CASE("bad samples and options for certified estimates are refused by name") {
  RowMatrix x = gaussian(20, 2, 23);
  CHECK_ERROR(OptionError, energy_bounds(x, {.kurtosis = 1}), "kurtosis = 1");
  CHECK_ERROR(OptionError, energy_bounds(x, {.epsilon = 0.5}), "epsilon = 0.5");
  CHECK_ERROR(OptionError, energy_bounds(x, {.n_components = 3}), "at most the rank, 2");
  CHECK_ERROR(OptionError, energy_bounds(x, {.features = {.contamination = 0.1}}), "contamination");
  CHECK_ERROR(OptionError, certify_gram(x, {.s4 = 1, .threshold = 2}), "threshold = 2");
  CHECK_ERROR(OptionError, certify_gram(x, {.largest_eigenvalue = 1}), "covariance only");
  CHECK_ERROR(OptionError, certify_covariance(x, {}, 1), "block_size = 1");
  CHECK_ERROR(DataError, certify_covariance(RowMatrix::Constant(9, 2, 0.1)), "no energy");
  CHECK_ERROR(DataError, energy_bounds(RowMatrix::Zero(9, 2)), "no energy");
  CHECK_ERROR(DataError, certify_gram(x).intervals(RowMatrix::Ones(1, 3)), "3 columns");
  x(4, 1) = NAN;
  CHECK_ERROR(DataError, certify_gram(x), "row 5, column 2");
}
