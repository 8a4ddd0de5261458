#include "regression/observations.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/quantile.hpp"
#include "core/random.hpp"

namespace gramian::detail {
namespace {

// 52 bits, so that it travels between processes as a double.
double fingerprint(const Rows& x, Index row) {
  std::uint64_t hash = 0;
  for (Index j = 0; j < x.cols(); ++j) hash = keyed_bits(hash, std::bit_cast<std::uint64_t>(x(row, j) + 0.0));
  return static_cast<double>(hash >> 12U);
}

}  // namespace

Matrix held_out_weights(const Rows& x, const Columns& y, const Sample& sample) {
  Matrix held = sample.weights().replicate(1, y.cols());
  const RowList& rows = sample.pilot();
  // In a larger sample a copy is one neighbour among many, and does no harm.
  if (sample.sum(static_cast<double>(rows.size())) < static_cast<double>(sample.live_rows())) return held;

  Vector own_cells(x.rows());
  for (const Index row : rows) own_cells(row) = fingerprint(x, row);
  const Vector cells = sample.on_pilot(own_cells);
  const Vector weights = sample.on_pilot(sample.weights());
  const Matrix targets = sample.gather(y, rows);
  RowList order(static_cast<std::size_t>(cells.size()));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return cells(a) < cells(b); });

  const double unit = sample.total_weight() / sample.count();
  for (auto begin = order.begin(), end = begin; begin != order.end(); begin = end) {
    end = std::find_if(begin, order.end(), [&](Index i) { return cells(i) != cells(*begin); });
    const double total =
        std::accumulate(begin, end, 0.0, [&](double sum, Index i) { return sum + weights(i); });
    for (Index t = 0; t < y.cols(); ++t) {
      const bool copies =
          std::all_of(begin, end, [&](Index i) { return targets(i, t) == targets(*begin, t); });
      for (auto i = begin; i != end; ++i) {
        const Index local = *i - sample.first_live_row();
        if (local >= 0 && local < std::ssize(rows))
          held(rows[local], t) = copies ? total : std::min(weights(*i), unit);
      }
    }
  }
  return held;
}

Observations::Observations(const Sample& whole, Vector row_weights, Vector held_weights)
    : sample(whole), shares(std::move(row_weights)), held(std::move(held_weights)) {
  count = sample.sum((shares.array() > 0).select(shares.cwiseQuotient(held), 0.0).sum());
  const double total = sample.sum(shares.sum());
  held = (shares.array() > 0).select(held / total, 0.0);
  shares /= total;
}

double Observations::mean(const Values& values) const {
  return sample.sum((shares.array() > 0).select(shares.cwiseProduct(values), 0.0).sum());
}

double Observations::quantile(const Values& values, double share) const {
  return detail::quantile(sample.on_pilot(values), sample.on_pilot(shares), share);
}

double Observations::z_score(const Values& values) const {
  const double variance = mean(held.cwiseProduct(values.cwiseAbs2()));
  return variance > 0 ? mean(values) / std::sqrt(variance) : 0;
}

}  // namespace gramian::detail
