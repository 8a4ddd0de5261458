// Weighted k-means: Lloyd's iteration from Arthur and Vassilvitskii's random start.
#pragma once

#include "core/sample.hpp"

namespace gramian::linalg {

struct Centroids {
  Matrix centres;          // one in each row; fewer than were asked for, if the points are
  detail::RowList labels;  // each point's nearest
  Vector shares;           // of the weight
  double error = 0;        // the mean squared distance of a point from its centre
};

struct KMeansPlan {
  Index count;
  int starts;  // of which the best is kept
  int most_steps;
  std::uint64_t seed;
};

[[nodiscard]] Centroids k_means(const Matrix& points, const Vector& weights, const KMeansPlan& plan);

}  // namespace gramian::linalg
