#include "select/near_copies.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/context.hpp"
#include "core/quantile.hpp"
#include "operator/neighbour_index.hpp"

namespace gramian::detail {
namespace {

constexpr Index kNeighbours = 32;
constexpr Index kProbes = 128;  // the rows on which it is decided whether to look further
// Chance gives a quarter of the rows such a jump, so a third must have one.
constexpr double kLeastJump = 2;
constexpr double kClumpedShare = 1.0 / 3;
// Within a clump: the nearest distance, and the squared difference of targets, over those outside it.
constexpr double kMuchNearer = 0.25;
constexpr double kSteepestGrowth = 0.65;  // of log r_1 with log r_32: 1 in real clumps, and 0 under jitter
constexpr double kInterpolatedShare = 0.1;
constexpr double kStraight = 1e-9;  // of the cosine; single precision leaves far less

using Matches = NeighbourIndex::Matches;

Matrix in_own_spreads(const Rows& x, const RowList& probes) {
  Matrix points = x.array().isNaN().select(0.0, x);
  const Vector even = Vector::Ones(std::ssize(probes));
  for (auto column : points.colwise()) {
    column.array() -= median(column(probes), even);
    const double spread = positive_median(column(probes).cwiseAbs(), even);
    column = (column / (spread > 0 ? spread : std::max(column.cwiseAbs().maxCoeff(), 1e-300)))
                 .cwiseMax(-1e6)
                 .cwiseMin(1e6);
  }
  return points;
}

double median_of(const std::vector<double>& values) {
  return median(Eigen::Map<const Vector>(values.data(), std::ssize(values)),
                Vector::Ones(std::ssize(values)));
}

// Clusters that are joined by Ward's criterion, under which a dense region does not chain into one.
class Clumps {
 public:
  explicit Clumps(const Matrix& points)
      : centres_(points), sizes_(Vector::Ones(points.rows())), parents_(points.rows()) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }
  Index root(Index row) {
    while (parents_[row] != row) row = parents_[row] = parents_[parents_[row]];
    return row;
  }
  void join(Index first, Index second, double largest_cost) {
    const Index a = std::min(root(first), root(second));
    const Index b = std::max(root(first), root(second));
    const double share = sizes_(b) / (sizes_(a) + sizes_(b));
    if (a == b || sizes_(a) * share * (centres_.row(a) - centres_.row(b)).squaredNorm() > largest_cost)
      return;
    centres_.row(a) += share * (centres_.row(b) - centres_.row(a));
    sizes_(a) += sizes_(b);
    parents_[b] = a;
  }

 private:
  RowMatrix centres_;
  Vector sizes_;
  RowList parents_;
};

class NearCopies {
 public:
  NearCopies(const Rows& x, const Columns& y)
      : probes_(Sample(x.rows()).draw(kProbes, Stream::pilot)),
        points_(in_own_spreads(x, probes_)),
        y_(in_own_spreads(RowMatrix(y), probes_)),
        index_(points_),
        near_(neighbours_of(probes_)) {
    for (Index j = 0; j < points_.cols(); ++j) {
      const Vector values = points_(probes_, j);
      if (4 * std::ssize(std::set(values.begin(), values.end())) > values.size()) continuous_.push_back(j);
    }
  }

  [[nodiscard]] RowList find() const {
    if (continuous_.empty()) return {};
    if (share_of_probes([&](Index p) { return is_interpolated(probes_[p], near_[p]); }) > kInterpolatedShare)
      return nearest_originals();
    // A target that only the nearest rows share gives copies away, however wide their jitter.
    const double inner = share_of_probes(
        [&](Index p) { return is_jittered(p) && difference(probes_[p], near_[p].front().row) == 0; });
    const double outer =
        share_of_probes([&](Index p) { return difference(probes_[p], near_[p][kNeighbours / 2].row) == 0; });
    if (inner > kClumpedShare && outer < inner / 10)
      return joined({std::numeric_limits<double>::infinity(), 0});
    const auto limits = jitter();
    return limits ? joined(*limits) : RowList();
  }

 private:
  struct Limits {
    double cost;        // Ward's
    double difference;  // of the targets
  };

  [[nodiscard]] std::vector<Matches> neighbours_of(const RowList& rows) const {
    std::vector<Matches> all(rows.size());
    index_.for_nearest(take(points_, rows), kNeighbours + 2, [&](Index i, Matches& found) {
      std::erase_if(found, [&](const auto& match) { return match.row == rows[i]; });
      found.resize(kNeighbours + 1);
      all[i] = std::move(found);
    });
    return all;
  }
  [[nodiscard]] std::vector<Matches> all_neighbours() const {
    return neighbours_of(Sample(points_.rows()).live());
  }
  [[nodiscard]] double share_of_probes(const std::function<bool(Index)>& holds) const {
    return Vector::NullaryExpr(std::ssize(probes_), [&](Index p) { return holds(p) ? 1.0 : 0.0; }).mean();
  }
  [[nodiscard]] double difference(Index a, Index b) const { return (y_.row(a) - y_.row(b)).squaredNorm(); }
  [[nodiscard]] double log_distance(Index probe, Index rank) const {
    return std::log(near_[probe][rank].squared_distance + 1e-300) / 2;
  }
  [[nodiscard]] bool is_jittered(Index probe) const {
    return (points_(probes_[probe], continuous_).array() !=
            points_(near_[probe].front().row, continuous_).array())
        .all();
  }

