#include "operator/neighbour_graph.hpp"

#include <algorithm>
#include <cmath>

#include "core/context.hpp"

namespace gramian::detail {

// The last neighbour keeps a little, so that neighbours at one distance, as on a lattice, share alike.
Vector neighbour_shares(const NeighbourIndex::Matches& matches) {
  Vector shares(std::ssize(matches));
  for (Index j = 0; j < shares.size(); ++j) {
    shares(j) = 1.001 * matches.back().squared_distance - matches[j].squared_distance + 1e-300;
  }
  return shares / shares.sum();
}

std::vector<NeighbourIndex::Matches> nearest_others(const NeighbourIndex& index, const Matrix& points,
                                                    Index count) {
  std::vector<NeighbourIndex::Matches> neighbours(points.rows());
  index.for_nearest(points, count + 1, [&](Index row, NeighbourIndex::Matches& matches) {
    if (std::erase_if(matches, [&](const auto& match) { return match.row == row; }) == 0) matches.pop_back();
    neighbours[row] = std::move(matches);
  });
  return neighbours;
}

NeighbourGraph::NeighbourGraph(const std::vector<NeighbourIndex::Matches>& neighbours, const Vector& weights)
    : links_(neighbours.size()), degrees_(Vector::Zero(weights.size())) {
  std::vector<Vector> shares(neighbours.size());
  std::ranges::transform(neighbours, shares.begin(), neighbour_shares);
  const Vector relative = (weights / weights.maxCoeff()).cwiseMax(1e-100).cwiseSqrt();
  for (Index i = 0; i < size(); ++i) {
    for (Index k = 0; k < shares[i].size(); ++k) {
      const Index j = neighbours[i][k].row;
      const Index back =
          std::ranges::find(neighbours[j], i, &NeighbourIndex::Match::row) - neighbours[j].begin();
      const double returned = back < shares[j].size() ? shares[j](back) : 0;
      if (returned > 0 && j < i) continue;  // it was linked from there
      const double weight =
          relative(i) * relative(j) * (std::sqrt(shares[i](k) * returned) + (shares[i](k) + returned) / 20);
      links_[i].push_back({j, weight});
      links_[j].push_back({i, weight});
      degrees_(i) += weight;
      degrees_(j) += weight;
    }
  }
  degrees_ = degrees_.cwiseMax(1e-300);
  const Vector roots = degrees_.cwiseSqrt();
  for (Index i = 0; i < size(); ++i) {
    for (Link& link : links_[i]) link.weight /= roots(i) * roots(link.node);
  }
  degrees_ /= degrees_.sum();
}

RowList NeighbourGraph::components() const {
  RowList found(size(), -1);
  for (Index first = 0, count = 0; first < size(); ++first) {
    if (found[first] >= 0) continue;
    found[first] = count++;
    for (RowList frontier{first}; !frontier.empty();) {
      const Index node = frontier.back();
      frontier.pop_back();
      for (const Link& link : links_[node]) {
        if (std::exchange(found[link.node], found[first]) < 0) frontier.push_back(link.node);
      }
    }
  }
  return found;
}

Matrix NeighbourGraph::times(const Matrix& block) const {
  Matrix product = Matrix::Zero(block.rows(), size());
  parallel_ranges(size(), 1024, [&](Range r) {
    for (Index i = r.begin; i < r.begin + r.size; ++i) {
      for (const Link& link : links_[i]) product.col(i) += link.weight * block.col(link.node);
    }
  });
  return product;
}

}  // namespace gramian::detail
