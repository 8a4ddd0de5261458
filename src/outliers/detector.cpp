#include "outliers/detector.hpp"

#include <algorithm>
#include <cmath>

#include "core/quantile.hpp"
#include "gram/moments.hpp"
#include "linalg/linalg.hpp"
#include "outliers/serial.hpp"
#include "robust/centre.hpp"
#include "robust/column_spread.hpp"

namespace gramian::detail {
namespace {

// A cluster of outliers shields itself from fewer neighbours than it has rows. At most a quarter of all.
constexpr double kManyNeighbours = 200;
constexpr double kFewNeighbours = 10;
// Of the mean radius, added to each, so that near copies do not have an infinite density.
constexpr double kRadiusOffset = 0.05;
// Of a column's variance over all rows: the core has at least this, or the column's share of tied values,
// since trimming takes a rare level for a cluster of outliers.
constexpr double kLeastCoreVariance = 0.05;
// In robust deviations.
constexpr double kLargestInVariance = 10;
constexpr double kFinestDetail = 1e-3;
constexpr double kLargestCell = 1e100;

Matrix bounded(const Matrix& x) { return x.cwiseMax(-kLargestCell).cwiseMin(kLargestCell); }

Matrix warped(const Detector& detector, const Matrix& x) {
  return (bounded(x).rowwise() - detector.middle.transpose()).array().asinh();
}

Matrix ridge_units(const Detector& detector, const Matrix& x) {
  return (bounded(x).rowwise() - detector.centre.transpose()) * detector.ridge.cwiseInverse().asDiagonal();
}

struct Reach {
  explicit Reach(const Vector& counts)
      : many(std::clamp(counts.sum() / 4, 1.0, kManyNeighbours)), few(std::min(many, kFewNeighbours)) {}

