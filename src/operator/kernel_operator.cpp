#include "operator/kernel_operator.hpp"

#include <algorithm>
#include <numeric>

#include "core/allocate.hpp"
#include "kernels/products.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

static_assert(KernelOperator::kWidth == simd::kBlockWidth);
// A tile in single precision takes half of the first cache. One in double must repay a call to any kernel.
template <class Number>
constexpr Index kTileSide = std::is_same_v<Number, float> ? 64 : 128;
constexpr Index kStripRows = 512;  // whose sums are added to the others' in double precision
constexpr Index kFewVectors = 4;   // up to here, they are multiplied one at a time

Index rounded_up(Index count, Index step) { return (count + step - 1) / step * step; }

using SingleBlock = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor | Eigen::DontAlign>;

// Vectors in single precision, each over its largest entry. Entries that are lost beside that become 0, since
// their products would be subnormal, and slow.
struct SingleVectors {
  explicit SingleVectors(const Matrix& v)
      : units(v.cwiseAbs().colwise().maxCoeff().cwiseMax(1e-300)),
        block(SingleBlock::Zero(v.rows(), rounded_up(v.cols(), KernelOperator::kWidth))) {
    parallel_ranges(v.rows(), 2048, [&](Range r) {
      const Eigen::ArrayXXd scaled = v.middleRows(r.begin, r.size) * units.cwiseInverse().asDiagonal();
      block.block(r.begin, 0, r.size, v.cols()) = (scaled.abs() > 1e-15).select(scaled, 0.0).cast<float>();
    });
  }

  Vector units;
  SingleBlock block;
};

// Each of these adds T v[row] to sum[column] and, off the diagonal, T' v[column] to sum[row].
void add_both_ways(const float* tile, Index row, Index column, const SingleBlock& v, SingleBlock& sum) {
  simd::add_tile_product(tile, kTileSide<float>, false, &v(row, 0), v.cols(), &sum(column, 0));
  if (row > column) {
    simd::add_tile_product(tile, kTileSide<float>, true, &v(column, 0), v.cols(), &sum(row, 0));
  }
}

template <class Number>
void add_both_ways(const Number* tile, Index row, Index column, const Matrix& v, Matrix& sum) {
  using linalg::Op;
  constexpr Index kSide = kTileSide<Number>;
  if constexpr (std::is_same_v<Number, double>) {
    if (v.cols() > kFewVectors) {
      const Eigen::Map<const Matrix> entries(tile, kSide, kSide);
      const auto add = [&](Op op, Index from, Index to) {
        linalg::multiply_into(sum.middleRows(to, kSide), entries, op, v.middleRows(from, kSide), Op::plain, 1,
                              1);
      };
      add(Op::plain, row, column);
      if (row > column) add(Op::transposed, column, row);
      return;
    }
  }
  Eigen::Matrix<double, kSide, 1> across;
  for (Index t = 0; t < v.cols(); ++t) {
    simd::multiply_both_ways(tile, kSide, &v(row, t), &v(column, t), &sum(column, t), across.data());
    if (row > column) sum.col(t).segment<kSide>(row) += across;
  }
}

// Calls visit(row, column, its number in the strip) for each tile.
template <class Number, class Visit>
void for_each_tile(Range rows, const Visit& visit) {
  const Index end = rows.begin + rows.size;
  for (Index column = 0, number = 0; column < end; column += kTileSide<Number>) {
    for (Index row = std::max(rows.begin, column); row < end; row += kTileSide<Number>) {
      visit(row, column, number++);
    }
  }
}

std::optional<SingleTiles> single_tiles_of(const Pool& pool) {
  if (!SingleTiles::serve(pool.kernel()) || pool.inputs().is_sparse()) return std::nullopt;
  return SingleTiles(pool.kernel(), pool.inputs().doubles());
}

RowList near_members_first(const Pool& pool, const std::optional<SingleTiles>& single) {
  RowList order(pool.size());
  std::iota(order.begin(), order.end(), 0);
  if (!single) return order;
  const std::vector<bool> is_far = single->pack(pool.inputs().doubles()).is_far;
  std::stable_partition(order.begin(), order.end(), [&](Index i) { return !is_far[i]; });
  return order;
}

}  // namespace

double KernelOperator::bytes_for(Index rows) {
  return matrix_bytes(rows + kTileSide<double>, rows + 2 * kTileSide<double>) / 2;
}

KernelOperator::KernelOperator(const Pool& pool, const Sample& sample, const OperatorPlan& plan)
    : sample_(sample),
      diagonal_(pool.diagonal()),  // no entry is larger, so this finds any overflow
      single_(plan.prefers_single ? single_tiles_of(pool) : std::nullopt),
      order_(near_members_first(pool, single_)),
      members_(pool.subset(order_)) {
  const Cluster* cluster = sample.cluster();
  for (Index strip = (pool.size() - 1) / kStripRows; strip >= 0; --strip) {
    if (cluster != nullptr && strip % cluster->size() != cluster->rank()) continue;
    strips_.push_back({{strip * kStripRows, std::min(kStripRows, pool.size() - strip * kStripRows)}});
  }
  if (single_) {
    packed_.emplace(single_->pack(members_.inputs().doubles()));
    fill_store<float>(plan.store_bytes);
  } else {
    fill_store<double>(plan.store_bytes);
  }
}

