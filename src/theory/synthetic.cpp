#include "gramian/theory/synthetic.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/checks.hpp"
#include "core/random.hpp"
#include "theory/waves.hpp"

namespace gramian::theory {
namespace {

using detail::check_option;
using detail::for_waves;
using detail::Wave;
using std::numbers::pi;

constexpr Index kMostDimension = 10'000;

void check_inputs(const Values& x) {
  for (Index i = 0; i < x.size(); ++i) {
    if (x(i) >= 0 && x(i) <= 1) continue;
    throw DataError(fmt::format("x is {} at row {}; it must be between 0 and 1", x(i), i + 1));
  }
}

Vector problem_eigenvalues(const Regularity& regularity, const SyntheticOptions& options) {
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
double unit_noise(double gaussian, const SyntheticOptions& options, detail::Random& random) {
  using std::numbers::e;
  if (options.noise_law == NoiseLaw::gaussian) return gaussian;
  if (options.noise_law == NoiseLaw::lognormal) {
    return (std::exp(gaussian) - std::sqrt(e)) / std::sqrt(e * (e - 1));
  }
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

}  // namespace

SyntheticProblem::SyntheticProblem(const Regularity& regularity, const SyntheticOptions& options)
    : regularity_(regularity), options_(options), eigenvalues_(problem_eigenvalues(regularity, options)) {
  detail::check_positive("smoothness", regularity.smoothness);
  detail::check_positive("radius", regularity.radius);
  const Vector source = Vector::LinSpaced(options.dimension, 1, static_cast<double>(options.dimension))
                            .cwiseInverse()
                            .cwiseSqrt();
  coefficients_ =
      regularity.radius / source.norm() * eigenvalues_.array().pow(regularity.smoothness) * source.array();
}

SyntheticProblem::SyntheticProblem(Signal signal, double noise, const SyntheticOptions& options)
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

RowMatrix SyntheticProblem::features(const Values& x) const {
  check_inputs(x);
  RowMatrix features(x.size(), eigenvalues_.size());
  for_waves(x, Wave::sine, features.cols(), [&](detail::Range rows, Index j, const Vector& sine) {
    features.col(j - 1).segment(rows.begin, rows.size) = std::sqrt(2 * eigenvalues_(j - 1)) * sine;
  });
  return features;
}

Vector SyntheticProblem::target(const Values& x) const {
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

SyntheticSample SyntheticProblem::sample(Index n_rows, std::uint64_t random_state) const {
  detail::check_count("n_rows", n_rows);
  detail::Random random(random_state);
  const double memory = options_.correlation;
  const double fresh = std::sqrt(1 - memory * memory);
  SyntheticSample drawn{Vector(n_rows), Vector(n_rows)};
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

}  // namespace gramian::theory