  double many;
  double few;
};

// Calls visit(row, its three views, its neighbourhood).
void for_views(const Detector& detector, const Matrix& x,
               const std::function<void(Index, const Eigen::Vector3d&, const Neighbourhood&)>& visit) {
  const Matrix y = ridge_units(detector, x);
  const Vector squares =
      (y.rowwise().squaredNorm() - linalg::times(linalg::times(y, detector.axes).cwiseAbs2(), detector.gains))
          .cwiseMax(0);
  const Reach reach(detector.known.counts);
  const double offset =
      kRadiusOffset * detector.radii.dot(detector.known.counts) / detector.known.counts.sum() + kFinestDetail;
  for_neighbourhoods(
      detector.known, warped(detector, x), reach.many, [&](Index i, const Neighbourhood& near) {
        const double share = near.own ? near.own_share * detector.core_shares(*near.own) : 0;
        // Its window's share leaves with it, but only doubles the distance, since that is a rough rule.
        const double with_window = 1 - std::min((detector.redundancy - 1) * share * squares(i), 0.5);
        double theirs = offset;
        near.visit(reach.few,
                   [&](const Neighbour& each, double part) { theirs += part * detector.radii(each.row); });
        visit(i,
              {std::sqrt(without_own_share(squares(i), share) / with_window), near.mean_distance(reach.many),
               (near.mean_distance(reach.few) + offset) / theirs},
              near);
      });
}

// In order, so that nothing depends on the order in which they came.
Matrix merge_copies(const Matrix& x, const Vector& counts, const Vector& in_core, Detector& detector) {
  RowList distinct;
  Matrix sums = Matrix::Zero(x.rows(), 2);
  for (const Index row : lexicographic_order(RowMatrix(x))) {
    if (distinct.empty() || x.row(row) != x.row(distinct.back())) distinct.push_back(row);
    sums.row(std::ssize(distinct) - 1) += counts(row) * Eigen::RowVector2d(1, in_core(row));
  }
  detector.known.places.resize(std::ssize(distinct));
  const Vector firsts =
      Eigen::Map<const Eigen::VectorX<Index>>(distinct.data(), std::ssize(distinct)).cast<double>();
  for (double place = 0; const Index row : ascending_order(firsts)) detector.known.places(row) = place++;
  detector.known.counts = sums.col(0).head(std::ssize(distinct));
  detector.core_shares = sums.col(1).head(std::ssize(distinct)) / sums.col(1).sum();
  return bounded(take(x, distinct));
}

// The ridge is (d / n)^2 of each variance: slight if rows are many, so that near twins stay tied together.
void fit_core(const Matrix& x, Detector& detector) {
  const Vector& shares = detector.core_shares;
  const Vector all = detector.known.counts / detector.known.counts.sum();
  detector.centre = weighted_mean(x, shares);
  const Matrix squares = (x.rowwise() - detector.centre.transpose()).cwiseAbs2();
  const Eigen::ArrayXd variances = linalg::transpose_times(squares, shares);
  const Matrix is_tied = ((x.rowwise() - detector.middle.transpose()).array() == 0).cast<double>();
  const Eigen::ArrayXd floors =
      linalg::transpose_times(is_tied, all).array().max(kLeastCoreVariance) *
      linalg::transpose_times(squares.cwiseMin(kLargestInVariance * kLargestInVariance), all).array();
  // A constant column has no unit, and any change in it is news.
  const Eigen::ArrayXd finest =
      (floors > 0).select(kFinestDetail, (1e-9 * detector.centre.array().abs()).max(1e-30));
  const double ratio = std::min(static_cast<double>(x.cols()) / detector.known.counts.sum(), 1.0);
  detector.ridge = (std::max(ratio * ratio, 1e-6) * variances.max(floors) + (floors - variances).max(0))
                       .sqrt()
                       .max(finest);
  Spectrum scatter = linalg::scatter_eigen(shares.cwiseSqrt().asDiagonal() * ridge_units(detector, x));
  detector.axes = std::move(scatter.vectors);
  detector.gains = 1 - 1 / (1 + scatter.values.array().max(0));
}

}  // namespace

Vector Detector::scores(const Matrix& x) const {
  Vector all(x.rows());
  for_views(*this, x, [&](Index i, const Eigen::Vector3d& views, const Neighbourhood&) {
    all(i) = views.cwiseQuotient(units).norm() / std::sqrt(3.0);
  });
  return all;
}

// In the first view, a column's part is how much the squared distance would fall if that cell alone were
// mended.
Matrix Detector::contributions(const Matrix& x) const {
  const Matrix y = ridge_units(*this, x);
  const Matrix pulls = y - linalg::times_transpose(linalg::times(y, axes) * gains.asDiagonal(), axes);
  const Vector stiffness = (1 - linalg::times(axes.cwiseAbs2(), gains).array()).max(1e-12);
  const Matrix points = warped(*this, x);
  const Reach reach(known.counts);
  Matrix parts = Matrix::Zero(x.rows(), x.cols());
  for_views(*this, x, [&](Index i, const Eigen::Vector3d& views, const Neighbourhood& near) {
    const auto offsets_from = [&](double count) {
      Vector squares = Vector::Zero(x.cols());
      near.visit(count, [&](const Neighbour& each, double part) {
        squares += part * (points.row(i) - known.values.row(each.row)).cwiseAbs2().transpose();
      });
      return squares;
    };
    const auto add = [&](Index view, const Vector& sizes) {
      if (sizes.sum() > 0) parts.row(i) += std::pow(views(view) / units(view), 2) * (sizes / sizes.sum());
    };
    add(0, pulls.row(i).transpose().cwiseAbs2().cwiseQuotient(stiffness));
    add(1, offsets_from(reach.many));
    add(2, offsets_from(reach.few));
  });
  return parts;
}

Detector fit_detector(const Matrix& x, const Vector& counts, const Vector& in_core) {
  Detector detector;
  const Matrix distinct = merge_copies(x, counts, in_core, detector);
  detector.middle = column_spread(distinct, detector.known.counts, true).middle;
  detector.known.values = warped(detector, distinct);
  const SerialDependence serial =
      serial_dependence(take(detector.known.values, ascending_order(detector.known.places)));
  detector.known.window = serial.window;
  detector.redundancy = serial.redundancy;
  fit_core(distinct, detector);

  const double few = Reach(detector.known.counts).few;
  detector.radii.resize(distinct.rows());
  for_neighbourhoods(detector.known, detector.known.values, few, [&](Index i, const Neighbourhood& near) {
    detector.radii(i) = near.mean_distance(few);
  });

  Matrix seen(distinct.rows(), 3);
  for_views(detector, distinct,
            [&](Index i, const Eigen::Vector3d& views, const Neighbourhood&) { seen.row(i) = views; });
  detector.units.resize(3);
  for (Index view = 0; view < 3; ++view) {
    // If most rows are equal, the median is no yardstick.
    detector.units(view) =
        std::max({median(seen.col(view), detector.known.counts),
                  quantile(seen.col(view), detector.known.counts, 0.75) / 4, 10 * kFinestDetail});
  }
  return detector;
}

Matrix as_shares(const Matrix& contributions, const Rows& x) {
  const Matrix seen = x.array().isNaN().select(0.0, contributions);
  return seen.array().colwise() / seen.rowwise().sum().array().max(1e-300);
}

}  // namespace gramian::detail