template <class Number>
void KernelOperator::fill_store(double bytes) {
  constexpr Index kEntries = kTileSide<Number> * kTileSide<Number>;
  Index slots = 0;
  for (Strip& strip : strips_) {
    Index end = slots;
    for_each_tile<Number>(strip.rows, [&](Index, Index, Index) { ++end; });
    if (static_cast<double>(end * kEntries) * sizeof(Number) <= bytes) {
      strip.first_slot = std::exchange(slots, end);
    }
  }
  if (slots == 0) return;
  Context::begin_stage("kernel matrix");
  auto& store = std::get<Tiles<Number>>(stores_) = allocate<Tiles<Number>>(kEntries, slots);
  parallel_for(std::ssize(strips_), [&](Index task) {
    const std::optional<Index> first = strips_[task].first_slot;
    if (!first) return;
    for_each_tile<Number>(strips_[task].rows, [&](Index row, Index column, Index number) {
      compute(row, column, &store(0, *first + number));
    });
    Context::report(static_cast<double>(task) / static_cast<double>(strips_.size()));
  });
}

void KernelOperator::compute(Index row, Index column, float* tile) const {
  single_.value().tile(packed_.value(), column, packed_.value(), row, kTileSide<float>, tile);
}

void KernelOperator::compute(Index row, Index column, double* tile) const {
  constexpr Index kSide = kTileSide<double>;
  const Range down{column, std::min(kSide, members_.size() - column)};
  const Range across{row, std::min(kSide, members_.size() - row)};
  Eigen::Map<Matrix> entries(tile, kSide, kSide);
  if (across.size < kSide) entries.setZero();
  members_.tile(down, members_, across, entries.topLeftCorner(down.size, across.size));
}

Matrix KernelOperator::padded(const Columns& v) const {
  Matrix block = Matrix::Zero(rounded_up(v.rows(), kTileSide<double>), v.cols());
  block.topRows(v.rows()) = v(order_, Eigen::indexing::all);
  return block;
}

template <class Number, class Block>
Matrix KernelOperator::sweep(const Block& v) const {
  const auto& store = std::get<Tiles<Number>>(stores_);
  using Sums = std::conditional_t<Block::IsRowMajor, RowMatrix, Matrix>;
  Sums sums = Sums::Zero(v.rows(), v.cols());
  parallel_ordered(std::ssize(strips_), [&](Index task) {
    const Strip& strip = strips_[task];
    const bool is_stored = strip.first_slot && store.size() > 0;
    Block part = Block::Zero(std::min(strip.rows.begin + kStripRows, v.rows()), v.cols());
    Tiles<Number> scratch(kTileSide<Number>, kTileSide<Number>);
    for_each_tile<Number>(strip.rows, [&](Index row, Index column, Index number) {
      if (!is_stored) compute(row, column, scratch.data());
      const Number* tile = is_stored ? &store(0, *strip.first_slot + number) : scratch.data();
      add_both_ways(tile, row, column, v, part);
    });
    return [&sums, part = std::move(part)] { sums.topRows(part.rows()) += part.template cast<double>(); };
  });
  Matrix product(members_.size(), v.cols());
  product(order_, Eigen::indexing::all) = sums.topRows(members_.size());
  sample_.sum(product);
  return product;
}

Matrix KernelOperator::exact_times(const Columns& v) const { return sweep<double>(padded(v)); }

Matrix KernelOperator::times(const Columns& v) const {
  if (!single_) return exact_times(v);
  if (v.cols() <= kFewVectors) return sweep<float>(padded(v));
  const SingleVectors single(padded(v));
  return sweep<float>(single.block).leftCols(v.cols()) * single.units.asDiagonal();
}

// A wide block also has its short sums in single precision.
double KernelOperator::rounding(Index vectors) const {
  return single_ ? (vectors <= kFewVectors ? 2e-7 : 1e-6) * diagonal_.maxCoeff() : exact_rounding();
}

Matrix KernelOperator::at_rows(const AnyRows& x, const Columns& v) const {
  if (!single_ || !packed_) return members_.as_landmarks().then(take(v, order_)).apply(x);
  constexpr Index kSide = kTileSide<float>;
  const SingleVectors single(padded(v));
  const Index width = single.block.cols();
  Matrix product = allocate(x.rows(), v.cols());
  const Index strips = rounded_up(x.rows(), kStripRows) / kStripRows;
  parallel_for(strips, [&](Index task) {
    const Index begin = task * kStripRows;
    const RowMatrix rows =
        members_.base().kernel_inputs(x.middleRows(begin, std::min(kStripRows, x.rows() - begin)));
    const SingleTiles::Packed packed = single_->pack(rows);
    SingleBlock part = SingleBlock::Zero(rounded_up(rows.rows(), kSide), width);
    Tiles<float> tile(kSide, kSide);
    for (Index column = 0; column < members_.size(); column += kSide) {
      for (Index row = 0; row < part.rows(); row += kSide) {
        single_->tile(packed, row, *packed_, column, kSide, tile.data());
        simd::add_tile_product(tile.data(), kSide, false, &single.block(column, 0), width, &part(row, 0));
      }
    }
    product.middleRows(begin, rows.rows()) =
        part.topLeftCorner(rows.rows(), v.cols()).cast<double>() * single.units.asDiagonal();
    Context::report(static_cast<double>(task) / static_cast<double>(strips));
  });
  return product;
}

}  // namespace gramian::detail
