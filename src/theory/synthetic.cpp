#include "gramian/theory/synthetic.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/random.hpp"
#include "linalg/linalg.hpp"
#include "theory/power_law.hpp"

namespace gramian::theory {
namespace {

using detail::check_option;
using std::numbers::pi;

constexpr Index kWaveBlock = 256;
constexpr Index kMostDimension = 10'000;
constexpr double kCandidatesPerDecade = 12;

enum class Wave { sine, cosine };

// Calls visit(rows, j, wave(pi j x)) for j = 1 ... count on each block of x, by Chebyshev's recursion.
template <class Visit>
void for_waves(const Values& x, Wave wave, Index count, const Visit& visit) {
  for (Index begin = 0; begin < x.size(); begin += kWaveBlock) {
    const detail::Range rows{begin, std::min(kWaveBlock, x.size() - begin)};
    const Vector angle = pi * x.segment(begin, rows.size);
    const Vector turn = 2 * angle.array().cos();
    Vector previous = Vector::Constant(rows.size, wave == Wave::sine ? 0 : 1);
    Vector current = wave == Wave::sine ? Vector(angle.array().sin()) : Vector(turn / 2);
    for (Index j = 1; j <= count; ++j) {
      visit(rows, j, current);
      previous = turn.cwiseProduct(current) - previous;
      current.swap(previous);
    }
  }
}

void check_inputs(const Values& x) {
  for (Index i = 0; i < x.size(); ++i) {
    if (x(i) >= 0 && x(i) <= 1) continue;
    throw DataError(fmt::format("x is {} at row {}; it must be between 0 and 1", x(i), i + 1));
  }
}

Vector problem_eigenvalues(const Regularity& regularity, const ProblemOptions& options) {
  check_option(regularity.decay > 0 && regularity.decay <= 1, "decay", regularity.decay,
               "must be above 0 and at most 1");
  detail::check_not_negative("noise", regularity.noise);
  check_option(options.dimension >= 2 && options.dimension <= kMostDimension, "dimension", options.dimension,
               "must be between 2 and 10000");
  check_option(options.freedom > 2 && std::isfinite(options.freedom), "freedom", options.freedom,
               "must be a number above 2, for the noise to have a variance");
  check_option(options.correlation >= 0 && options.correlation < 1, "correlation", options.correlation,
               "must be at least 0 and below 1");
  Vector eigenvalues(options.dimension);
  for (Index j = 0; j < eigenvalues.size(); ++j) {
    eigenvalues(j) = std::pow(pi * static_cast<double>(j + 1), -1 / regularity.decay);
  }
  check_option(eigenvalues(0) > 1e-100, "decay", regularity.decay,
               "is so small that the eigenvalues underflow");
  return eigenvalues;
}

// Noise of mean 0 and variance 1, from a standard Gaussian.
double unit_noise(double gaussian, const ProblemOptions& options, detail::Random& random) {
  using std::numbers::e;
  if (options.noise_law == NoiseLaw::gaussian) return gaussian;
  if (options.noise_law == NoiseLaw::lognormal)
    return (std::exp(gaussian) - std::sqrt(e)) / std::sqrt(e * (e - 1));
  // Marsaglia and Tsang's rejection method gives half a chi-squared variable.
  const double shape = options.freedom / 2 - 1.0 / 3;
  while (true) {
    const double z = random.normal();
    const double cube = std::pow(1 + z / std::sqrt(9 * shape), 3);
    if (cube > 0 && std::log(random.uniform()) < z * z / 2 + shape * (1 - cube + std::log(cube))) {
      return gaussian * std::sqrt((options.freedom - 2) / (2 * shape * cube));
    }
  }
}

struct SampleMoments {
  Matrix gram;   // Sigma-hat
  Vector noise;  // mean(noise_i phi_i)
};

// 2 sin(a) sin(b) = cos(a - b) - cos(a + b), so the means of 2 dimension cosines give all of Sigma-hat.
SampleMoments sample_moments(const Problem& problem, const Sample& sample) {
  const Index size = problem.eigenvalues().size();
  const auto n = static_cast<double>(sample.x.size());
  const Vector noise = sample.y - problem.target(sample.x);
  Vector cosines = Vector::Unit(2 * size + 1, 0);
  Vector sines = Vector::Zero(size);
  for_waves(sample.x, Wave::cosine, 2 * size,
            [&](detail::Range, Index j, const Vector& cosine) { cosines(j) += cosine.sum() / n; });
  for_waves(sample.x, Wave::sine, size, [&](detail::Range rows, Index j, const Vector& sine) {
    sines(j - 1) += sine.dot(noise.segment(rows.begin, rows.size)) / n;
  });
  const Vector root = problem.eigenvalues().cwiseSqrt();
  Matrix gram(size, size);
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < size; ++i)
      gram(i, j) = root(i) * root(j) * (cosines(std::abs(i - j)) - cosines(i + j + 2));
  }
  return {gram, std::numbers::sqrt2 * root.cwiseProduct(sines)};
}

