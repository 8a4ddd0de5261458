#include "outliers/detector.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantile.hpp"
#include "gram/moments.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {
namespace {

// Ridges, as variances. The tight one keeps near twins tied together; the loose one is for features that only
// lend support.
constexpr double kTightRidge = 1e-3;
constexpr double kLooseRidge = 0.05;
// A row's weight in the core fades between these quantiles of the distance.
constexpr Ramp kCoreShares{0.5, 0.9};
constexpr int kConcentrationSteps = 5;
// A row counts in a Gram operator as if no normal score of it were greater.
constexpr double kLargestScore = 6;
// A distance that speaks alone must be this much more surprising.
constexpr double kMargin = 1.5;
// The most that a gap adds, in the two distances that no heavy tail inflates.
constexpr double kGapSurprisal = 2.5;

auto part_of(const Matrix& z, Range first, Range last) {
  return z.middleCols(first.begin, last.begin + last.size - first.begin);
}
auto core_part(const TableFeatures& features, const Matrix& z) {
  return part_of(z, features.standard(), features.normal());
}
auto whole_part(const TableFeatures& features, const Matrix& z) {
  return part_of(z, features.levels(), features.rarity());
}

// Laid out as the whole part is. A change of level moves a row by about one deviation.
RowMatrix neighbour_part(const TableFeatures& features, const Matrix& z) {
  Matrix points = whole_part(features, z);
  points.middleCols(features.levels().size, features.normal().size) += z.leftCols(features.standard().size);
  return points / 2;
}

// Both are at least (features / rows)^2, which matters only where the rows are few.
std::pair<Vector, Vector> ridges_of(const TableFeatures& features, double rows) {
  const Index numbers = features.normal().size;
  const Index levels = features.levels().size;
  const double least = std::pow(static_cast<double>(features.ties.size() + levels) / rows, 2);
  Vector core(2 * numbers + levels);
  core << Vector::Constant(numbers, kTightRidge), Vector::Ones(levels),
      features.ties.head(numbers).array() + kLooseRidge;
  Vector whole(levels + features.ties.size());
  whole << Vector::Constant(levels, kLooseRidge), features.ties.array() + kTightRidge;
  return {(core.array() + std::min(least, 1.0)).sqrt(), (whole.array() + std::min(least, 1.0)).sqrt()};
}

// Rousseeuw's concentration steps, with soft edges, from the rows nearest to the medians.
Mahalanobis fit_core(const Columns& z, const Vector& weights, const Vector& left_out, const Vector& ridge,
                     Vector distances) {
  Mahalanobis core;
  for (int step = 0; step < kConcentrationSteps; ++step) {
    if (step > 0) {
      distances =
          core.squares(z).binaryExpr(core.shares.cwiseProduct(left_out), &without_own_share).cwiseSqrt();
    }
    const double inner = quantile(distances, weights, kCoreShares.low);
    const Ramp fading{inner, std::max(quantile(distances, weights, kCoreShares.high), 1.001 * inner + 1e-9)};
    core = fit_mahalanobis(z, weights.array() * (1 - distances.unaryExpr(fading).array()), ridge);
    Context::poll();
  }
  return core;
}

// In order, so that nothing depends on the order in which they came.
std::pair<Matrix, Vector> merged_copies(const RowMatrix& z, const Vector& counts) {
  RowList distinct;
  Vector sums = Vector::Zero(z.rows());
  for (const Index row : lexicographic_order(z)) {
    if (distinct.empty() || z.row(row) != z.row(distinct.back())) distinct.push_back(row);
    sums(std::ssize(distinct) - 1) += counts(row);
  }
  return {z(distinct, Eigen::indexing::all), sums.head(std::ssize(distinct))};
}

// log(1 + distance), in a column for each.
Matrix log_distances(const Detector& detector, const Matrix& z, const std::vector<Neighbourhood>& near) {
  Matrix distances(z.rows(), Detector::kDistances);
  distances.col(Detector::kCore) = detector.core.squares(core_part(detector.features, z));
  distances.col(Detector::kWhole) = detector.whole.squares(whole_part(detector.features, z));
  for (Index i = 0; i < z.rows(); ++i) {
    distances(i, Detector::kNear) = near[i].mean_distance;
    const auto own = near[i].own;
    if (!own) continue;
    distances(i, Detector::kCore) =
        without_own_share(distances(i, Detector::kCore), near[i].left_out * detector.core.shares(*own));
    distances(i, Detector::kWhole) =
        without_own_share(distances(i, Detector::kWhole), near[i].left_out * detector.whole.shares(*own));
  }
  distances.col(Detector::kBroken) =
      distances.col(Detector::kCore)
          .cwiseQuotient(detector.core.mean_squares(core_part(detector.features, z)).cwiseMax(1));
  return (distances.array() + 1).log();
}

Matrix surprisals_of(const Detector& detector, const Matrix& z, const std::vector<Neighbourhood>& near) {
  const Matrix logs = log_distances(detector, z, near);
  return Matrix::NullaryExpr(z.rows(), Detector::kDistances, [&](Index i, Index k) {
    return std::max(detector.surprisals(k, logs(i, k)), 0.0);
  });
}

}  // namespace

