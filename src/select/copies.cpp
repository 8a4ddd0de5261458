// A rounded copy is found by a gap. Under any continuous law, at least as many pairs of rows lie between the
// distances r and 2 r as within r. So if far more lie within r, they are no independent draws.
#include "select/copies.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/allocate.hpp"
#include "core/context.hpp"
#include "core/quantile.hpp"
#include "core/random.hpp"
#include "data/sparse.hpp"
#include "select/near_copies.hpp"
#include "select/neighbourhoods.hpp"

namespace gramian::detail {
namespace {

constexpr Index kAlwaysSearched = 30'000;  // rows
constexpr Index kWindow = 16;  // the earlier rows, in the order of a sketch, that a row is compared with
constexpr int kRadii = 24;     // they halve from a thirtieth of a column's spread
constexpr double kWidestRadius = 1.0 / 32;

// Random combinations of the columns, each on its own scale, which keep distances roughly. A gap counts as 0.
Matrix sketch(const AnyRows& values, Index count, const Sample& sample) {
  const Matrix drawn = gather_dense(sample, values, sample.draw(256, Stream::pilot));
  const Vector even = Vector::Ones(drawn.rows());
  Random random(0, static_cast<std::uint64_t>(count));
  Vector centre(values.cols());
  RowMatrix mixing(count, values.cols());
  for (Index j = 0; j < values.cols(); ++j) {
    const Vector column = drawn.col(j).array().isNaN().select(0.0, drawn.col(j));
    centre(j) = median(column, even);
    const double spread = positive_median((column.array() - centre(j)).abs().matrix(), even);
    for (double& each : mixing.col(j)) {
      each = (count == 1 ? 1 + random.uniform() : random.normal()) / (spread > 0 ? spread : 1) /
             std::sqrt(static_cast<double>(values.cols()));
    }
  }
  Matrix sketches(values.rows(), count);
  parallel_ranges(values.rows(), 4096, [&](Range r) {
    Vector offsets(values.cols());
    for (Index i = r.begin; i < r.begin + r.size; ++i) {
      for (Index j = 0; j < offsets.size(); ++j) offsets(j) = values(i, j) - centre(j);
      offsets = offsets.array().isNaN().select(0.0, offsets);
      sketches.row(i) =
          mixing.lazyProduct(offsets).unaryExpr([](double v) { return std::isfinite(v) ? v : 1e300; });
    }
  });
  return sketches;
}

// A few random combinations stand for wide sparse rows.
AnyRows narrowed(const AnyRows& x) {
  constexpr Index kCombinations = 4;
  if (!is_wide_sparse(x)) return x;
  Random random(0);
  return sparse_times(x,
                      Matrix::NullaryExpr(x.cols(), kCombinations, [&] { return random.uniform() - 0.5; }));
}

}  // namespace

std::optional<Copies> Copies::find(const AnyRows& x, const Columns& y, const Sample& sample) {
  const Index n = sample.live_rows();
  if (n > kAlwaysSearched && matrix_bytes(n, 16 + 2 * y.cols()) > sample.shared_memory() / 2) {
    return std::nullopt;
  }
  const RowList live = sample.live();
  Matrix sketches(x.rows(), 3);
  sketches << sketch(narrowed(x), 2, sample), sketch(y, 1, sample);

  Copies copies;
  copies.cells_ = sample.gather(fingerprints(x), live);
  copies.targets_ = sample.gather(y, live);
  copies.join_roundings(sample.gather(sketches, live));
  if (!sample.is_dependent() && Neighbourhoods::suit(x, sample)) {
    copies.join_made_rows(gather_dense(sample, x, live));
  }
  return copies;
}

// The rows are put in order, so that theirs changes nothing.
void Copies::join_made_rows(const RowMatrix& x) {
  std::map<double, Index> places;
  RowList distinct;
  for (const Index row : lexicographic_order(x)) {
    if (places.try_emplace(cells_(row), std::ssize(distinct)).second) distinct.push_back(row);
  }
  RowList firsts(x.rows());
  for (Index row = 0; row < x.rows(); ++row) firsts[row] = distinct[places.at(cells_(row))];
  const Matrix y = targets_.cols() > 0 ? targets_ : Matrix::Zero(x.rows(), 1);
  const Matrix differences = y - take(y, firsts);
  const Index differing = (differences.array() != 0).rowwise().any().count();
  if (4 * differing > x.rows() &&
      are_repeats_copies(take_rows(x, distinct), take(y, distinct),
                         differences.colwise().squaredNorm() / static_cast<double>(differing))) {
    targets_ = take(targets_, firsts);
    has_made_rows_ = true;
    return;
  }
  const RowList leaders = find_near_copies(take_rows(x, distinct), take(y, distinct));
  has_made_rows_ = !leaders.empty();
  for (Index row = 0; row < x.rows() && has_made_rows_; ++row) {
    const Index own = places.at(cells_(row));
    if (leaders[own] == own) continue;
    cells_(row) = cells_(distinct[leaders[own]]);
    if (targets_.cols() > 0) targets_.row(row) = y.row(distinct[leaders[own]]);
  }
}

void Copies::join_roundings(const RowMatrix& sketches) {
  const RowList order = ascending_order(Vector(sketches.col(0) + sketches.col(2)));
  const RowMatrix sorted = take_rows(sketches, order);
  const auto distance = [&](Index a, Index b) {
    return (sorted.row(a) - sorted.row(b)).cwiseAbs().maxCoeff();
  };

  // Exact copies would multiply one chance pair.
  RowList distinct;
  for (Index a = 0; a < sorted.rows(); ++a) {
    if (a == 0 || distance(a, a - 1) > 0) distinct.push_back(a);
  }
  // within(k) counts the pairs with a different x that lie within the k-th radius.
  Vector within = Vector::Zero(kRadii);
  double pairs = 0;
  for (Index i = 1; i < std::ssize(distinct); ++i) {
    for (Index j = std::max<Index>(i - kWindow, 0); j < i; ++j) {
      ++pairs;
      const double gap = distance(distinct[i], distinct[j]);
      if (gap > kWidestRadius || cells_(order[distinct[i]]) == cells_(order[distinct[j]])) continue;
      within.head(std::min<Index>(std::ilogb(kWidestRadius / (gap + 1e-300)) + 1, kRadii)).array() += 1;
    }
  }
  // A row's whole window lies within a wide radius if the rows are dense, which is no gap.
  const auto is_gap = [&](Index k) {
    return within(k) > 8 + 10 * (within(k - 1) - within(k)) && within(k) < pairs / 2;
  };
  Index k = 1;
  while (k < kRadii && !is_gap(k)) ++k;
  if (k == kRadii) return;

  for (Index a = 1; a < sorted.rows(); ++a) {
    for (Index b = std::max<Index>(a - kWindow, 0); b < a; ++b) {
      if (distance(a, b) > std::ldexp(kWidestRadius, static_cast<int>(-k))) continue;
      cells_(order[a]) = cells_(order[b]);
      if (targets_.cols() > 0) targets_.row(order[a]) = targets_.row(order[b]);
      break;
    }
  }
}

void Copies::for_each_cell(const std::function<void(std::span<const Index>)>& visit) const {
  const RowList order = ascending_order(cells_);
  for (auto begin = order.begin(), end = begin; begin != order.end(); begin = end) {
    end = std::find_if(begin, order.end(), [&](Index i) { return cells_(i) != cells_(*begin); });
    visit({&*begin, static_cast<std::size_t>(end - begin)});
  }
}

}  // namespace gramian::detail
