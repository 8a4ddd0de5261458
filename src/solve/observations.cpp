#include "solve/observations.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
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

// Calls `visit` with the positions among the live rows of each set of rows that are equal in x. False if
// the sample is too large for that; a copy is then one neighbour among many, and does no harm.
bool for_each_cell(const Rows& x, const Sample& sample,
                   const std::function<void(std::span<const Index>)>& visit) {
  const RowList& rows = sample.pilot();
  if (sample.sum(static_cast<double>(rows.size())) < static_cast<double>(sample.live_rows())) return false;
  Vector own_cells(x.rows());
  for (const Index row : rows) own_cells(row) = fingerprint(x, row);
  const Vector cells = sample.on_pilot(own_cells);
  const RowList order = ascending_order(cells);
  for (auto begin = order.begin(), end = begin; begin != order.end(); begin = end) {
    end = std::find_if(begin, order.end(), [&](Index i) { return cells(i) != cells(*begin); });
    visit({&*begin, static_cast<std::size_t>(end - begin)});
  }
  return true;
}

bool are_copies(std::span<const Index> cell, const Columns& targets) {
  return std::all_of(cell.begin(), cell.end(),
                     [&](Index i) { return targets.row(i) == targets.row(cell.front()); });
}

}  // namespace

Matrix held_out_weights(const Rows& x, const Columns& y, const Sample& sample) {
  const RowList& rows = sample.pilot();
  const Vector weights = sample.on_pilot(sample.weights());
  const Matrix targets = sample.gather(y, rows);
  const double unit = sample.total_weight() / sample.count();
  Matrix held = sample.weights().replicate(1, y.cols());
  for_each_cell(x, sample, [&](std::span<const Index> cell) {
    const double total =
        std::accumulate(cell.begin(), cell.end(), 0.0, [&](double sum, Index i) { return sum + weights(i); });
    for (Index t = 0; t < y.cols(); ++t) {
      const bool copies = are_copies(cell, targets.col(t));
      for (const Index i : cell) {
        const Index local = i - sample.first_live_row();
        if (local >= 0 && local < std::ssize(rows)) {
          held(rows[local], t) = copies ? total : std::min(weights(i), unit);
        }
      }
    }
  });
  return held;
}

RowList observation_numbers(const Rows& x, const Columns& y, const Sample& sample) {
  const Matrix targets = sample.gather(y, sample.pilot());
  // At first, the position of each row's first copy.
  RowList numbers(static_cast<std::size_t>(targets.rows()));
  const bool is_small = for_each_cell(x, sample, [&](std::span<const Index> cell) {
    const bool copies = are_copies(cell, targets);
    for (const Index i : cell) numbers[i] = copies ? cell.front() : i;
  });
  if (!is_small) return {};
  for (Index i = 0, next = 0; i < std::ssize(numbers); ++i) {
    numbers[i] = numbers[i] == i ? next++ : numbers[numbers[i]];
  }
  return numbers;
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
