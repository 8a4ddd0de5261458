// A row's mean L1 distance from the nearest share of some known rows: Chazal's distance to a measure.
//
// The share is a few percent, so an index would skip little, and every known row is met in single precision.
#pragma once

#include <optional>
#include <vector>

#include "gramian/types.hpp"

namespace gramian::detail {

struct Neighbourhood {
  double mean_distance;
  double radius;
  // The known row that this one equals, if any, and how much of it was left out for its sake, from 0 to 1.
  std::optional<Index> own;
  double left_out;
};

struct KnownRows {
  RowMatrix points;  // distinct
  Vector counts;     // the observations that each stands for

  // On the calling thread.
  [[nodiscard]] std::vector<Neighbourhood> around(const Rows& x) const;
  // Along each coordinate, from the rows within that radius.
  [[nodiscard]] Vector mean_offsets(const Eigen::RowVectorXd& point, double radius) const;
};

}  // namespace gramian::detail