Vector Detector::scores(const Rows& x) const {
  const Matrix z = features(x);
  const Matrix each = surprisals_of(*this, z, known.around(neighbour_part(features, z)));
  return ((each.col(kCore) + each.col(kNear)).array() / 2).max(each.rowwise().maxCoeff().array() - kMargin);
}

// Each distance shares out the square of its surprisal.
Matrix Detector::contributions(const Rows& x) const {
  const Matrix z = features(x);
  const RowMatrix points = neighbour_part(features, z);
  const std::vector<Neighbourhood> near = known.around(points);
  const RowList columns = features.columns();
  const RowList later(columns.begin() + features.levels().begin, columns.end());
  Matrix offsets = Matrix::Zero(x.rows(), x.cols());
  for (Index i = 0; i < x.rows(); ++i) {
    const Vector along = known.mean_offsets(points.row(i), near[i].radius);
    for (Index k = 0; k < along.size(); ++k) offsets(i, later[k]) += along(k);
  }
  const Matrix sizes = surprisals_of(*this, z, near).cwiseAbs2().array() + 1e-12;
  return sizes.col(kCore).cwiseMax(sizes.col(kBroken)).asDiagonal() *
             as_shares(core.parts(core_part(features, z), columns, x.cols()), x) +
         sizes.col(kNear).asDiagonal() * as_shares(offsets.cwiseAbs2(), x) +
         sizes.col(kWhole).asDiagonal() * as_shares(whole.parts(whole_part(features, z), later, x.cols()), x);
}

Detector fit_detector(const Rows& x, const Vector& counts, const RowList& categorical,
                      const RowList& reference) {
  Detector detector;
  const TableFeatures& features = detector.features = fit_table_features(x, counts, categorical);
  const auto merged =
      merged_copies(features(RowMatrix(x(reference, Eigen::indexing::all))), counts(reference));
  const Matrix& z = merged.first;
  const KnownRows& known = detector.known = {neighbour_part(features, z), merged.second};
  std::vector<Neighbourhood> near(z.rows());
  parallel_ranges(z.rows(), 256, [&](Range r) {
    std::ranges::copy(known.around(known.points.middleRows(r.begin, r.size)), near.begin() + r.begin);
  });

  const Vector largest = whole_part(features, z).cwiseAbs().rowwise().maxCoeff() / kLargestScore;
  const Vector weights = known.counts.cwiseQuotient(largest.cwiseMax(1).cwiseAbs2());
  const Vector left_out = Vector::NullaryExpr(z.rows(), [&](Index i) { return near[i].left_out; });
  Matrix from_middle = part_of(z, features.standard(), features.levels());
  from_middle.rightCols(features.levels().size).rowwise() -= features.common_levels.col(2).transpose();
  const auto [core_ridge, whole_ridge] = ridges_of(features, known.counts.sum());
  detector.core =
      fit_core(core_part(features, z), weights, left_out, core_ridge, from_middle.cwiseAbs().rowwise().sum());
  detector.whole = fit_mahalanobis(whole_part(features, z), weights, whole_ridge);

  const Matrix logs = log_distances(detector, z, near);
  detector.surprisals = Curves::unset(Detector::kDistances);
  for (Index k = 0; k < Detector::kDistances; ++k) {
    detector.surprisals.fit_surprisal(k, logs.col(k), known.counts,
                                      k == Detector::kWhole || k == Detector::kBroken ? kGapSurprisal : 0);
  }
  return detector;
}

Matrix as_shares(const Matrix& contributions, const Rows& x) {
  const Matrix seen = x.array().isNaN().select(0.0, contributions);
  return seen.array().colwise() / seen.rowwise().sum().array().max(1e-300);
}

}  // namespace gramian::detail
