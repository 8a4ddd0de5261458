#include "features/coordinates.hpp"

#include <algorithm>
#include <optional>

#include "core/allocate.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

using linalg::Op;

// A fit holds at most two stores at a time, and needs space for its other work.
bool fits_in_store(Index rows, Index columns) { return matrix_bytes(rows, columns) <= Context::memory() / 4; }

FeatureMap identity_map(Index columns) {
  FeatureMap map;
  map.kernel = Linear{};
  map.scale = Vector::Ones(columns);
  return map;
}

}  // namespace

Coordinates::Coordinates(AnyRows x, const Sample& sample, FeatureMap map, Matrix stored)
    : x_(std::move(x)),
      sample_(&sample),
      map_(std::make_shared<const FeatureMap>(std::move(map))),
      stored_(stored.size() > 0 ? std::make_shared<const Matrix>(std::move(stored)) : nullptr) {}

Coordinates::Coordinates(Matrix stored, const Sample& sample)
    : sample_(&sample),
      map_(std::make_shared<const FeatureMap>(identity_map(stored.cols()))),
      stored_(std::make_shared<const Matrix>(std::move(stored))) {}

bool Coordinates::works_on_raw() const {
  return !stored_ && !edited_ && shift_.size() == 0 && map_->cholesky.size() > 0;
}

void Coordinates::copy_block(Range range, Eigen::Ref<Matrix> out) const {
  if (stored_) {
    out = store().middleRows(range.begin, range.size);
    return;
  }
  if (edited_) return edited_(range, out);
  const Index step = map_->block_rows();
  for (Index at = 0; at < range.size; at += step) {
    const Index size = std::min(step, range.size - at);
    map_->coordinates(inputs({range.begin + at, size}), out.middleRows(at, size));
  }
  if (shift_.size() > 0) out.rowwise() -= shift_.transpose();
}

Columns Coordinates::block(Range range, Matrix& scratch) const {
  if (stored_) return stored_->block(range.begin, 0, range.size, rank());
  scratch.resize(range.size, rank());
  copy_block(range, scratch);
  return scratch;
}

Columns Coordinates::working_block(bool raw, Range range, Matrix& scratch) const {
  if (!raw) return block(range, scratch);
  scratch.resize(range.size, map_->raw_size());
  map_->raw_features(inputs(range), scratch);
  return scratch;
}

Matrix Coordinates::accumulate(Index rows, Index columns, const Accumulate& add) const {
  Matrix total = Matrix::Zero(rows, columns);
  const Partition parts(sample_->rows(), std::clamp<Index>(sample_->rows() / 8 + 1, 512, 4096));
  // Threads are held back if their partial sums would take over half the memory.
  const double affordable = Context::memory() / (4 * matrix_bytes(rows, columns) + 1);
  std::optional<Context> fewer;
  if (affordable < Context::threads()) {
    fewer.emplace(Resources{.n_jobs = std::max(static_cast<int>(affordable), 1)});
  }
  parallel_ordered(parts.count(), [&](Index i) {
    Matrix part = Matrix::Zero(rows, columns);
    Matrix scratch;
    const Range task = parts[i];
    const Index pieces = (task.size + map_->block_rows() - 1) / map_->block_rows();
    const Index step = ((task.size + pieces - 1) / pieces + 15) / 16 * 16;  // whole SIMD panels
    for (Index at = 0; at < task.size; at += step) {
      add({task.begin + at, std::min(step, task.size - at)}, scratch, part);
      Context::poll();
    }
    return [&total, part = std::move(part)] { total += part; };
  });
  if (total.size() > 0) sample_->sum(total);
  return total;
}

Matrix Coordinates::sum_blocks(Index rows, Index columns,
                               const std::function<void(Range, const Columns&, Matrix&)>& add) const {
  return accumulate(rows, columns,
                    [&](Range r, Matrix& scratch, Matrix& total) { add(r, block(r, scratch), total); });
}

void Coordinates::for_each_block(const std::function<void(Range, const Columns&)>& visit) const {
  static_cast<void>(sum_blocks(0, 0, [&](Range r, const Columns& z, Matrix&) { visit(r, z); }));
}

void Coordinates::keep() {
  if (stored_ || !fits_in_store(sample_->rows(), rank())) return;
  Matrix all = allocate(sample_->rows(), rank());
  for_each_block([&](Range r, const Columns& z) { all.middleRows(r.begin, r.size) = z; });
  stored_ = std::make_shared<const Matrix>(std::move(all));
}

