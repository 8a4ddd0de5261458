#include "outliers/detector.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantile.hpp"
#include "gram/moments.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {
namespace {

// Ridges, as variances: for exact relations, for near twins, and for features that only lend support.
constexpr double kExactRidge = 1e-6;
constexpr double kTightRidge = 1e-3;
constexpr double kLooseRidge = 0.05;
// A row's weight in the core fades between these quantiles of the distance.
constexpr Ramp kCoreShares{0.5, 0.9};
constexpr int kConcentrationSteps = 8;
// A row counts in a Gram operator as if no normal score of it were greater.
constexpr double kLargestScore = 6;
constexpr double kCoreWeight = 0.4;  // in the mean of the two that rank
// A distance that speaks alone must be this much more surprising. Short of an alarm it would only blur the
// ranking, so the margin grows there.
constexpr double kMargin = 1.5;
constexpr double kAlarming = 4;
// The most that a gap adds, in the distances that no heavy tail inflates.
constexpr double kGapSurprisal = 3;

auto part_of(const Matrix& z, Range range) { return z.middleCols(range.begin, range.size); }

// A change of level then moves a row as far as a deviation in each of two numbers would, in Euclid's
// distance.
RowMatrix neighbour_part(const TableFeatures& features, const Matrix& z) {
  RowMatrix points = part_of(z, features.for_neighbours());
  points.leftCols(features.levels().size) *= std::sqrt(0.5);
  return points;
}

Vector largest_scores(const TableFeatures& features, const Matrix& z) {
  Vector largest = Vector::Zero(z.rows());
  for (Index k = 0; k < features.for_extreme().size; ++k) largest = largest.cwiseMax(z.col(k).cwiseAbs());
  return largest;
}

// Ties are a rounding of some finer scale, and so add to the ridge. So does (columns / rows)^2, which matters
// only where the rows are few.
std::pair<Vector, Vector> ridges_of(const TableFeatures& features, const Matrix& z, const Vector& counts) {
  const Index levels = features.levels().size;
  const Eigen::ArrayXd ties = Eigen::ArrayXd::NullaryExpr(features.standard().size, [&](Index k) {
    return lost_to_ties(z.col(features.standard().begin + k), counts);
  });
  const double least = std::min(std::pow(static_cast<double>(ties.size() + levels) / counts.sum(), 2), 1.0);
  Eigen::ArrayXd core(features.for_core().size);
  core << kLooseRidge + ties, kTightRidge + kLooseRidge * ties, Eigen::ArrayXd::Ones(levels);
  return {(core + least).sqrt(),
          Vector::Constant(features.for_whole().size, std::sqrt(kExactRidge + least * least))};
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
  const TableFeatures& features = detector.features;
  const auto held_out = [&](const Mahalanobis& law, Range part) {
    Vector squares = law.squares(part_of(z, part));
    for (Index i = 0; i < z.rows(); ++i) {
      if (const auto own = near[i].own) {
        squares(i) = without_own_share(squares(i), near[i].left_out * law.shares(*own));
      }
    }
    return squares;
  };
  const auto size_in = [&](const Mahalanobis& law, Range part) -> Vector {
    return law.mean_squares(part_of(z, part)).cwiseMax(1);
  };
  Matrix distances(z.rows(), Detector::kDistances);
  distances.col(Detector::kCore) = held_out(detector.core, features.for_core());
  distances.col(Detector::kNear) =
      Vector::NullaryExpr(z.rows(), [&](Index i) { return near[i].mean_distance; });
  distances.col(Detector::kExtreme) = largest_scores(features, z).cwiseAbs2();
  distances.col(Detector::kBrokenInCore) =
      distances.col(Detector::kCore).cwiseQuotient(size_in(detector.core, features.for_core()));
  distances.col(Detector::kBrokenInAll) = held_out(detector.whole, features.for_whole())
                                              .cwiseQuotient(size_in(detector.whole, features.for_whole()));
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
  const Eigen::ArrayXd alone = each.rowwise().maxCoeff().array() - kMargin;
  return (kCoreWeight * each.col(kCore) + (1 - kCoreWeight) * each.col(kNear))
      .array()
      .max(alone - (kAlarming - alone).max(0));
}

// Each distance shares out the square of its surprisal.
Matrix Detector::contributions(const Rows& x) const {
  const Matrix z = features(x);
  const RowMatrix points = neighbour_part(features, z);
  const std::vector<Neighbourhood> near = known.around(points);
  const RowList all = features.columns();
  const auto columns_of = [&](Range part) {
    return RowList(all.begin() + part.begin, all.begin() + part.begin + part.size);
  };
  const auto by_column = [&](const Matrix& sizes, Range part) {
    Matrix sums = Matrix::Zero(x.rows(), x.cols());
    for (Index k = 0; k < part.size; ++k) sums.col(all[part.begin + k]) += sizes.col(k);
    return sums;
  };
  Matrix offsets(x.rows(), points.cols());
  for (Index i = 0; i < x.rows(); ++i) offsets.row(i) = known.mean_offsets(points.row(i), near[i].radius);
  const Matrix sizes = surprisals_of(*this, z, near).cwiseAbs2().array() + 1e-12;
  const auto shared_out = [&](const Vector& size, const Matrix& parts) -> Matrix {
    return size.asDiagonal() * as_shares(parts, x);
  };
  const auto falls_in = [&](const Mahalanobis& law, Range part) {
    return law.parts(part_of(z, part), columns_of(part), x.cols());
  };
  return shared_out(sizes.col(kCore).cwiseMax(sizes.col(kBrokenInCore)),
                    falls_in(core, features.for_core())) +
         shared_out(sizes.col(kNear), by_column(offsets, features.for_neighbours()).cwiseAbs2()) +
         shared_out(sizes.col(kExtreme),
                    by_column(part_of(z, features.for_extreme()).cwiseAbs2(), features.for_extreme())) +
         shared_out(sizes.col(kBrokenInAll), falls_in(whole, features.for_whole()));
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

  const Vector largest = largest_scores(features, z) / kLargestScore;
  const Vector weights = known.counts.cwiseQuotient(largest.cwiseMax(1).cwiseAbs2());
  const Vector left_out = Vector::NullaryExpr(z.rows(), [&](Index i) { return near[i].left_out; });
  Matrix from_middle = part_of(z, features.for_whole());
  for (Index k = 0; k < features.levels().size; ++k) {
    from_middle.col(features.standard().size + k).array() -= features.common_levels(k, 2);
  }
  const auto [core_ridge, whole_ridge] = ridges_of(features, z, known.counts);
  detector.core = fit_core(part_of(z, features.for_core()), weights, left_out, core_ridge,
                           from_middle.cwiseAbs().rowwise().sum());
  detector.whole = fit_mahalanobis(part_of(z, features.for_whole()), weights, whole_ridge);

  const Matrix logs = log_distances(detector, z, near);
  detector.surprisals = Curves::unset(Detector::kDistances);
  for (Index k = 0; k < Detector::kDistances; ++k) {
    detector.surprisals.fit_surprisal(k, logs.col(k), known.counts,
                                      k >= Detector::kExtreme ? kGapSurprisal : 0);
  }
  return detector;
}

Matrix as_shares(const Matrix& contributions, const Rows& x) {
  const Matrix seen = x.array().isNaN().select(0.0, contributions);
  return seen.array().colwise() / seen.rowwise().sum().array().max(1e-300);
}

}  // namespace gramian::detail
