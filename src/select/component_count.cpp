#include "select/component_count.hpp"

#include <algorithm>
#include <cmath>

namespace gramian::detail {
namespace {

// Over sqrt(n): how far the largest singular value of noise may pass Marchenko and Pastur's edge.
constexpr double kEdgeErrors = 1.5;
// Gavish and Donoho's threshold for a square matrix with known noise, (4 / sqrt 3)^2.
constexpr double kSquareThreshold = 16.0 / 3;

Index count_above(const Vector& variances, double level) {
  return std::max<Index>((variances.array() > level).count(), 1);
}

}  // namespace

Index components_for_variance(const Vector& variances, double wanted) {
  const Index positive = count_above(variances, 0);
  Index count = 1;
  while (count < positive && variances.head(count).sum() < wanted) ++count;
  return count;
}

Index components_above_noise(const Vector& variances, double n, Index columns) {
  const Index rank = count_above(variances, 0);
  const auto d = static_cast<double>(columns);
  if (rank < 2 || 2 * static_cast<double>(rank) < std::min(n - 1, d)) return rank;  // there is no noise
  const double ratio = std::min(n / d, d / n);
  const double threshold = std::pow(((0.56 * ratio - 0.95) * ratio + 1.82) * ratio + 1.43, 2);
  for (Index count = 0; count + 2 <= rank; ++count) {
    const double left = d - static_cast<double>(count);
    const double noise = variances.segment(count, rank - count).sum() / left;
    const bool is_level =
        variances(count) <= noise * std::pow(1 + (std::sqrt(left) + kEdgeErrors) / std::sqrt(n), 2);
    // A few last ones may be level by chance, unless a clear step comes before them.
    if (is_level && (2 * count <= rank || variances(count - 1) > threshold * variances(count))) {
      return std::max<Index>(count, 1);
    }
  }
  return count_above(variances, threshold * (variances(rank / 2) + variances((rank - 1) / 2)) / 2);
}

Index kernel_components_above_noise(const Vector& variances, double n) {
  return count_above(variances, kSquareThreshold * variances.sum() / n);
}

}  // namespace gramian::detail
