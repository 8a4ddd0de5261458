#include <algorithm>
#include <cmath>
#include <numbers>

#include "gramian/theory.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;
using namespace gramian::theory;
using doctest::Approx;

TEST_CASE("the test bed has its known effective dimension and decay") {
  const Vector eigenvalues = SyntheticProblem(Signal::rough, 0.005, {.dimension = 10'000}).eigenvalues();
  // The sum of 1 / (1 + lambda pi^2 j^2) is (coth(a) a - 1) / 2 at a = lambda^(-1/2).
  CHECK(effective_dimension(eigenvalues, 0.01) == Approx((10 / std::tanh(10.0) - 1) / 2).epsilon(1e-3));
  const Decay decay = fit_decay(eigenvalues.reverse());
  CHECK(decay.decay == Approx(0.5));
  CHECK(decay.scale == Approx(1 / (std::numbers::pi * std::numbers::pi)));
  const RowMatrix x = uniform(300, 1, 1);
  CHECK(std::abs(fit_decay(eigenpairs(kernel_matrix(Sobolev{}, x, x) / 300).values).decay - 0.5) < 0.03);
  CHECK_ERROR(DataError, fit_decay(Vector::Ones(6)), "do not decay");
  CHECK_ERROR(DataError, effective_dimension(vector_of({1, -1}), 1), "eigenvalue 2 is -1");
}

TEST_CASE("the predicted rates are those of the slides") {
  const Regularity rough = SyntheticProblem(Signal::rough).regularity();
  CHECK(predicted_slope(rough, Norm::prediction) == Approx(-5.0 / 6));
  CHECK(predicted_slope(rough, Norm::prediction, 1) == Approx(-0.8));
  CHECK(predicted_slope(rough, Norm::hilbert, 1) == Approx(-0.5));
  CHECK(max_blocks(10'000, rough) == 100);
  const Regularity smooth = SyntheticProblem(Signal::supersmooth).regularity();
  CHECK(predicted_slope(smooth, Norm::hilbert) == -1);
  CHECK(block_exponent(smooth) == 0);
  CHECK_ERROR(OptionError, a_priori_regularization(100, rough), "radius = inf");

  // The a-priori lambda is where the bias R^2 lambda^(2r + 1) meets the variance sigma^2 lambda^-s / n.
  const Regularity finite{.smoothness = 1, .decay = 0.25, .radius = 3, .noise = 0.2};
  const double balance = a_priori_regularization(500, finite);
  CHECK(9e6 * std::pow(balance, 3) == Approx(4e4 * std::pow(balance, -0.25) / 500));
  CHECK(predicted_error(500, finite, Norm::hilbert) / (9 * balance * balance) == Approx(1));
}

TEST_CASE("filter constants equal their closed forms") {
  const auto check = [](const Filter& filter, double gain, double inverse, double qualification) {
    CAPTURE(qualification);
    const FilterConstants constants = filter_constants(filter);
    CHECK(constants.gain_bound == Approx(gain).epsilon(0.005));
    CHECK(constants.inverse_bound == Approx(inverse).epsilon(0.005));
    CHECK(1 / constants.qualification == Approx(1 / qualification).scale(1e-9).epsilon(0.01));
  };
  check(Tikhonov{}, 1, 1, 1);
  for (const int order : {2, 3, 5, 10}) check(IteratedTikhonov{order}, 1, order, order);
  check(Cutoff{}, 1, 1, kUnlimited);
  check(Landweber{}, 1, 1, kUnlimited);
  for (const double order : {0.5, 1.0, 2.0, 3.5, 6.0}) {
    CHECK(filter_constants(NuMethod{order}).qualification == Approx(order).epsilon(0.03).scale(0));
  }
  CHECK(residual_bound(Tikhonov{}, 0.5) == Approx(0.5));
  CHECK(residual_bound(Tikhonov{}, 1) == Approx(1).epsilon(1e-3));
  CHECK(std::isinf(residual_bound(Tikhonov{}, 1.1)));
  CHECK(residual_bound(Cutoff{}, 7) == Approx(1));
  CHECK(residual_bound(Landweber{}, 3) == Approx(std::pow(3 / std::numbers::e, 3)).epsilon(1e-3));
  CHECK(std::isfinite(residual_bound(NuMethod{2}, 2)));
  CHECK_ERROR(OptionError, filter_constants(ConjugateGradient{}), "depends on y");
}

TEST_CASE("a user's filter gets its constants, finite or not") {
  const FilterConstants damped = filter_constants(CustomFilter{[](const Vector& t, double level) -> Vector {
    return t.array() / (t.array().square() + level * level);
  }});
  CHECK(damped.inverse_bound == Approx(0.5));
  CHECK(damped.qualification == Approx(2).epsilon(0.005));
  const auto inverse = [](const Vector& t, double) -> Vector { return t.cwiseInverse(); };
  CHECK(std::isinf(filter_constants(CustomFilter{inverse}).inverse_bound));
  const auto half = [](const Vector& t, double level) -> Vector { return 0.5 / (t.array() + level); };
  CHECK(filter_constants(CustomFilter{half}).qualification < 0.01);
}

TEST_CASE("the concentration bounds hold on a synthetic problem") {
  CHECK(bernstein_bound(100, 2, 3, 1 - 2 * std::exp(-4.0)) == Approx(8 * 0.32));
  const WhitenedDeviations by_hand =
      caponnetto_de_vito_bounds(100, vector_of({0.25, 0.25}), 0.25, 3, 5, 1 - 12 * std::exp(-4.0));
  CHECK(by_hand.cross_moment == Approx(8 * (0.3 + 0.2)));
  CHECK(by_hand.gram == Approx(8 * (0.1 + 0.04)));

  const SyntheticProblem problem(Regularity{}, {.dimension = 10});
  const SyntheticSample sample = problem.sample(2000);
  const RowMatrix z = problem.features(sample.x);
  const Vector whiten = (problem.eigenvalues().array() + 0.01).rsqrt();
  const Matrix deviation = z.transpose() * z / 2000 - Matrix(problem.eigenvalues().asDiagonal());
  const Vector noise = z.transpose() * (sample.y - problem.target(sample.x)) / 2000;
  const WhitenedDeviations bounds = caponnetto_de_vito_bounds(2000, problem.eigenvalues(), 0.01, 0.1, 1);
  CHECK((whiten.asDiagonal() * deviation).norm() < bounds.gram);
  CHECK(whiten.cwiseProduct(noise).norm() < bounds.cross_moment);
  CHECK(deviation.norm() < bernstein_bound(2000, 0.25, 0.25));
  CHECK_ERROR(OptionError, bernstein_bound(10, 1, 1, 1), "confidence = 1");
}

TEST_CASE("the effective sample size is the largest that meets its condition") {
  for (const double memory : {0.0, 0.5, 0.9, 0.999}) {
    const auto mixing = [&](Index lag) { return 2 * std::pow(memory, lag); };
    Index expected = 0;
    for (Index size = 1; size <= 3000; ++size) {
      const auto l = static_cast<double>(size);
      if (mixing(3000 / size) <= std::max(1 / l, 0.5 / std::sqrt(l))) expected = size;
    }
    CHECK(effective_sample_size(3000, mixing, 1, 0.5) == expected);
  }
  CHECK(effective_sample_size(
            50, [](Index) { return 9.0; }, 1, 1) == 0);
}

TEST_CASE("the test bed is the Sobolev kernel with its two signals") {
  const Vector x = uniform(20, 1, 2);
  const SyntheticProblem rough(Signal::rough, 0.005, {.dimension = 2000});
  CHECK(relative_error(rough.target(x), x.array() * (1 - x.array()) / 2) < 1e-7);
  CHECK(relative_error(rough.features(x) * rough.features(x).transpose(), kernel_matrix(Sobolev{}, x, x)) <
        1e-3);
  CHECK(rough.error(Vector::Zero(2000), Norm::hilbert) == Approx(1.0 / 12));
  CHECK(rough.error(Vector::Zero(2000), Norm::prediction) * 120 == Approx(1));
  const double turn = 2 * std::numbers::pi;
  CHECK(relative_error(SyntheticProblem(Signal::supersmooth).target(x), (turn * x).array().sin() / turn) <
        1e-12);
  const SyntheticProblem source({.smoothness = 1.5, .decay = 0.4, .radius = 3});
  CHECK((source.coefficients().array() / source.eigenvalues().array().pow(1.5)).matrix().norm() == Approx(3));
}

TEST_CASE("every noise law has the stated variance and dependence") {
  for (const NoiseLaw law : {NoiseLaw::gaussian, NoiseLaw::student, NoiseLaw::lognormal}) {
    const SyntheticProblem problem({.noise = 2},
                                   {.dimension = 2, .noise_law = law, .freedom = 7, .correlation = 0.5});
    const SyntheticSample sample = problem.sample(200'000, 3);
    const Vector noise = (sample.y - problem.target(sample.x)) / 2;
    CHECK(std::abs(noise.mean()) < 0.02);
    CHECK(noise.squaredNorm() / 200'000 == Approx(1).epsilon(0.04));
    const Vector centred = sample.x.array() - 0.5;
    CHECK(12 * centred.squaredNorm() / 200'000 == Approx(1).epsilon(0.01));
    CHECK(12 * centred.head(199'999).dot(centred.tail(199'999)) / 200'000 ==
          Approx(6 / std::numbers::pi * std::asin(0.25)).epsilon(0.01));
  }
}

TEST_CASE("the error path is that of the library's own fits, and splits into its parts") {
  const SyntheticProblem problem({.smoothness = 0.5, .noise = 0.05}, {.dimension = 30});
  const SyntheticSample sample = problem.sample(400, 4);
  for (const Filter& filter : std::vector<Filter>{Tikhonov{}, Cutoff{}, Landweber{}}) {
    const auto fit_error = [&](const Vector& y, Norm norm) {
      const Regressor fit = fit_regression(problem.features(sample.x), y,
                                           {.kernel = Linear{},
                                            .fit_intercept = false,
                                            .method = Method::empirical,
                                            .filter = filter,
                                            .regularization = 1e-3});
      return problem.error(fit.coef(), norm);
    };
    for (const Norm norm : {Norm::hilbert, Norm::prediction}) {
      const ErrorPath path = problem.error_path(sample, filter, vector_of({1e-3}), norm);
      const Vector clean = problem.target(sample.x);
      CHECK(path.total(0) / fit_error(sample.y, norm) == Approx(1));
      CHECK(path.approximation(0) / fit_error(clean, norm) == Approx(1));
      // Flipping the noise flips the cross term alone.
      const double flipped = fit_error(2 * clean - sample.y, norm);
      CHECK((path.total(0) + flipped) / (path.approximation(0) + path.noise(0)) == Approx(2));
    }
  }
}

TEST_CASE("the measured rate is the predicted one, on any number of threads") {
  const SyntheticProblem problem(Signal::rough, 0.005, {.dimension = 50});
  RateOptions options{.sizes = {500, 2000, 8000}, .repeats = 15, .resources = {.n_jobs = 1}};
  const MeasuredRate rate = measure_rate(problem, Landweber{}, Norm::prediction, options);
  CHECK(std::abs(rate.slope + 5.0 / 6) < 0.1);
  options.resources.n_jobs = 2;
  CHECK(measure_rate(problem, Landweber{}, Norm::prediction, options).error == rate.error);
  CHECK_ERROR(OptionError,
              measure_rate(SyntheticProblem(Signal::rough, 0, {.dimension = 5}), Tikhonov{}, Norm::hilbert),
              "raise dimension");
  CHECK_ERROR(OptionError, measure_rate(problem, Tikhonov{}, Norm::hilbert, {.sizes = {10, 10}}), "sizes");
}
