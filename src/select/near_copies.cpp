#include "select/near_copies.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "core/quantile.hpp"
#include "select/neighbourhoods.hpp"

namespace gramian::detail {
namespace {

constexpr Index kNeighbours = Neighbourhoods::kNeighbours;
// Chance gives such a jump to up to 30% of the rows. More must have one, by over five standard errors.
constexpr double kLeastJump = 2;
constexpr double kChanceShare = 0.3;
constexpr double kStandardErrors = 2.5;  // over the root of the probes
// Within a clump: the nearest distance, and the squared difference of targets, over those outside it.
constexpr double kMuchNearer = 0.25;
constexpr double kSteepestGrowth = 0.65;  // of log r_1 with log r_32: 1 in real clumps, and 0 under jitter

constexpr double kRareTarget = 0.1;  // shared by farther neighbours, as a share of how often by the nearest
// What a chi-squared variable passes once in a thousand, over its median: with one degree of freedom, and
// with d.
constexpr double kFarOfOne = 24;
constexpr double far_of(double d) { return 2 + 14 / d; }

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
    if (a == b || sizes_(a) * share * (centres_.row(a) - centres_.row(b)).squaredNorm() > largest_cost) {
      return;
    }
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
      : rows_(x), y_(in_own_spreads(RowMatrix(y), rows_.probes)), near_(rows_.of(rows_.probes)) {}

  [[nodiscard]] RowList find() const {
    if (rows_.continuous.empty()) return {};
    // A target that only the nearest rows share gives copies away, however wide their jitter.
    const double inner = rows_.share_of_probes(
        [&](Index p) { return is_jittered(p) && difference(rows_.probes[p], near_[p].front().row) == 0; });
    const double outer = rows_.share_of_probes(
        [&](Index p) { return difference(rows_.probes[p], near_[p][kNeighbours / 2].row) == 0; });
    if (inner > kChanceShare && outer < kRareTarget * inner) {
      return joined({std::numeric_limits<double>::infinity(), 0});
    }
    const auto limits = jitter();
    return limits ? joined(*limits) : RowList();
  }

 private:
  struct Limits {
    double cost;        // Ward's
    double difference;  // of the targets
  };

  [[nodiscard]] double difference(Index a, Index b) const { return (y_.row(a) - y_.row(b)).squaredNorm(); }
  [[nodiscard]] double log_distance(Index probe, Index rank) const {
    return std::log(near_[probe][rank].squared_distance + 1e-300) / 2;
  }
  [[nodiscard]] bool is_jittered(Index probe) const {
    return (rows_.points(rows_.probes[probe], rows_.continuous).array() !=
            rows_.points(near_[probe].front().row, rows_.continuous).array())
        .all();
  }

  // The rank of each probe's last neighbour before a jump, or -1. By chance a jump is one over the rows'
  // dimension, which the farther neighbours show; it is taken to be `least_chance` or more.
  [[nodiscard]] RowList clump_ends(double least_chance) const {
    const Eigen::ArrayXd ranks = Eigen::ArrayXd::LinSpaced(kNeighbours, 1, kNeighbours);
    Matrix jumps = Matrix::NullaryExpr(kNeighbours, std::ssize(rows_.probes), [&](Index j, Index p) {
      return ranks(j) * (log_distance(p, j + 1) - log_distance(p, j));
    });
    const Vector farther = jumps.bottomRows(kNeighbours / 2).colwise().mean().transpose();
    jumps /= std::max(median(farther, Vector::Ones(jumps.cols())), least_chance) + 1e-300;
    RowList ends(rows_.probes.size());
    for (Index p = 0; p < jumps.cols(); ++p) {
      if ((jumps.col(p).array() - 2 * ranks.log()).maxCoeff(&ends[p]) <= kLeastJump || !is_jittered(p)) {
        ends[p] = -1;
      }
    }
    return ends;
  }

