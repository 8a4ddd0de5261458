#include "features/subsample.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"

namespace gramian::detail {

Subsample::Subsample(const Coordinates& coordinates, const Vector& row_weights, Index size)
    : rows(coordinates.sample().draw(size, Stream::pilot)),
      z(coordinates.gather(rows)),
      weights(coordinates.sample().gather(row_weights, rows)),
      is_whole(size >= coordinates.sample().live_rows()) {}

RowMatrix varied_rows(const Rows& x, Index count) {
  RowList order = Random(0).permutation(x.rows());
  const Index size = std::min(count, x.rows());
  Index free = size;  // the rows from here on were put in for a column's sake
  for (Index j = 0; j < x.cols() && size < x.rows() && 2 * free > size; ++j) {
    const double first = x(order.front(), j);
    const auto other = std::ranges::find_if(order, [&](Index row) {
      return x(row, j) != first && !(std::isnan(first) && std::isnan(x(row, j)));
    });
    if (other == order.end() || other - order.begin() < size / 2) continue;
    if (const Index place = other - order.begin(); place < free || place >= size) {
      std::swap(order[--free], *other);
    }
  }
  order.resize(size);
  return take_rows(x, order);
}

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
