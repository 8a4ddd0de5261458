#include "gramian/gram.hpp"

#include <fmt/format.h>

#include "core/checks.hpp"
#include "gram/catoni.hpp"
#include "gram/clipped.hpp"
#include "gram/gram_state.hpp"
#include "gram/method_options.hpp"
#include "gram/polarization.hpp"
#include "gram/screen.hpp"
#include "linalg/linalg.hpp"
#include "projection/project.hpp"

namespace gramian {
namespace {

using namespace detail;

void validate_gram_options(const GramOptions& options) {
  check_option(options.method != Method::spherical && options.method != Method::reweighted, "method",
               method_name(options.method), "a Gram matrix takes auto, empirical or catoni");
  validate_method(options.method, options.epsilon, options.updates, options.contamination, false);
  if (const auto share = options.shrinkage) {
    check_option(*share >= 0 && *share <= 1, "shrinkage", *share, "must be from 0 to 1");
  }
}

// Giulini's estimator takes up to nine large entries for outliers, even if a column has no others.
// The rotations blur that, so the columns that lost most of their energy are examined alone.
void warn_of_empty_columns(GramEstimate::State& state, const Coordinates& z, const Matrix& plain,
                           const Confidence& confidence) {
  RowList suspects;
  for (Index j = 0; j < plain.rows(); ++j) {
    if (state.matrix(j, j) < plain(j, j) / 2) suspects.push_back(j);
  }
  if (suspects.empty()) return;
  const Matrix axes = take(Matrix::Identity(z.rank(), z.rank()), suspects).transpose();
  const Vector empirical = take(Vector(plain.diagonal()), suspects);
  const Vector robust = column_energies(z.rebased(state.location, axes), empirical, confidence);
  std::vector<Index> columns;
  for (Index i = 0; i < robust.size(); ++i) {
    if (robust(i) < 0.05 * empirical(i)) columns.push_back(suspects[i] + 1);
  }
  Report& report = state.report;
  if (columns.empty()) return;
  report.set("zero_energy_columns", std::vector<double>(columns.begin(), columns.end()));
  report.warn(
      Warning::Kind::data,
      fmt::format(
          "the robust energy is 0, or under 5% of the empirical one, in column {}: a few rows hold all "
          "of it, as in a rare indicator; method = auto keeps more",
          fmt::join(columns, ", ")));
}

// Giulini's rotations mix the columns, so one with under this share of the largest energy drowns in rounding.
constexpr double kCatoniResolution = 1e-20;
constexpr double kEigenvalueFloor = 1e-12;

void warn_of_drowned_columns(GramEstimate::State& state, const Matrix& plain) {
  const auto energies = plain.diagonal().array();
  const double least = kCatoniResolution * state.matrix.diagonal().maxCoeff();
  if (!(energies > 0 && energies < least).any()) return;
  state.report.warn(Warning::Kind::data,
                    "a column is over 1e10 times smaller than another, which catoni cannot resolve; set "
                    "scale = standard, or method = auto");
}

// Columns may differ in scale by more than one floor on the eigenvalues could allow for, so each is first
// put on its own. A constant one, and a kernel's coordinates, take the scale of the largest.
void set_whitening(GramEstimate::State& state, Method method) {
  Vector energies = state.matrix.diagonal();
  const double largest = energies.lpNorm<Eigen::Infinity>() > 1e-280 ? energies.maxCoeff() : 1;
  if (method == Method::catoni) energies = energies.cwiseMax(kCatoniResolution / kEigenvalueFloor * largest);
  energies =
      (energies.array() > (state.map.kernel.is<Linear>() ? 1e-280 : largest)).select(energies, largest);
  const Vector per_scale = energies.cwiseSqrt().cwiseInverse();
  const Spectrum scaled =
      linalg::symmetric_eigen(per_scale.asDiagonal() * state.matrix * per_scale.asDiagonal());
  const double floor = kEigenvalueFloor * std::max(scaled.values.lpNorm<Eigen::Infinity>(), 1.0);
  state.whitening = per_scale.asDiagonal() * scaled.vectors *
                    scaled.values.cwiseMax(floor).cwiseSqrt().cwiseInverse().asDiagonal();
  state.report.set("eigenvalue_floor", floor * (energies.size() > 0 ? energies.minCoeff() : 1));
}

}  // namespace

GramEstimate estimate_gram(const Rows& x, const GramOptions& options) {
  const Context context(options.resources);
  validate_gram_options(options);
  Problem problem(x, feature_part(options));
  Coordinates z = shown_coordinates(problem);
  require_square_memory(z.rank());
  const Sample& sample = problem.sample;
  const bool automatic = options.method == Method::automatic;
  GramEstimate::State state{z.map(), {}, {}, {}, Vector::Ones(x.rows()), std::move(problem.report)};
  Report& report = state.report;
  report_method(report, options.method, options.epsilon, options.updates, options.contamination);
  report.set("center", options.center);

  if (options.method != Method::empirical) z.keep();
  if (automatic || options.contamination) {
    state.weights = screen_columns(z, options.contamination.value_or(0), options.center);
    report_screen(report, sample, state.weights, options.contamination.has_value());
  }
  const Vector weights = sample.weights().cwiseProduct(state.weights);
  const Moments plain = moments_of(z, weights, Matrix(), options.center);
  state.location = plain.mean;
  state.matrix = plain.second;
  if (options.method == Method::catoni) {
    CentredSpectrum robust =
        estimate_by_catoni(z, weights, plain, {options.center, options.epsilon, options.updates});
    state.location = std::move(robust.centre);
    state.matrix = linalg::compose(robust.spectrum);
    if (z.map().raw == FeatureMap::Raw::columns) {
      warn_of_empty_columns(state, z, plain.second, {weights, options.epsilon});
      warn_of_drowned_columns(state, plain.second);
    }
  } else if (automatic) {
    ClippedGram clipped = clipped_gram(z, weights, plain.mean, plain.second.diagonal(), !options.shrinkage);
    state.matrix = std::move(clipped.matrix);
    state.weights.array() *= clipped.row_weights.array();
    report.set("shrinkage", clipped.shrinkage);
  }
  if (options.method != Method::empirical &&
      is_dominated(sample, squared_distances(z, state.location), weights)) {
    report.warn(
        Warning::Kind::data,
        "a few rows dominate the result, with over half of the energy; set contamination if they are errors");
  }
  if (const auto share = options.shrinkage) {
    const double level = state.matrix.trace() / static_cast<double>(std::max<Index>(z.rank(), 1));
    state.matrix *= 1 - *share;
    state.matrix.diagonal().array() += *share * level;
    report.set("shrinkage", *share);
  }
  check_result(state.location, "the centre");
  check_result(state.matrix, "the Gram matrix");
  report.set("trace_ratio", plain.second.trace() > 0 ? state.matrix.trace() / plain.second.trace() : 1.0);
  set_whitening(state, options.method);
  return GramEstimate(std::make_shared<const GramEstimate::State>(std::move(state)));
}

const Matrix& GramEstimate::matrix() const { return state_->matrix; }
const Vector& GramEstimate::location() const { return state_->location; }
const Vector& GramEstimate::weights() const { return state_->weights; }
Index GramEstimate::n_columns() const { return state_->map.n_columns(); }
const Report& GramEstimate::report() const { return state_->report; }

Matrix GramEstimate::precision() const {
  const Context context({});
  Matrix precision = linalg::times_transpose(state_->whitening, state_->whitening);
  linalg::mirror_lower(precision);
  return precision;
}

Vector GramEstimate::mahalanobis(const Rows& x, const Resources& resources) const {
  const Context context(resources);
  const FeatureMap& map = state_->map;
  map.check_rows(x);
  Vector distances(x.rows());
  parallel_ranges(x.rows(), map.block_rows(), [&](Range r) {
    Matrix z(r.size, map.rank());
    map.coordinates(x.middleRows(r.begin, r.size), z);
    z.rowwise() -= state_->location.transpose();
    distances.segment(r.begin, r.size) = linalg::times(z, state_->whitening).rowwise().squaredNorm();
  });
  check_result(distances, "a Mahalanobis distance");
  return distances;
}

}  // namespace gramian