Coordinates Coordinates::rebased(const Vector& centre, const Columns& basis) const {
  Coordinates next = *this;
  next.map_ = std::make_shared<const FeatureMap>(map_->then(basis));
  next.shift_ = linalg::transpose_times(basis, shift_.size() > 0 ? Vector(centre + shift_) : centre);
  next.stored_.reset();
  next.edited_ = nullptr;
  if (x_.cols() > 0 && !fits_in_store(sample_->rows(), basis.cols())) return next;
  if (works_on_raw()) {
    next.keep();
    return next;
  }
  Matrix all = allocate(sample_->rows(), basis.cols());
  // Columns may have offsets that would swamp the product, so they are centred first. Features never do.
  const bool centres_first = map_->kernel.is<Linear>() && !centre.isZero(0);
  const Vector offset = linalg::transpose_times(basis, centre);
  for_each_block([&](Range r, const Columns& z) {
    auto out = all.middleRows(r.begin, r.size);
    const Matrix moved = centres_first ? Matrix(z.rowwise() - centre.transpose()) : Matrix();
    linalg::multiply_into(out, centres_first ? Columns(moved) : z, Op::plain, basis, Op::plain);
    if (!centres_first) out.rowwise() -= offset.transpose();
  });
  next.stored_ = std::make_shared<const Matrix>(std::move(all));
  return next;
}

Coordinates Coordinates::edited(Edit edit) const {
  Coordinates next = *this;
  next.x_ = {};
  next.stored_.reset();
  next.edited_ = [source = *this, edit = std::move(edit)](Range range, const Eigen::Ref<Matrix>& out) {
    source.copy_block(range, out);
    edit(range, out);
  };
  return next;
}

Coordinates Coordinates::beside(const Coordinates& other) const {
  Coordinates both = edited({});
  both.map_ = std::make_shared<const FeatureMap>(identity_map(rank() + other.rank()));
  both.shift_.resize(0);
  both.edited_ = [left = *this, right = other](Range range, Eigen::Ref<Matrix> out) {
    left.copy_block(range, out.leftCols(left.rank()));
    right.copy_block(range, out.rightCols(right.rank()));
  };
  return both;
}

Matrix Coordinates::own_rows(const RowList& rows) const {
  if (stored_) return take(store(), rows);
  Matrix z(std::ssize(rows), rank());
  if (edited_) {
    for (Index i = 0; i < z.rows(); ++i) edited_({rows[i], 1}, z.middleRows(i, 1));
    return z;
  }
  const AnyRows x = take_stored(x_, rows);
  parallel_ranges(x.rows(), map_->block_rows(), [&](Range r) {
    map_->coordinates(x.middleRows(r.begin, r.size), z.middleRows(r.begin, r.size));
  });
  if (shift_.size() > 0) z.rowwise() -= shift_.transpose();
  return z;
}

Matrix Coordinates::gather(const RowList& rows) const {
  return sample_->cluster() != nullptr ? Matrix(sample_->stack(own_rows(rows))) : own_rows(rows);
}

Matrix Coordinates::times(const Columns& b) const {
  const bool raw = works_on_raw();
  const Matrix coefficients = raw ? map_->to_raw(b) : Matrix(b);
  Matrix out(sample_->rows(), b.cols());
  static_cast<void>(accumulate(0, 0, [&](Range r, Matrix& scratch, Matrix&) {
    linalg::multiply_into(out.middleRows(r.begin, r.size), working_block(raw, r, scratch), Op::plain,
                          coefficients, Op::plain);
  }));
  return out;
}

Matrix Coordinates::transpose_times(const Columns& r) const {
  const bool raw = sample_->everywhere(works_on_raw());  // all processes must add up the same thing
  Matrix sums =
      accumulate(raw ? map_->raw_size() : rank(), r.cols(), [&](Range range, Matrix& scratch, Matrix& total) {
        linalg::multiply_into(total, working_block(raw, range, scratch), Op::transposed,
                              r.middleRows(range.begin, range.size), Op::plain, 1, 1);
      });
  return raw ? map_->from_raw(std::move(sums)) : sums;
}

Vector Coordinates::mean(const Vector& weights) const {
  return transpose_times(weights) / sample_->sum(weights.sum());
}

}  // namespace gramian::detail
