#include "operator/nearest_share.hpp"

#include <algorithm>

#include "kernel/learned.hpp"
#include "kernels/nearest.hpp"

namespace gramian::detail {
namespace {

constexpr double kNearShare = 0.08;
// Of all observations. A value that a stuck sensor repeats must not vouch for itself, but a common one may.
constexpr double kSelfShare = 0.02;
constexpr double kEqualDistance = 1e-5;

}  // namespace

std::vector<Neighbourhood> KnownRows::around(const Rows& x) const {
  using Single = Panels<float>;
  const Single known(points);
  const Single asked(x);
  const Index m = points.rows();
  const Index stride = Single::padded(m);
  const double total = counts.sum();
  Eigen::VectorXf shares = Eigen::VectorXf::Zero(stride);
  shares.head(m) = (counts / total).cast<float>();
  const double near = std::min(std::max(kNearShare, 1 / total), 0.5);
  const double allowance = std::max(kSelfShare * total, std::min(1.0, total / 2));

  std::vector<Neighbourhood> found;
  found.reserve(x.rows());
  Eigen::MatrixXf tile(stride, Single::kRows);
  for (Index first = 0; first < x.rows(); first += Single::kRows) {
    const Index count = std::min(Single::kRows, x.rows() - first);
    simd::single_tile(simd::Pairing::l1_distance, simd::Profile::identity, known.rows(0, m),
                      asked.rows(first, count), x.cols(), tile.data(), stride);
    for (auto distances : tile.leftCols(count).colwise()) {
      distances.tail(stride - m).setConstant(distances(0));
      const simd::Extremes range = simd::extremes(distances.data(), stride);
      std::optional<Index> own;
      if (range.least < kEqualDistance) own = std::ranges::find(distances, range.least) - distances.begin();
      // What is left out lies at distance 0, so it is enough to reach further by as much.
      const double leaving = own ? std::min(counts(*own), allowance) : 0;
      const simd::LowerPart part = simd::lower_part(distances.data(), shares.data(), stride, range,
                                                    static_cast<float>(near + leaving / total));
      found.push_back({part.sum / near, part.edge, own, own ? leaving / counts(*own) : 0});
    }
  }
  return found;
}

Vector KnownRows::mean_offsets(const Eigen::RowVectorXd& point, double radius) const {
  Eigen::RowVectorXd sums = Eigen::RowVectorXd::Zero(point.size());
  double total = 1e-300;
  for (Index i = 0; i < points.rows(); ++i) {
    if ((points.row(i) - point).lpNorm<1>() > (1 + kEqualDistance) * radius) continue;
    sums += counts(i) * (points.row(i) - point).cwiseAbs();
    total += counts(i);
  }
  return sums / total;
}

}  // namespace gramian::detail
