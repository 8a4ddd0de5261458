#include "outliers/neighbours.hpp"

#include <algorithm>
#include <cmath>

#include "core/context.hpp"
#include "operator/neighbour_index.hpp"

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
  const NeighbourIndex index(known.values);
  const Index size = rows_to_sort(known, count);
  const double allowance = std::max(kOwnCopies * known.counts.sum(), 1.0);
  parallel_ranges(x.rows(), 64, [&](Range r) {
    const auto matches = index.nearest(x.middleRows(r.begin, r.size), size);
    for (Index i = 0; i < r.size; ++i) {
      Neighbourhood found;
      for (const auto& [square, row] : matches[i]) {
        found.nearest.push_back({std::sqrt(square), row, known.counts(row)});
      }
      leave_out_own(known, allowance, found);
      visit(r.begin + i, found);
    }
    Context::poll();
  });
}

}  // namespace gramian::detail
