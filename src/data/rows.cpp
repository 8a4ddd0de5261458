#include "data/rows.hpp"

#include <bit>
#include <cmath>

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/quantile.hpp"
#include "core/random.hpp"
#include "data/sparse.hpp"

namespace gramian::detail {
namespace {

constexpr Index kScannedRows = 4096;

// Calls visit(column, value) for each cell of a dense row, and for each stored one of a sparse row.
template <class Visit>
void for_each_cell(const AnyRows& x, Index row, const Visit& visit) {
  if (x.is_sparse()) {
    for (const auto [column, value] : SparseRow(x, row)) visit(column, value);
  } else {
    for (Index j = 0; j < x.cols(); ++j) visit(j, x.is_single() ? x.floats()(row, j) : x.doubles()(row, j));
  }
}

void copy_row(const AnyRows& x, Index row, double* out) {
  if (x.is_sparse()) std::fill_n(out, x.cols(), 0.0);
  if (x.is_sparse() || x.is_single()) return for_each_cell(x, row, [&](Index j, double v) { out[j] = v; });
  std::copy_n(x.doubles().data() + row * x.doubles().outerStride(), x.cols(), out);
}

void check_order(const AnyRows& x) {
  for (Index row = 0; row < x.rows(); ++row) {
    Index last = -1;
    for (const auto [column, value] : SparseRow(x, row)) {
      if (column <= std::exchange(last, column) || column >= x.cols()) {
        throw DataError(fmt::format("sparse row {} lists column {}; its columns must increase, from 1 to {}",
                                    row + 1, column + 1, x.cols()));
      }
    }
  }
}

bool are_finite(const AnyRows& x) {
  if (x.is_sparse()) return stored_values(x).allFinite();
  return x.is_single() ? (x.floats().array() * 0.0F).sum() == 0 : (x.doubles().array() * 0.0).sum() == 0;
}

}  // namespace

void check_cells(const AnyRows& x, std::string_view name, std::optional<bool> allows_gaps) {
  if (x.is_sparse()) check_order(x);
  const Partition parts(x.rows(), 4 * kScannedRows);
  std::vector<char> finite(static_cast<std::size_t>(parts.count()));
  parallel_for(parts.count(), [&](Index i) {
    finite[i] = static_cast<char>(are_finite(x.middleRows(parts[i].begin, parts[i].size)));
  });
  const auto first_bad = std::ranges::find(finite, 0);
  if (first_bad == finite.end()) return;
  for (Index row = parts[first_bad - finite.begin()].begin; row < x.rows(); ++row) {
    for_each_cell(x, row, [&](Index column, double value) {
      if (std::isfinite(value) || (allows_gaps == true && std::isnan(value))) return;
      refuse_cell(name, value, row, column,
                  allows_gaps.has_value() && std::isnan(value)
                      ? ", and this model does not impute; see the option missing"
                      : "");
    });
  }
}

void check_codes(const AnyRows& x, const RowList& columns) {
  constexpr double kLargestCode = 1 << 24;
  for (Index row = 0; row < x.rows(); ++row) {
    for (const Index column : columns) {
      const double code = x(row, column);
      if (std::isnan(code) || (code == std::floor(code) && std::abs(code) <= kLargestCode)) continue;
      throw DataError(
          fmt::format("x is {} at row {}, column {}; a category's code must be a whole number up to {}", code,
                      row + 1, column + 1, kLargestCode));
    }
  }
}

RowMatrix to_dense(const AnyRows& x) {
  RowMatrix dense(x.rows(), x.cols());
  for (Index i = 0; i < x.rows(); ++i) copy_row(x, i, dense.data() + i * x.cols());
  return dense;
}

AnyRows to_sparse(const AnyRows& x) {
  if (x.is_sparse()) return x;
  SparseBuilder sparse(x.cols());
  for (Index i = 0; i < x.rows(); ++i) {
    for_each_cell(x, i, [&](Index column, double value) { sparse.add(column, value); });
    sparse.end_row();
  }
  return std::move(sparse).finish();
}

AnyRows own_copy(const AnyRows& x) {
  return is_wide_sparse(x) ? one_above_other(x, x.middleRows(0, 0)) : AnyRows(to_dense(x));
}

double bytes_of(const AnyRows& x) {
  return x.is_sparse() ? 1.5 * matrix_bytes(stored_values(x).size() + x.rows(), 1)
                       : matrix_bytes(x.rows(), x.cols());
}

Vector column_of(const AnyRows& x, Index column) {
  return Vector::NullaryExpr(x.rows(), [&](Index i) { return x(i, column); });
}

Index count_gaps(const AnyRows& x) {
  Index count = 0;
  for (Index i = 0; i < x.rows(); ++i) {
    for_each_cell(x, i, [&](Index, double value) { count += std::isnan(value) ? 1 : 0; });
  }
  return count;
}

RowMatrix take_rows(const AnyRows& x, const RowList& rows) {
  RowMatrix taken(std::ssize(rows), x.cols());
  for (Index i = 0; i < taken.rows(); ++i) copy_row(x, rows[i], taken.data() + i * x.cols());
  return taken;
}

RowMatrix gather_dense(const Sample& sample, const AnyRows& x, const RowList& rows) {
  return sample.stack(take_rows(x, rows));
}

AnyRows take_stored(const AnyRows& x, const RowList& rows) {
  if (!is_wide_sparse(x)) return take_rows(x, rows);
  SparseBuilder taken(x.cols());
  for (const Index row : rows) taken.add_row(x, row);
  return std::move(taken).finish();
}

AnyRows gather_stored(const Sample& sample, const AnyRows& x, const RowList& rows) {
  return is_wide_sparse(x) ? stack_stored(sample, take_stored(x, rows)) : gather_dense(sample, x, rows);
}

AnyRows stack_stored(const Sample& sample, const AnyRows& local) {
  if (sample.cluster() == nullptr) return local;
  if (!local.is_sparse()) return sample.stack(to_dense(local));
  return from_pairs(sample.stack(as_pairs(local)), local.cols());
}

AnyRows one_above_other(const AnyRows& top, const AnyRows& bottom) {
  const Index columns = std::max(top.cols(), bottom.cols());  // rows that are not there may have none
  if (top.is_sparse() || bottom.is_sparse()) {
    SparseBuilder both(columns);
    for (const AnyRows& part : {to_sparse(top), to_sparse(bottom)}) {
      for (Index i = 0; i < part.rows(); ++i) both.add_row(part, i);
    }
    return std::move(both).finish();
  }
  RowMatrix both(top.rows() + bottom.rows(), columns);
  for (Index i = 0; i < both.rows(); ++i) {
    copy_row(i < top.rows() ? top : bottom, i < top.rows() ? i : i - top.rows(), both.data() + i * columns);
  }
  return both;
}

void refuse_wide_sparse(const AnyRows& x, std::string_view what, std::string_view remedy) {
  if (!is_wide_sparse(x)) return;
  throw DataError(fmt::format("{} takes sparse rows of at most {} columns, and x has {}; {}", what,
                              kMostSpelledOutColumns, x.cols(), remedy));
}

MergedRows merge_copies(const Rows& x, const Vector& weights) {
  const auto same_cell = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  RowList firsts;
  std::vector<double> totals;
  for (const Index row : lexicographic_order(x)) {
    if (firsts.empty() || !x.row(row).binaryExpr(x.row(firsts.back()), same_cell).all()) {
      firsts.push_back(row);
      totals.push_back(0);
    }
    totals.back() += weights(row);
  }
  return {take_rows(x, firsts), Vector::Map(totals.data(), std::ssize(totals))};
}

Vector fingerprints(const AnyRows& x, std::uint64_t seed) {
  Vector prints(x.rows());
  parallel_ranges(x.rows(), kScannedRows, [&](Range r) {
    for (Index i = r.begin; i < r.begin + r.size; ++i) {
      std::uint64_t hash = seed;
      for_each_cell(x, i, [&](Index column, double value) {
        if (value == 0) return;
        hash =
            keyed_bits(keyed_bits(hash, column), std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value));
      });
      prints(i) = static_cast<double>(hash >> 12U);
    }
  });
  return prints;
}

}  // namespace gramian::detail