// From above the largest eigenvalue down to the smallest, or to rounding.
Vector candidate_regularizations(const Vector& eigenvalues) {
  const double top = 2 * eigenvalues(0);
  const double decades = std::min(std::log10(top / eigenvalues.minCoeff()), 12.0);
  Vector candidates(std::llround(decades * kCandidatesPerDecade) + 1);
  for (Index i = 0; i < candidates.size(); ++i) {
    candidates(i) = top * std::pow(10, -static_cast<double>(i) / kCandidatesPerDecade);
  }
  return candidates;
}

// A user's filter runs on the calling thread, so the decomposition and the errors are separate steps.
struct Decomposition {
  Spectrum spectrum;
  Vector signal;  // beta, and the noise term, in the eigenbasis of Sigma-hat
  Vector noise;
};

Decomposition decompose(const Problem& problem, const Sample& sample) {
  const SampleMoments moments = sample_moments(problem, sample);
  Spectrum spectrum = linalg::symmetric_eigen(moments.gram);
  spectrum.values = spectrum.values.cwiseMax(0);
  return {spectrum, linalg::transpose_times(spectrum.vectors, problem.coefficients()),
          linalg::transpose_times(spectrum.vectors, moments.noise)};
}

Vector norm_weights(const Problem& problem, Norm norm) {
  return norm == Norm::prediction ? problem.eigenvalues()
                                  : Vector(Vector::Ones(problem.eigenvalues().size()));
}

ErrorPath errors_of(const Decomposition& fit, const Filter& filter, const Values& regularization,
                    const Vector& weights) {
  const Index count = regularization.size();
  Matrix parts(weights.size(), 2 * count);
  for (Index i = 0; i < count; ++i) {
    const Vector values = filter_values(filter, fit.spectrum.values, regularization(i));
    parts.col(i) = (values.array() * fit.spectrum.values.array() - 1) * fit.signal.array();
    parts.col(count + i) = values.cwiseProduct(fit.noise);
  }
  parts = linalg::times(fit.spectrum.vectors, parts);
  ErrorPath path{Vector(count), Vector(count), Vector(count)};
  for (Index i = 0; i < count; ++i) {
    path.total(i) = weights.dot((parts.col(i) + parts.col(count + i)).cwiseAbs2());
    path.approximation(i) = weights.dot(parts.col(i).cwiseAbs2());
    path.noise(i) = weights.dot(parts.col(count + i).cwiseAbs2());
  }
  detail::check_result(path.total, "the error");
  return path;
}

}  // namespace

Problem::Problem(const Regularity& regularity, const ProblemOptions& options)
    : regularity_(regularity), options_(options), eigenvalues_(problem_eigenvalues(regularity, options)) {
  detail::check_positive("smoothness", regularity.smoothness);
  detail::check_positive("radius", regularity.radius);
  const Vector source = Vector::LinSpaced(options.dimension, 1, static_cast<double>(options.dimension))
                            .cwiseInverse()
                            .cwiseSqrt();
  coefficients_ =
      regularity.radius / source.norm() * eigenvalues_.array().pow(regularity.smoothness) * source.array();
}

Problem::Problem(Signal signal, double noise, const ProblemOptions& options)
    : regularity_{signal == Signal::rough ? 0.75 : kUnlimited, 0.5, kUnlimited, noise},
      options_(options),
      eigenvalues_(problem_eigenvalues(regularity_, options)),
      coefficients_(Vector::Zero(options.dimension)) {
  // x (1 - x) / 2 is the sum of 4 sin(pi j x) / (pi j)^3 over odd j.
  if (signal == Signal::supersmooth) {
    coefficients_(1) = std::sqrt(0.5);
  } else {
    for (Index j = 0; j < options.dimension; j += 2) coefficients_(j) = std::sqrt(8.0) * eigenvalues_(j);
  }
}

RowMatrix Problem::features(const Values& x) const {
  check_inputs(x);
  RowMatrix features(x.size(), eigenvalues_.size());
  for_waves(x, Wave::sine, features.cols(), [&](detail::Range rows, Index j, const Vector& sine) {
    features.col(j - 1).segment(rows.begin, rows.size) = std::sqrt(2 * eigenvalues_(j - 1)) * sine;
  });
  return features;
}

