#include "features/subsample.hpp"

#include <algorithm>

namespace gramian::detail {

Subsample::Subsample(const Coordinates& coordinates, const Vector& row_weights, Index size)
    : rows(coordinates.sample().draw(size, Stream::pilot)),
      z(coordinates.gather(rows)),
      weights(coordinates.sample().gather(row_weights, rows)),
      is_whole(size >= coordinates.sample().live_rows()) {}

Vector signs_of(const Coordinates& scores, const Vector& weights) {
  const Subsample pilot(scores, weights, std::clamp<Index>(20'000'000 / (scores.rank() + 1), 2000, 30'000));
  Vector signs(scores.rank());
  for (Index j = 0; j < signs.size(); ++j) {
    const Vector sizes = (pilot.weights.array() > 0).select(pilot.z.col(j).cwiseAbs(), 0.0);
    const double large = (1 - 1e-7) * sizes.maxCoeff();
    const Index row =
        std::find_if(sizes.begin(), sizes.end(), [&](double size) { return size >= large; }) - sizes.begin();
    signs(j) = row < sizes.size() && pilot.z(row, j) < 0 ? -1 : 1;
  }
  return signs;
}

}  // namespace gramian::detail
