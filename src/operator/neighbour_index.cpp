#include "operator/neighbour_index.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include "core/random.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// Orders the rows so that each run of `leaf_rows` is a leaf.
void split_into_leaves(std::span<Index> rows, const Columns& points, Index leaf_rows) {
  const Index count = std::ssize(rows);
  if (count <= leaf_rows || points.cols() == 0) return;
  // The mean deviation, so that a few far rows do not choose the column.
  Vector spreads(points.cols());
  for (Index j = 0; j < points.cols(); ++j) {
    const Eigen::ArrayXd values =
        Eigen::ArrayXd::NullaryExpr(count, [&](Index i) { return points(rows[i], j); });
    spreads(j) = (values - values.mean()).abs().mean();
  }
  const double widest = (1 - 1e-6) * spreads.maxCoeff();  // the first, if only rounding parts them
  const Index column =
      std::ranges::find_if(spreads, [&](double each) { return !(each < widest); }) - spreads.begin();
  std::ranges::stable_sort(rows, {}, [&](Index i) { return points(i, column); });
  const Index half = (count + leaf_rows - 1) / leaf_rows / 2 * leaf_rows;
  split_into_leaves(rows.first(half), points, leaf_rows);
  split_into_leaves(rows.subspan(half), points, leaf_rows);
}

// |a|^2 + |b|^2 - 2 a.b, about one of the rows. Distances that drown in the rounding of those norms are taken
// from differences.
Matrix squares_between(const Matrix& rows, const Columns& points) {
  const Matrix a = rows.rowwise() - rows.row(rows.rows() / 2);
  const Matrix b = points.rowwise() - rows.row(rows.rows() / 2);
  const Vector norms = a.rowwise().squaredNorm();
  Matrix squares = linalg::times_transpose(a, b);
  for (Index j = 0; j < b.rows(); ++j) {
    const double norm = b.row(j).squaredNorm();
    squares.col(j) = norms.array() + norm - 2 * squares.col(j).array();
    if (squares.col(j).minCoeff() > 1e-6 * norm) continue;
    for (Index i = 0; i < a.rows(); ++i) {
      if (!(squares(i, j) > 1e-6 * norm)) squares(i, j) = (rows.row(i) - points.row(j)).squaredNorm();
    }
  }
  return squares;
}

// The `count` best matches so far, in a heap with the worst on top.
class BestMatches {
 public:
  explicit BestMatches(Index count) : count_(count) {}

  // Returns the squared distance beyond which no row can enter.
  double offer(const RowList& rows, const Values& squares) {
    for (Index i = 0; i < squares.size(); ++i) {
      if (squares(i) <= bound_) add({squares(i), rows[i]});
    }
    return bound_;
  }
  [[nodiscard]] NeighbourIndex::Matches sorted() && {
    std::sort_heap(heap_.begin(), heap_.end());
    return std::move(heap_);
  }

 private:
  void add(const NeighbourIndex::Match& match) {
    heap_.push_back(match);
    std::push_heap(heap_.begin(), heap_.end());
    if (std::ssize(heap_) > count_) {
      std::pop_heap(heap_.begin(), heap_.end());
      heap_.pop_back();
    }
    if (count_ > 0 && std::ssize(heap_) == count_) bound_ = heap_.front().squared_distance;
  }

  Index count_;
  NeighbourIndex::Matches heap_;
  double bound_ = std::numeric_limits<double>::infinity();
};

}  // namespace

NeighbourIndex::NeighbourIndex(const Columns& points, Index leaf_rows, std::uint64_t seed) {
  Random random(seed, static_cast<std::uint64_t>(Stream::span));
  RowList rows = random.permutation(points.rows());
  split_into_leaves(rows, points, leaf_rows);
  RowList order = random.permutation(points.rows() / leaf_rows);
  if (points.rows() % leaf_rows > 0) order.push_back(std::ssize(order));
  for (const Index leaf : order) {
    const RowList own(rows.begin() + leaf * leaf_rows,
                      rows.begin() + std::min((leaf + 1) * leaf_rows, points.rows()));
    const Matrix values = take(points, own);
    leaves_.push_back({own, values, values.colwise().minCoeff(), values.colwise().maxCoeff()});
  }
}

void NeighbourIndex::search(const Columns& points, Index leaves, const Visit& visit) const {
  const Eigen::ArrayXd lowest = points.colwise().minCoeff();
  const Eigen::ArrayXd highest = points.colwise().maxCoeff();
  std::vector<std::pair<double, Index>> boxes;
  for (Index i = 0; i < leaves; ++i) {
    boxes.emplace_back((leaves_[i].lowest - highest).max(lowest - leaves_[i].highest).max(0).square().sum(),
                       i);
  }
  std::sort(boxes.begin(), boxes.end());
  double bound = std::numeric_limits<double>::infinity();
  for (const auto& [square, leaf] : boxes) {
    if (square > bound) return;
    bound = visit(leaves_[leaf].rows, squares_between(leaves_[leaf].points, points));
  }
}

std::vector<NeighbourIndex::Matches> NeighbourIndex::nearest(const Columns& points, Index count) const {
  std::vector<BestMatches> best(points.rows(), BestMatches(count));
  search(points, leaves(), [&](const RowList& rows, const Matrix& squares) {
    double bound = 0;
    for (Index j = 0; j < squares.cols(); ++j) bound = std::max(bound, best[j].offer(rows, squares.col(j)));
    return bound;
  });
  std::vector<Matches> matches;
  matches.reserve(best.size());
  for (BestMatches& each : best) matches.push_back(std::move(each).sorted());
  return matches;
}

NeighbourIndex::Matches NeighbourIndex::nearest_before(Index leaf, Index count) const {
  BestMatches best(count);
  search(leaves_[leaf].points, leaf, [&](const RowList& rows, const Matrix& squares) {
    Vector least = squares.col(0);
    for (const auto column : squares.colwise()) least = least.cwiseMin(column);
    return best.offer(rows, least);
  });
  return std::move(best).sorted();
}

}  // namespace gramian::detail
