#include "operator/neighbour_index.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "core/context.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// |a|^2 + |b|^2 - 2 a.b, about one of the rows. Distances that drown in the rounding of those norms are taken
// from differences.
Matrix squares_between(const Matrix& rows, const Columns& points) {
  // Two more columns bring the norms into the product.
  const Index d = rows.cols();
  Matrix a = Matrix::Zero(rows.rows(), d + 2);
  Matrix b = Matrix::Zero(points.rows(), d + 2);
  for (Index j = 0; j < d; ++j) {
    a.col(j) = rows.col(j).array() - rows(rows.rows() / 2, j);
    b.col(j) = points.col(j).array() - rows(rows.rows() / 2, j);
    a.col(d) += a.col(j).cwiseAbs2();
    b.col(d + 1) += b.col(j).cwiseAbs2();
  }
  a.leftCols(d) *= -2;
  a.col(d + 1).setOnes();
  b.col(d).setOnes();
  Matrix squares = linalg::times_transpose(a, b);
  for (Index j = 0; j < b.rows(); ++j) {
    const double rounding = 1e-6 * b(j, d + 1);
    if (squares.col(j).minCoeff() > rounding) continue;
    for (Index i = 0; i < a.rows(); ++i) {
      if (!(squares(i, j) > rounding)) squares(i, j) = (rows.row(i) - points.row(j)).squaredNorm();
    }
  }
  return squares;
}

// The `count` best matches so far, among some more that are thinned out from time to time.
class BestMatches {
 public:
  explicit BestMatches(Index count) : count_(count) {}

  // Returns the squared distance beyond which no row can enter.
  double offer(const RowList& rows, const Values& squares) {
    for (Index i = 0; i < squares.size(); ++i) {
      if (squares(i) <= bound_) found_.push_back({squares(i), rows[i]});
    }
    if (2 * std::ssize(found_) > 3 * count_) thin_out();
    return bound_;
  }
  [[nodiscard]] NeighbourIndex::Matches sorted() && {
    thin_out();
    std::sort(found_.begin(), found_.end(), is_nearer);
    return {found_.begin(), found_.end()};
  }

 private:
  static constexpr auto is_nearer = [](const NeighbourIndex::Match& a, const NeighbourIndex::Match& b) {
    return a.squared_distance != b.squared_distance ? a.squared_distance < b.squared_distance : a.row < b.row;
  };

  void thin_out() {
    if (std::ssize(found_) <= count_) return;
    if (count_ > 0) std::nth_element(found_.begin(), found_.begin() + count_ - 1, found_.end(), is_nearer);
    found_.resize(count_);
    bound_ = count_ > 0 ? found_.back().squared_distance : 0;
  }

  Index count_;
  NeighbourIndex::Matches found_;
  double bound_ = std::numeric_limits<double>::infinity();
};

}  // namespace

NeighbourIndex::NeighbourIndex(const Columns& points, Index leaf_rows) {
  KdPartition parts = partition_points(points, leaf_rows);
  tree_ = std::move(parts.tree);
  for (RowList& own : parts.leaves) {
    if (own.empty()) continue;  // there are no points at all
    const Matrix values = take(points, own);
    leaves_.push_back({std::move(own), values, values.colwise().minCoeff(), values.colwise().maxCoeff()});
  }
}

void NeighbourIndex::search(const Columns& points, const LeafFilter& admits, const Visit& visit) const {
  const Eigen::ArrayXd lowest = points.colwise().minCoeff();
  const Eigen::ArrayXd highest = points.colwise().maxCoeff();
  std::vector<std::tuple<double, double, Index>> boxes;  // of those that touch, the more central first
  for (Index i = 0; i < leaves(); ++i) {
    if (admits && !admits(i)) continue;
    const Leaf& leaf = leaves_[i];
    boxes.emplace_back((leaf.lowest - highest).max(lowest - leaf.highest).max(0).square().sum(),
                       (leaf.lowest + leaf.highest - lowest - highest).square().sum(), i);
  }
  std::sort(boxes.begin(), boxes.end());
  double bound = std::numeric_limits<double>::infinity();
  for (const auto& [square, offset, leaf] : boxes) {
    if (square > bound) return;
    bound = visit(leaves_[leaf]);
  }
}

std::vector<NeighbourIndex::Matches> NeighbourIndex::nearest(const Columns& points, Index count) const {
  std::vector<BestMatches> best(points.rows(), BestMatches(count));
  Vector bounds = Vector::Constant(points.rows(), std::numeric_limits<double>::infinity());
  Eigen::ArrayXd to_box(points.rows());
  RowList near;
  search(points, {}, [&](const Leaf& leaf) {
    to_box.setZero();
    for (Index j = 0; j < points.cols(); ++j) {
      to_box += (leaf.lowest(j) - points.col(j).array())
                    .max(points.col(j).array() - leaf.highest(j))
                    .max(0)
                    .square();
    }
    near.clear();
    for (Index i = 0; i < points.rows(); ++i) {
      if (to_box(i) <= (1 + 1e-9) * bounds(i)) near.push_back(i);
    }
    if (near.empty()) return bounds.maxCoeff();
    const Matrix squares = squares_between(leaf.points, take(points, near));
    for (Index k = 0; k < squares.cols(); ++k) {
      bounds(near[k]) = best[near[k]].offer(leaf.rows, squares.col(k));
    }
    return bounds.maxCoeff();
  });
  std::vector<Matches> matches;
  matches.reserve(best.size());
  for (BestMatches& each : best) matches.push_back(std::move(each).sorted());
  return matches;
}

// Points that lie together skip the same leaves.
void NeighbourIndex::for_nearest(const Columns& points, Index count,
                                 const std::function<void(Index, Matches&)>& visit) const {
  const NeighbourIndex groups(points, kLeafRows / 2);
  parallel_for(groups.leaves(), [&](Index g) {
    const Leaf& group = groups.leaves_[g];
    std::vector<Matches> found = nearest(group.points, count);
    for (std::size_t i = 0; i < found.size(); ++i) visit(group.rows[i], found[i]);
  });
}

NeighbourIndex::Matches NeighbourIndex::nearest_to(Index leaf, Index count, const LeafFilter& admits) const {
  BestMatches best(count);
  search(leaves_[leaf].points, admits, [&](const Leaf& other) {
    const Matrix squares = squares_between(other.points, leaves_[leaf].points);
    Vector least = squares.col(0);
    for (const auto column : squares.colwise()) least = least.cwiseMin(column);
    return best.offer(other.rows, least);
  });
  return std::move(best).sorted();
}

}  // namespace gramian::detail