Vector Problem::target(const Values& x) const {
  check_inputs(x);
  const Vector heights = (2 * eigenvalues_).cwiseSqrt().cwiseProduct(coefficients_);
  Index last = heights.size();
  while (last > 0 && heights(last - 1) == 0) --last;
  Vector values = Vector::Zero(x.size());
  for_waves(x, Wave::sine, last, [&](detail::Range rows, Index j, const Vector& sine) {
    values.segment(rows.begin, rows.size) += heights(j - 1) * sine;
  });
  return values;
}

Sample Problem::sample(Index n_rows, std::uint64_t random_state) const {
  check_option(n_rows >= 1, "n_rows", n_rows, "must be at least 1");
  detail::Random random(random_state);
  const double memory = options_.correlation;
  const double fresh = std::sqrt(1 - memory * memory);
  Sample drawn{Vector(n_rows), Vector(n_rows)};
  double position = random.normal();
  double shock = random.normal();
  for (Index i = 0; i < n_rows; ++i) {
    position = memory * position + fresh * random.normal();
    shock = memory * shock + fresh * random.normal();
    drawn.x(i) = std::erfc(-position / std::numbers::sqrt2) / 2;
    drawn.y(i) = regularity_.noise * unit_noise(shock, options_, random);
  }
  drawn.y += target(drawn.x);
  return drawn;
}

double Problem::error(const Values& coefficients, Norm norm) const {
  if (coefficients.size() != coefficients_.size()) {
    throw DataError(fmt::format("there are {} coefficients, but the dimension is {}", coefficients.size(),
                                coefficients_.size()));
  }
  detail::check_finite_columns(coefficients, "coefficients");
  return norm_weights(*this, norm).dot((coefficients - coefficients_).cwiseAbs2());
}

ErrorPath Problem::error_path(const Sample& sample, const Filter& filter, const Values& regularization,
                              Norm norm) const {
  if (sample.x.size() == 0 || sample.x.size() != sample.y.size()) {
    throw DataError(fmt::format("the sample has {} inputs and {} targets; each input needs one",
                                sample.x.size(), sample.y.size()));
  }
  check_option(regularization.size() > 0, "regularization", "[]", "it needs at least one value");
  detail::check_finite_columns(sample.y, "y");
  const detail::Context context({});
  return errors_of(decompose(*this, sample), filter, regularization, norm_weights(*this, norm));
}

MeasuredRate measure_rate(const Problem& problem, const Filter& filter, Norm norm,
                          const RateOptions& options) {
  const std::set<Index> distinct(options.sizes.begin(), options.sizes.end());
  check_option(distinct.size() >= 2 && *distinct.begin() >= 1, "sizes",
               fmt::format("{} distinct", distinct.size()), "a slope needs two or more, all positive");
  check_option(options.repeats >= 1, "repeats", options.repeats, "must be at least 1");
  const detail::Context context(options.resources);
  const Vector candidates = candidate_regularizations(problem.eigenvalues());
  const Vector weights = norm_weights(problem, norm);
  const Index count = std::ssize(options.sizes);
  const Index batch = detail::Context::threads();

  MeasuredRate rate{Vector(count), Vector(count), Vector(count), 0};
  detail::Context::begin_stage("rate");
  for (Index i = 0; i < count; ++i) {
    Vector errors = Vector::Zero(candidates.size());
    for (Index first = 0; first < options.repeats; first += batch) {
      std::vector<Decomposition> fits(std::min(batch, options.repeats - first));
      detail::parallel_for(std::ssize(fits), [&](Index j) {
        const std::uint64_t seed = detail::keyed_bits(detail::keyed_bits(options.random_state, i), first + j);
        fits[j] = decompose(problem, problem.sample(options.sizes[i], seed));
      });
      for (const Decomposition& fit : fits) errors += errors_of(fit, filter, candidates, weights).total;
    }
    Index best = 0;
    rate.error(i) = errors.minCoeff(&best) / options.repeats;
    check_option(
        best + 1 < candidates.size() && rate.error(i) > 0, "dimension", problem.eigenvalues().size(),
        fmt::format("at {} rows the best regularization is below every eigenvalue, so the rate would "
                    "be that of a finite problem; raise dimension or noise",
                    options.sizes[i]));
    rate.sizes(i) = static_cast<double>(options.sizes[i]);
    rate.regularization(i) = candidates(best);
    detail::Context::report(static_cast<double>(i + 1) / static_cast<double>(count));
  }
  rate.slope = detail::fit_power_law(rate.sizes, rate.error, Vector::Ones(count)).exponent;
  return rate;
}

}  // namespace gramian::theory
