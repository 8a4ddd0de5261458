#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "gramian/types.hpp"

namespace gramian::detail {

struct Neighbour {
  double distance;
  Index row;
  double count;
};

// The rows nearest to one point, nearest first.
struct Neighbourhood {
  std::vector<Neighbour> nearest;
  // The row that the point equals, if any, and the share of that row's count which was left out for its sake.
  std::optional<Index> own;
  double own_share = 0;

  // Calls visit(neighbour, its share) for the nearest `count` observations.
  template <class Visit>
  void visit(double count, const Visit& visit) const {
    double left = count;
    for (auto each = nearest.begin(); each != nearest.end() && left > 0; left -= each++->count) {
      visit(*each, std::min(each->count, left) / count);
    }
  }
  [[nodiscard]] double mean_distance(double count) const;
};

// The rows among which neighbours are found.
struct KnownRows {
  Matrix values;  // distinct
  Vector counts;  // the observations that each stands for
  Vector places;  // in the order in which they came
  // In a series, the rows within so many places of a row are nearly copies of it.
  double window = 0;
};

// Finds for each row of x its nearest `count` observations, and calls visit(its number, them). A point that
// equals a known row is taken for that row, and finds neither itself nor its window.
void for_neighbourhoods(const KnownRows& known, const Matrix& x, double count,
                        const std::function<void(Index, const Neighbourhood&)>& visit);

}  // namespace gramian::detail