  // Rows on a winding curve have a lower dimension close up than from afar. Among independent rows of
  // dimension m, the log of the nearest distance has the spread of Gumbel's law, over m.
  [[nodiscard]] double chance_jump_close_up() const {
    std::vector<double> nearest;
    for (Index p = -1; const Index end : clump_ends(0)) {
      if (++p; end >= 0) nearest.push_back(log_distance(p, 0));
    }
    if (nearest.empty()) return 0;
    const Eigen::Map<const Eigen::ArrayXd> logs(nearest.data(), std::ssize(nearest));
    return std::min(std::sqrt(6 * (logs - logs.mean()).square().mean()) / std::numbers::pi, 1.0);
  }

  [[nodiscard]] std::optional<Limits> jitter() const {
    std::vector<double> nearest;
    std::vector<double> farthest;
    std::vector<double> within;
    std::vector<double> differences;
    double outside = 0;
    for (Index p = -1; const Index end : clump_ends(chance_jump_close_up())) {
      if (++p; end < 0) continue;
      nearest.push_back(log_distance(p, 0));
      farthest.push_back(log_distance(p, kNeighbours));
      within.push_back(near_[p][end / 2].squared_distance);
      differences.push_back(difference(rows_.probes[p], near_[p].front().row));
      for (Index j = kNeighbours / 2; j < kNeighbours; ++j) {
        outside += difference(rows_.probes[p], near_[p][j].row) * 2 / kNeighbours;
      }
    }
    const auto probes = static_cast<double>(rows_.probes.size());
    if (static_cast<double>(nearest.size()) <= kChanceShare * probes + kStandardErrors * std::sqrt(probes)) {
      return std::nullopt;
    }
    const Eigen::Map<const Eigen::ArrayXd> first(nearest.data(), std::ssize(nearest));
    const Eigen::Map<const Eigen::ArrayXd> last(farthest.data(), first.size());
    const double growth =
        (first * (last - last.mean())).sum() / ((last - last.mean()).square().sum() + 1e-300);
    const bool shares_targets =
        y_.isZero(0) || std::reduce(differences.begin(), differences.end()) < kMuchNearer * outside;
    if (growth > kSteepestGrowth || (first - last).mean() > std::log(kMuchNearer) || !shares_targets) {
      return std::nullopt;
    }
    return Limits{median_of(within) / 2 * far_of(static_cast<double>(rows_.continuous.size())),
                  kFarOfOne * median_of(differences)};
  }

  [[nodiscard]] RowList joined(Limits limits) const {
    std::vector<std::tuple<double, Index, Index>> edges;
    for (Index row = 0; const auto& near : rows_.of(Sample(y_.rows()).live())) {
      for (const auto& [square, other] : near) {
        if (square <= 2 * limits.cost && difference(row, other) <= limits.difference) {
          edges.emplace_back(square, row, other);
        }
      }
      ++row;
    }
    std::ranges::sort(edges);
    Clumps clumps(rows_.points);
    for (const auto& [square, row, other] : edges) clumps.join(row, other, limits.cost);
    RowList leaders(rows_.points.rows());
    for (Index row = 0; row < rows_.points.rows(); ++row) leaders[row] = clumps.root(row);
    return leaders;
  }

  Neighbourhoods rows_;
  Matrix y_;
  std::vector<Neighbourhoods::Matches> near_;  // of each probe
};

}  // namespace

bool are_repeats_copies(const Rows& x, const Columns& y, const Vector& squared_differences) {
  if (x.rows() < Neighbourhoods::kFewestRows) return false;
  const Neighbourhoods rows(x);
  const auto has_no_ties = [&](Index j) {
    const Vector values = rows.points(rows.probes, j);
    return 10 * std::ssize(std::set(values.begin(), values.end())) > 9 * values.size();
  };
  if (std::ranges::none_of(rows.continuous, has_no_ties)) return false;
  Vector between = Vector::Zero(y.cols());
  for (Index p = 0; const auto& near : rows.of(rows.probes)) {
    between += (y.row(rows.probes[p++]) - y.row(near.front().row)).cwiseAbs2();
  }
  return (squared_differences.array() <=
          kMuchNearer * kMuchNearer * between.array() / static_cast<double>(rows.probes.size()))
      .all();
}

RowList find_near_copies(const Rows& x, const Columns& y) {
  return x.rows() < Neighbourhoods::kFewestRows ? RowList() : NearCopies(x, y).find();
}

}  // namespace gramian::detail
