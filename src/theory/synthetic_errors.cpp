// The exact errors of filtered fits to a synthetic problem, and their rate as the sample grows.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "core/checks.hpp"
#include "core/random.hpp"
#include "gramian/regression.hpp"
#include "gramian/theory/synthetic.hpp"
#include "linalg/linalg.hpp"
#include "plan/stages.hpp"
#include "theory/power_law.hpp"
#include "theory/waves.hpp"

namespace gramian::theory {
namespace {

using detail::check_option;
using detail::for_waves;
using detail::Wave;

constexpr double kCandidatesPerDecade = 12;

struct SampleMoments {
  Matrix gram;   // Sigma-hat
  Vector noise;  // mean(noise_i phi_i)
};

// 2 sin(a) sin(b) = cos(a - b) - cos(a + b), so the means of 2 dimension cosines give all of Sigma-hat.
SampleMoments sample_moments(const SyntheticProblem& problem, const SyntheticSample& sample) {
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
    for (Index i = 0; i < size; ++i) {
      gram(i, j) = root(i) * root(j) * (cosines(std::abs(i - j)) - cosines(i + j + 2));
    }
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

Decomposition decompose(const SyntheticProblem& problem, const SyntheticSample& sample) {
  const SampleMoments moments = sample_moments(problem, sample);
  Spectrum spectrum = linalg::symmetric_eigen(moments.gram);
  spectrum.values = spectrum.values.cwiseMax(0);
  return {spectrum, linalg::transpose_times(spectrum.vectors, problem.coefficients()),
          linalg::transpose_times(spectrum.vectors, moments.noise)};
}

Vector norm_weights(const SyntheticProblem& problem, Norm norm) {
  return norm == Norm::prediction ? problem.eigenvalues()
                                  : Vector(Vector::Ones(problem.eigenvalues().size()));
}

ErrorPath errors_of(const Decomposition& fit, const Filter& filter, const Values& regularization,
                    const Vector& weights) {
  const auto& [values, vectors] = fit.spectrum;
  const Matrix filtered = filter_path(filter, values, regularization);
  const Matrix residuals = (values.asDiagonal() * filtered).array() - 1;
  const Matrix approximation = linalg::times(vectors, fit.signal.asDiagonal() * residuals);
  const Matrix noise = linalg::times(vectors, fit.noise.asDiagonal() * filtered);
  const auto norms = [&](const Matrix& errors) -> Vector {
    return linalg::transpose_times(errors.cwiseAbs2(), weights);
  };
  ErrorPath path{norms(approximation + noise), norms(approximation), norms(noise)};
  detail::check_result(path.total, "the error");
  return path;
}

// The predictions at the unit vectors are the coefficients.
Vector robust_errors(const SyntheticProblem& problem, const SyntheticSample& sample, const Filter& filter,
                     const Vector& candidates, const Vector& weights, const RateOptions& options) {
  const Regressor fit = fit_regression(problem.features(sample.x), sample.y,
                                       {.kernel = Linear{},
                                        .scale = Scale::none,
                                        .fit_intercept = false,
                                        .method = options.method,
                                        .contamination = options.contamination,
                                        .filter = filter,
                                        .random_state = options.random_state});
  const Matrix coefficients =
      fit.predict_path(RowMatrix(RowMatrix::Identity(weights.size(), weights.size())), candidates);
  return linalg::transpose_times((coefficients.colwise() - problem.coefficients()).cwiseAbs2(), weights);
}

}  // namespace

double SyntheticProblem::error(const Values& coefficients, Norm norm) const {
  if (coefficients.size() != coefficients_.size()) {
    throw DataError(fmt::format("there are {} coefficients, but the dimension is {}", coefficients.size(),
                                coefficients_.size()));
  }
  detail::check_finite_columns(coefficients, "coefficients");
  return norm_weights(*this, norm).dot((coefficients - coefficients_).cwiseAbs2());
}

ErrorPath SyntheticProblem::error_path(const SyntheticSample& sample, const Filter& filter,
                                       const Values& regularization, Norm norm) const {
  if (sample.x.size() == 0 || sample.x.size() != sample.y.size()) {
    throw DataError(fmt::format("the sample has {} inputs and {} targets; each input needs one",
                                sample.x.size(), sample.y.size()));
  }
  check_option(regularization.size() > 0, "regularization", "[]", "it needs at least one value");
  detail::check_finite_columns(sample.y, "y");
  const detail::Context context({});
  return errors_of(decompose(*this, sample), filter, regularization, norm_weights(*this, norm));
}

MeasuredRate measure_rate(const SyntheticProblem& problem, const Filter& filter, Norm norm,
                          const RateOptions& options) {
  const std::set<Index> distinct(options.sizes.begin(), options.sizes.end());
  check_option(distinct.size() >= 2 && *distinct.begin() >= 1, "sizes",
               fmt::format("{} distinct", distinct.size()), "a slope needs two or more, all positive");
  detail::check_count("repeats", options.repeats);
  const detail::Context context(options.resources);
  const Vector candidates = candidate_regularizations(problem.eigenvalues());
  const Vector weights = norm_weights(problem, norm);
  const Index count = std::ssize(options.sizes);
  const bool is_robust =
      !detail::resolve_stages(detail::Task::regression, {options.method, options.contamination}, {})
           .is_classical();
  const Index batch = detail::Context::threads();

  MeasuredRate rate{Vector(count), Vector(count), Vector(count), 0};
  detail::Context::begin_stage("rate");
  for (Index i = 0; i < count; ++i) {
    Vector errors = Vector::Zero(candidates.size());
    const auto sample = [&](Index repeat) {
      return problem.sample(options.sizes[i],
                            detail::keyed_bits(detail::keyed_bits(options.random_state, i), repeat));
    };
    for (Index repeat = 0; repeat < options.repeats && is_robust; ++repeat) {
      errors += robust_errors(problem, sample(repeat), filter, candidates, weights, options);
    }
    for (Index first = 0; first < options.repeats && !is_robust; first += batch) {
      std::vector<Decomposition> fits(std::min(batch, options.repeats - first));
      detail::parallel_for(std::ssize(fits),
                           [&](Index j) { fits[j] = decompose(problem, sample(first + j)); });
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
