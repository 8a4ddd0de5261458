#include "select/neighbourhoods.hpp"

#include <set>

#include "core/quantile.hpp"

namespace gramian::detail {

Matrix in_own_spreads(const Rows& x, const RowList& rows) {
  Matrix points = x.array().isNaN().select(0.0, x);
  const Vector even = Vector::Ones(std::ssize(rows));
  for (auto column : points.colwise()) {
    column.array() -= median(column(rows), even);
    const double spread = positive_median(column(rows).cwiseAbs(), even);
    column = (column / (spread > 0 ? spread : std::max(column.cwiseAbs().maxCoeff(), 1e-300)))
                 .cwiseMax(-1e6)
                 .cwiseMin(1e6);
  }
  return points;
}

bool Neighbourhoods::suit(const AnyRows& x, const Sample& sample) {
  constexpr Index kMostCells = 2'000'000;
  return sample.live_rows() >= kFewestRows && x.cols() <= kMostSpelledOutColumns &&
         sample.live_rows() * (x.cols() + 10) <= kMostCells;
}

Neighbourhoods::Neighbourhoods(const Rows& x)
    : probes(Sample(x.rows()).draw(kProbes, Stream::pilot)),
      points(in_own_spreads(x, probes)),
      index_(points) {
  for (Index j = 0; j < points.cols(); ++j) {
    const Vector values = points(probes, j);
    if (4 * std::ssize(std::set(values.begin(), values.end())) > values.size()) continuous.push_back(j);
  }
}

std::vector<Neighbourhoods::Matches> Neighbourhoods::of(const RowList& rows) const {
  std::vector<Matches> all(rows.size());
  index_.for_nearest(take(points, rows), kNeighbours + 2, [&](Index i, Matches& found) {
    std::erase_if(found, [&](const auto& match) { return match.row == rows[i]; });
    found.resize(kNeighbours + 1);
    all[i] = std::move(found);
  });
  return all;
}

double Neighbourhoods::share_of_probes(const std::function<bool(Index)>& holds) const {
  return Vector::NullaryExpr(std::ssize(probes), [&](Index p) { return holds(p) ? 1.0 : 0.0; }).mean();
}

}  // namespace gramian::detail