  // Between two rows with its target, on a line that holds no other target and not all its neighbours.
  // Rounded values fall on lines by chance, but then in simple proportions.
  [[nodiscard]] bool is_interpolated(Index row, const Matches& near) const {
    if (y_.cols() == 0 || continuous_.size() < 2) return false;
    Matrix offsets(std::ssize(continuous_), std::ssize(near));
    for (Index k = 0; k < offsets.cols(); ++k)
      offsets.col(k) = points_(near[k].row, continuous_) - points_(row, continuous_);
    const Vector lengths = offsets.colwise().norm();
    offsets *= lengths.cwiseMax(1e-300).cwiseInverse().asDiagonal();
    const Matrix cosines = offsets.transpose().lazyProduct(offsets);
    for (Index a = 0; a < offsets.cols(); ++a) {
      Index b = 0;
      if (cosines.col(a).minCoeff(&b) > kStraight - 1 || (offsets.col(a).array() != 0).count() < 2) continue;
      const RowList line = rows_with_weight((cosines.col(a).array().abs() > 1 - kStraight).cast<double>());
      const Eigen::ArrayXd multiples =
          Eigen::ArrayXd::LinSpaced(24, 1, 24) * lengths(a) / (lengths(a) + lengths(b));
      if ((multiples - multiples.round()).abs().minCoeff() < 1e-5 || std::ssize(line) > kNeighbours * 3 / 4)
        continue;
      if (std::ranges::all_of(line, [&](Index k) { return difference(row, near[k].row) == 0; })) return true;
    }
    return false;
  }

  [[nodiscard]] RowList nearest_originals() const {
    const std::vector<Matches> near = all_neighbours();
    Vector is_made(points_.rows());
    parallel_for(is_made.size(), [&](Index i) { is_made(i) = is_interpolated(i, near[i]) ? 1 : 0; });
    const RowList made = rows_with_weight(is_made);
    const RowList originals = rows_with_weight(1 - is_made.array());
    Matrix places(points_.rows(), points_.cols() + y_.cols());
    places << points_, 1e3 * y_;
    RowList leaders = Sample(points_.rows()).live();
    NeighbourIndex(take(places, originals)).for_nearest(take(places, made), 1, [&](Index i, Matches& found) {
      if (const Index row = originals[found.front().row]; difference(made[i], row) == 0)
        leaders[made[i]] = row;
    });
    return leaders;
  }

  // The rank of each probe's last neighbour before a jump, or -1.
  [[nodiscard]] RowList clump_ends() const {
    const Eigen::ArrayXd ranks = Eigen::ArrayXd::LinSpaced(kNeighbours, 1, kNeighbours);
    Matrix jumps = Matrix::NullaryExpr(kNeighbours, std::ssize(probes_), [&](Index j, Index p) {
      return ranks(j) * (log_distance(p, j + 1) - log_distance(p, j));
    });
    jumps /=
        median(jumps.bottomRows(kNeighbours / 2).colwise().mean().transpose(), Vector::Ones(jumps.cols())) +
        1e-300;
    RowList ends(probes_.size());
    for (Index p = 0; p < jumps.cols(); ++p) {
      if ((jumps.col(p).array() - 2 * ranks.log()).maxCoeff(&ends[p]) <= kLeastJump || !is_jittered(p))
        ends[p] = -1;
    }
    return ends;
  }

  [[nodiscard]] std::optional<Limits> jitter() const {
    std::vector<double> nearest;
    std::vector<double> farthest;
    std::vector<double> within;
    std::vector<double> differences;
    double outside = 0;
    for (Index p = -1; const Index end : clump_ends()) {
      if (++p; end < 0) continue;
      nearest.push_back(log_distance(p, 0));
      farthest.push_back(log_distance(p, kNeighbours));
      within.push_back(near_[p][end / 2].squared_distance);
      differences.push_back(difference(probes_[p], near_[p].front().row));
      for (Index j = kNeighbours / 2; j < kNeighbours; ++j)
        outside += difference(probes_[p], near_[p][j].row) * 2 / kNeighbours;
    }
    if (static_cast<double>(nearest.size()) <= kClumpedShare * static_cast<double>(probes_.size()))
      return std::nullopt;
    const Eigen::Map<const Eigen::ArrayXd> first(nearest.data(), std::ssize(nearest));
    const Eigen::Map<const Eigen::ArrayXd> last(farthest.data(), first.size());
    const double growth =
        (first * (last - last.mean())).sum() / ((last - last.mean()).square().sum() + 1e-300);
    const bool shares_targets =
        y_.cols() == 0 || std::reduce(differences.begin(), differences.end()) < kMuchNearer * outside;
    if (growth > kSteepestGrowth || (first - last).mean() > std::log(kMuchNearer) || !shares_targets)
      return std::nullopt;
    // From the medians of chi-squared variables to what one in a thousand passes.
    return Limits{median_of(within) / 2 * (2 + 14 / static_cast<double>(continuous_.size())),
                  24 * median_of(differences)};
  }

  [[nodiscard]] RowList joined(Limits limits) const {
    std::vector<std::tuple<double, Index, Index>> edges;
    for (Index row = 0; const Matches& near : all_neighbours()) {
      for (const auto& [square, other] : near) {
        if (square <= 2 * limits.cost && difference(row, other) <= limits.difference)
          edges.emplace_back(square, row, other);
      }
      ++row;
    }
    std::ranges::sort(edges);
    Clumps clumps(points_);
    for (const auto& [square, row, other] : edges) clumps.join(row, other, limits.cost);
    RowList leaders(points_.rows());
    for (Index row = 0; row < points_.rows(); ++row) leaders[row] = clumps.root(row);
    return leaders;
  }

  RowList probes_;
  Matrix points_;
  Matrix y_;
  NeighbourIndex index_;
  std::vector<Matches> near_;  // of each probe
  RowList continuous_;         // the columns with many values
};

}  // namespace

RowList find_near_copies(const Rows& x, const Columns& y) {
  return x.rows() < kProbes ? RowList() : NearCopies(x, y).find();
}

}  // namespace gramian::detail
