#include "data/sparse.hpp"

#include <fmt/format.h>

#include <limits>

#include "gramian/error.hpp"

namespace gramian::detail {

Eigen::Map<const Vector> stored_values(const AnyRows& x) {
  const AnyRows::SparseView view = x.sparse();
  return {view.valuePtr() + view.outerIndexPtr()[0], view.nonZeros()};
}

void SparseBuilder::add(Index column, double value) {
  constexpr std::size_t kMostCells = std::numeric_limits<int>::max();
  if (value == 0) return;
  if (values_.size() == kMostCells) {
    throw DataError(fmt::format("sparse rows may hold {} values at most", kMostCells));
  }
  columns_.push_back(static_cast<int>(column));
  values_.push_back(value);
}

void SparseBuilder::add_row(const AnyRows& x, Index row) {
  for (const auto [column, value] : SparseRow(x, row)) add(column, value);
  end_row();
}

AnyRows SparseBuilder::finish() && {
  const auto kept = std::make_shared<const SparseBuilder>(std::move(*this));
  return {AnyRows::SparseView(kept->rows(), kept->width_, std::ssize(kept->values_), kept->starts_.data(),
                              kept->columns_.data(), kept->values_.data()),
          kept};
}

RowMatrix as_pairs(const AnyRows& x) {
  RowMatrix pairs(stored_values(x).size() + x.rows(), 2);
  for (Index i = 0, next = 0; i < x.rows(); ++i) {
    for (const auto [column, value] : SparseRow(x, i)) {
      pairs.row(next++) << static_cast<double>(column), value;
    }
    pairs.row(next++) << -1, 0;
  }
  return pairs;
}

AnyRows from_pairs(const RowMatrix& pairs, Index columns) {
  SparseBuilder rows(columns);
  for (Index i = 0; i < pairs.rows(); ++i) {
    const double column = pairs.cols() == 2 ? pairs(i, 0) : -2;
    if (!(column >= -1 && column < static_cast<double>(columns) && column == std::floor(column))) {
      throw DataError("a sparse row names a column that is not there");
    }
    column < 0 ? rows.end_row() : rows.add(static_cast<Index>(column), pairs(i, 1));
  }
  return std::move(rows).finish();
}

AnyRows transposed(const AnyRows& x) { return x.sparse().transpose(); }

Vector row_lengths(const AnyRows& x) {
  return Vector::NullaryExpr(x.rows(),
                             [&](Index i) { return stored_values(x.middleRows(i, 1)).stableNorm(); });
}

Matrix sparse_times(const AnyRows& x, const Columns& b) { return x.sparse() * b; }

}  // namespace gramian::detail
