#include "features/pool.hpp"

#include <numeric>

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "kernel/evaluate.hpp"

namespace gramian::detail {
namespace {

// This process's part of a list of global row numbers.
RowList local_rows(const RowList& rows, const Sample& sample) {
  RowList local;
  for (const Index row : rows) {
    check_option(row >= 0 && row < sample.total_rows(), "landmarks", row,
                 fmt::format("a row number must be from 0 to {}", sample.total_rows() - 1));
    if (row >= sample.first_row() && row < sample.first_row() + sample.rows()) {
      local.push_back(row - sample.first_row());
    }
  }
  return local;
}

RowList matching_rows(const RowMatrix& points, const AnyRows& x) {
  RowList rows;
  for (Index i = 0; i < points.rows(); ++i) {
    Index row = 0;
    while (row < x.rows() && to_dense(x.middleRows(row, 1)) != points.row(i)) ++row;
    if (row == x.rows()) {
      throw DataError(
          fmt::format("landmark {} is not a row of the precomputed kernel; give row numbers", i + 1));
    }
    rows.push_back(row);
  }
  return rows;
}

}  // namespace

Pool::Pool(const Inputs& inputs, const RowList& rows)
    : base_(std::make_shared<const FeatureMap>(inputs.base)),
      weights_(inputs.sample.gather(inputs.sample.weights(), rows)) {
  if (is_precomputed()) {
    values_ = inputs.x;
    rows_ = rows;
  } else {
    inputs_ = inputs.base.stored_inputs(gather_stored(inputs.sample, inputs.x, rows));
  }
}

Pool Pool::of_landmarks(const Inputs& inputs, const Projection& projection) {
  Pool pool(inputs, {});
  if (projection.landmark_rows) {
    RowList rows = *projection.landmark_rows;
    std::sort(rows.begin(), rows.end());
    pool = Pool(inputs, local_rows(rows, inputs.sample));
  } else {
    const RowMatrix& points = projection.landmarks.value();
    if (points.cols() != inputs.x.cols()) {
      throw DataError(fmt::format("landmarks has {} columns, but x has {}", points.cols(), inputs.x.cols()));
    }
    check_finite(points, "landmarks");
    if (pool.is_precomputed()) {
      pool.rows_ = matching_rows(points, inputs.x);
    } else {
      pool.inputs_ =
          inputs.base.stored_inputs(is_wide_sparse(inputs.x) ? to_sparse(points) : AnyRows(points));
    }
  }
  pool.weights_ = Vector::Ones(std::max<Index>(pool.inputs_.rows(), std::ssize(pool.rows_)));
  check_option(pool.size() > 0, "landmarks", "[]", "at least one is needed");
  return pool;
}

Pool Pool::subset(const RowList& members) const {
  Pool part;
  part.base_ = base_;
  part.values_ = values_;
  part.weights_ = take(weights_, members);
  if (is_precomputed()) {
    for (const Index member : members) part.rows_.push_back(rows_[member]);
  } else {
    part.inputs_ = take_stored(inputs_, members);
  }
  return part;
}

Pool Pool::detached() const {
  Pool copy = *this;
  if (!is_precomputed()) return copy;
  copy.values_ = RowMatrix(matrix().transpose());
  std::iota(copy.rows_.begin(), copy.rows_.end(), 0);
  return copy;
}

double Pool::detached_bytes() const {
  return is_precomputed() ? matrix_bytes(size(), size()) : bytes_of(inputs_);
}

void Pool::append(const Pool& other) {
  rows_.insert(rows_.end(), other.rows_.begin(), other.rows_.end());
  inputs_ = one_above_other(inputs_, other.inputs_);
  weights_ = end_to_end(weights_, other.weights_);
}

void Pool::tile(Range range, const Pool& other, Range other_range, Eigen::Ref<Matrix> out) const {
  if (!is_precomputed()) {
    evaluate_kernel(base_->kernel, inputs_.middleRows(range.begin, range.size),
                    other.inputs_.middleRows(other_range.begin, other_range.size), out);
    return;
  }
  other.values_.visit([&](const auto& values) {
    for (Index j = 0; j < other_range.size; ++j) {
      const Index row = other.rows_[other_range.begin + j];
      for (Index i = 0; i < range.size; ++i) out(i, j) = values.coeff(row, rows_[range.begin + i]);
    }
  });
}

Matrix Pool::matrix() const {
  Matrix values = allocate(size(), size());
  parallel_ranges(size(), 256, [&](Range r) {
    tile({0, size()}, *this, r, values.middleCols(r.begin, r.size));
  });
  return values;
}

Vector Pool::diagonal() const {
  Vector values(size());
  if (is_precomputed()) {
    for (Index i = 0; i < size(); ++i) values(i) = values_(rows_[i], rows_[i]);
  } else {
    parallel_ranges(size(), 2048, [&](Range r) {
      values.segment(r.begin, r.size) = kernel_diagonal(base_->kernel, inputs_.middleRows(r.begin, r.size));
    });
  }
  check_result(values, "the kernel");
  if (size() > 0 && values.minCoeff() < -1e-6 * values.maxCoeff()) refuse_indefinite_kernel();
  return values.cwiseMax(0);
}

FeatureMap Pool::as_landmarks() const {
  FeatureMap map = *base_;
  map.set_landmarks(inputs_);
  map.landmark_rows = rows_;
  return map;
}

void refuse_indefinite_kernel() {
  throw DataError(
      "the kernel is indefinite: its matrix on these data has a negative eigenvalue, and it must be positive "
      "semi-definite");
}

}  // namespace gramian::detail
