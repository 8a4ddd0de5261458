// Its numbers are part of format version 2.
#include "outliers/release_1_1.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "gram/moments.hpp"
#include "operator/neighbour_index.hpp"

namespace gramian::detail {
namespace {

// A known row among the nearest, and how much it counts.
struct NearShare {
  Index row;
  double distance;
  double share;
};
using NearShares = std::vector<NearShare>;

NearShares nearest_part(const NearShares& all, double count) {
  NearShares part;
  double left = count;
  for (auto each = all.begin(); each != all.end() && left > 0; left -= each++->share) {
    part.push_back({each->row, each->distance, std::min(each->share, left) / count});
  }
  return part;
}

double mean_over(const NearShares& part, const std::function<double(const NearShare&)>& value) {
  double mean = 0;
  for (const NearShare& each : part) mean += each.share * value(each);
  return mean;
}

struct Views {
  Eigen::Vector3d sizes;
  Eigen::RowVectorXd point;
  NearShares many;
  NearShares few;
};

void for_views(const Detector11& detector, const Matrix& x,
               const std::function<void(Index, const Views&)>& visit) {
  const Vector& counts = detector.counts;
  const double many = std::clamp(counts.sum() / 4, 1.0, 200.0);
  const double allowance = std::max(0.02 * counts.sum(), 1.0);
  const double offset = 0.05 * detector.radii.dot(counts) / counts.sum() + 1e-3;
  Vector ascending = counts;
  std::ranges::sort(ascending);
  Index needed = 0;
  for (double found = 0; needed < counts.size() && found < many;) found += ascending(needed++);
  needed = std::min(needed + 1 + 2 * static_cast<Index>(detector.window), counts.size());

  const Vector squares = detector.core.squares(x);
  const Matrix points = (x.rowwise() - detector.middle.transpose()).array().asinh();
  const auto matches = NeighbourIndex(detector.rows).nearest(points, needed);
  for (Index i = 0; i < x.rows(); ++i) {
    const Index own = matches[i].front().row;
    const bool is_known = matches[i].front().squared_distance < 1e-18;
    NearShares all;
    for (const auto& [square, row] : matches[i]) {
      const bool leaves =
          is_known && std::abs(detector.places(row) - detector.places(own)) <= detector.window;
      const double leaving = !leaves ? 0 : row == own ? allowance : 1;
      all.push_back({row, std::sqrt(square), std::max(counts(row) - leaving, 0.0)});
    }
    Views views{{}, points.row(i), nearest_part(all, many), nearest_part(all, std::min(many, 10.0))};
    const double share = is_known ? std::min(allowance / counts(own), 1.0) * detector.core.shares(own) : 0;
    const double with_window = 1 - std::min((detector.redundancy - 1) * share * squares(i), 0.5);
    const double theirs =
        mean_over(views.few, [&](const NearShare& each) { return detector.radii(each.row); });
    views.sizes << std::sqrt(without_own_share(squares(i), share) / with_window),
        mean_over(views.many, &NearShare::distance),
        (mean_over(views.few, &NearShare::distance) + offset) / (theirs + offset);
    views.sizes.array() /= detector.units.array();
    visit(i, views);
  }
}

Matrix bounded(const Rows& x) { return x.cwiseMax(-1e100).cwiseMin(1e100); }

}  // namespace

Vector Detector11::scores(const Rows& x) const {
  Vector all(x.rows());
  for_views(*this, bounded(x),
            [&](Index i, const Views& views) { all(i) = views.sizes.norm() / std::sqrt(3.0); });
  return all;
}

Matrix Detector11::contributions(const Rows& x) const {
  RowList columns(x.cols());
  std::iota(columns.begin(), columns.end(), 0);
  const Matrix falls = core.parts(bounded(x), columns, x.cols());
  Matrix parts = Matrix::Zero(x.rows(), x.cols());
  for_views(*this, bounded(x), [&](Index i, const Views& views) {
    const auto offsets_from = [&](const NearShares& part) {
      Eigen::RowVectorXd squares = Eigen::RowVectorXd::Zero(x.cols());
      for (const NearShare& each : part) {
        squares += each.share * (views.point - rows.row(each.row)).cwiseAbs2();
      }
      return squares;
    };
    const auto add = [&](Index view, const Eigen::RowVectorXd& sizes) {
      if (sizes.sum() > 0) parts.row(i) += std::pow(views.sizes(view), 2) * (sizes / sizes.sum());
    };
    add(0, falls.row(i));
    add(1, offsets_from(views.many));
    add(2, offsets_from(views.few));
  });
  return parts;
}

}  // namespace gramian::detail
