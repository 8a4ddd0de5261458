#include "projection/pool.hpp"

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "kernel/evaluate.hpp"
#include "kernel/traits.hpp"
#include "linalg/linalg.hpp"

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

RowList matching_rows(const RowMatrix& points, const Rows& x) {
  RowList rows;
  for (Index i = 0; i < points.rows(); ++i) {
    Index row = 0;
    while (row < x.rows() && x.row(row) != points.row(i)) ++row;
    if (row == x.rows()) {
      throw DataError(
          fmt::format("landmark {} is not a row of the precomputed kernel; give row numbers", i + 1));
    }
    rows.push_back(row);
  }
  return rows;
}

}  // namespace

Pool::Pool(const Problem& problem, const RowList& rows)
    : problem_(&problem), weights_(problem.sample.gather(problem.sample.weights(), rows)) {
  if (is_precomputed()) {
    rows_ = rows;
  } else {
    inputs_ = problem.base.kernel_inputs(problem.sample.gather_rows(problem.x, rows));
  }
}

Pool Pool::of_landmarks(const Problem& problem) {
  const Projection& projection = problem.options.projection;
  Pool pool(problem);
  if (projection.landmark_rows) {
    RowList rows = *projection.landmark_rows;
    std::sort(rows.begin(), rows.end());
    pool = Pool(problem, local_rows(rows, problem.sample));
  } else {
    const RowMatrix& points = projection.landmarks.value();
    if (points.cols() != problem.x.cols()) {
      throw DataError(fmt::format("landmarks has {} columns, but x has {}", points.cols(), problem.x.cols()));
    }
    check_finite(points, "landmarks");
    if (pool.is_precomputed()) {
      pool.rows_ = matching_rows(points, problem.x);
    } else {
      pool.inputs_ = problem.base.kernel_inputs(points);
    }
  }
  pool.weights_ = Vector::Ones(std::max<Index>(pool.inputs_.rows(), std::ssize(pool.rows_)));
  check_option(pool.size() > 0, "landmarks", "[]", "at least one is needed");
  return pool;
}

Pool Pool::subset(const RowList& members) const {
  Pool part(*problem_);
  part.weights_ = take(weights_, members);
  if (is_precomputed()) {
    for (const Index member : members) part.rows_.push_back(rows_[member]);
  } else {
    part.inputs_ = take_rows(inputs_, members);
  }
  return part;
}

void Pool::append(const Pool& other) {
  rows_.insert(rows_.end(), other.rows_.begin(), other.rows_.end());
  inputs_.conservativeResize(inputs_.rows() + other.inputs_.rows(), Eigen::NoChange);
  inputs_.bottomRows(other.inputs_.rows()) = other.inputs_;
  weights_.conservativeResize(size() + other.size());
  weights_.tail(other.size()) = other.weights_;
}

void Pool::tile(Range range, const Pool& other, Range other_range, Eigen::Ref<Matrix> out) const {
  if (!is_precomputed()) {
    evaluate_kernel(problem_->base.kernel, inputs_.middleRows(range.begin, range.size),
                    other.inputs_.middleRows(other_range.begin, other_range.size), out);
    return;
  }
  for (Index j = 0; j < other_range.size; ++j) {
    const auto values = problem_->x.row(other.rows_[other_range.begin + j]);
    for (Index i = 0; i < range.size; ++i) out(i, j) = values(rows_[range.begin + i]);
  }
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
    for (Index i = 0; i < size(); ++i) values(i) = problem_->x(rows_[i], rows_[i]);
  } else {
    parallel_ranges(size(), 2048, [&](Range r) {
      values.segment(r.begin, r.size) =
          kernel_diagonal(problem_->base.kernel, inputs_.middleRows(r.begin, r.size));
    });
  }
  check_result(values, "the kernel");
  if (size() > 0 && values.minCoeff() < -1e-6 * values.maxCoeff()) refuse_indefinite_kernel();
  return values.cwiseMax(0);
}

FeatureMap Pool::as_landmarks() const {
  FeatureMap map = problem_->base;
  map.raw = FeatureMap::Raw::landmarks;
  map.landmarks = inputs_;
  map.landmark_rows = rows_;
  return map;
}

void check_positive_definite(const Pool& pool) {
  Matrix values = pool.matrix();
  const double largest = values.cwiseAbs().maxCoeff();
  if (largest == 0) return;
  values /= largest;
  // Both tolerances let a matrix pass that was computed in single precision.
  if ((values - values.transpose()).cwiseAbs().maxCoeff() > 1e-5) {
    throw DataError("the kernel is not symmetric: k(a, b) differs from k(b, a) on these data");
  }
  values.diagonal().array() += 1e-6 * values.norm();
  if (!linalg::cholesky_in_place(values)) refuse_indefinite_kernel();
}

void refuse_indefinite_kernel() {
  throw DataError(
      "the kernel is indefinite: its matrix on these data has a negative eigenvalue, and it must be positive "
      "semi-definite");
}

}  // namespace gramian::detail
