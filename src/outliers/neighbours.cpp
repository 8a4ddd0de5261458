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

// The most rows that `count` observations can be spread over, with those that a point may not use.
Index rows_to_sort(const KnownRows& known, double count) {
  Vector counts = known.counts;
  std::ranges::sort(counts);
  Index size = 0;
  for (double found = 0; size < counts.size() && found < count;) found += counts(size++);
  return std::min(size + 1 + 2 * static_cast<Index>(known.window), counts.size());
}

void leave_out_own(const KnownRows& known, double allowance, Neighbourhood& found) {
  const Neighbour own = found.nearest.front();
  if (own.distance >= kSameValue) return;
  found.own = own.row;
  found.own_share = std::min(allowance / own.count, 1.0);
  for (Neighbour& each : found.nearest) {
    if (std::abs(known.places(each.row) - known.places(own.row)) > known.window) continue;
    each.count = std::max(each.count - (each.row == own.row ? allowance : 1), 0.0);
  }
}

}  // namespace

double Neighbourhood::mean_distance(double count) const {
  double mean = 0;
  visit(count, [&](const Neighbour& each, double share) { mean += share * each.distance; });
  return mean;
}

void for_neighbourhoods(const KnownRows& known, const Matrix& x, double count,
                        const std::function<void(Index, const Neighbourhood&)>& visit) {
  const Matrix& rows = known.values;
  const Vector& counts = known.counts;
  const Vector norms = rows.rowwise().squaredNorm();
  const Index size = rows_to_sort(known, count);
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
      leave_out_own(known, allowance, found);
      visit(r.begin + i, found);
    }
    Context::poll();
  });
}

}  // namespace gramian::detail
