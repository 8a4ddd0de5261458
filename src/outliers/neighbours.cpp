#include "outliers/neighbours.hpp"

#include <algorithm>
#include <cmath>

#include "core/context.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// Of all observations. A value that a stuck sensor repeats must not vouch for itself, but a common one may.
constexpr double kOwnCopies = 0.02;
constexpr double kSameValue = 1e-9;

// The most rows that `count` observations can be spread over, and one more for a point's own.
Index rows_to_sort(Vector counts, double count) {
  std::ranges::sort(counts);
  Index size = 0;
  for (double found = 0; size < counts.size() && found < count;) found += counts(size++);
  return std::min(size + 1, counts.size());
}

}  // namespace

double Neighbourhood::mean_distance(double count) const {
  double mean = 0;
  visit(count, [&](const Neighbour& each, double share) { mean += share * each.distance; });
  return mean;
}

void for_neighbourhoods(const Matrix& rows, const Vector& counts, const Matrix& x, double count,
                        const std::function<void(Index, const Neighbourhood&)>& visit) {
  const Vector norms = rows.rowwise().squaredNorm();
  const Index size = rows_to_sort(counts, count);
  const double allowance = std::max(kOwnCopies * counts.sum(), 1.0);
  parallel_ranges(x.rows(), 64, [&](Range r) {
    const Matrix products = linalg::times_transpose(rows, x.middleRows(r.begin, r.size));
    std::vector<std::pair<double, Index>> order(static_cast<std::size_t>(rows.rows()));
    for (Index i = 0; i < r.size; ++i) {
      const auto point = x.row(r.begin + i);
      for (Index j = 0; j < rows.rows(); ++j) order[j] = {norms(j) - 2 * products(j, i), j};
      std::ranges::nth_element(order, order.begin() + size - 1);
      std::sort(order.begin(), order.begin() + size);
      Neighbourhood found;
      const double norm = point.squaredNorm();
      for (Index k = 0; k < size; ++k) {
        const auto [square, row] = order[k];
        // Short distances drown in the rounding of the norms.
        const bool is_short = square + norm < 1e-6 * norm;
        found.nearest.push_back(
            {is_short ? (rows.row(row) - point).norm() : std::sqrt(std::max(square + norm, 0.0)), row,
             counts(row)});
      }
      if (Neighbour& first = found.nearest.front(); first.distance < kSameValue) {
        found.own = first.row;
        found.own_share = std::min(allowance / first.count, 1.0);
        first.count *= 1 - found.own_share;
      }
      visit(r.begin + i, found);
    }
    Context::poll();
  });
}

}  // namespace gramian::detail
