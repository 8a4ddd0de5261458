// What the stages do with rows, however they are stored.
#pragma once

#include "core/sample.hpp"
#include "gramian/any_rows.hpp"

namespace gramian::detail {

// Up to here, a dense copy of some sparse rows is no larger than their coordinates. So such rows are spelled
// out a block or a subsample at a time, and give the very result of dense ones.
inline constexpr Index kMostSpelledOutColumns = 500;

// Wider sparse rows stay sparse throughout.
[[nodiscard]] inline bool is_wide_sparse(const AnyRows& x) {
  return x.is_sparse() && x.cols() > kMostSpelledOutColumns;
}

// Throws DataError for those, on behalf of `what`.
void refuse_wide_sparse(const AnyRows& x, std::string_view what, std::string_view remedy);

// Throws DataError naming the first NaN or infinity, or a sparse row that is out of order. For a model's
// rows, say whether NaN may stand for a gap.
void check_cells(const AnyRows& x, std::string_view name, std::optional<bool> allows_gaps = {});
// Throws DataError unless these columns hold whole numbers, which single precision can tell apart, or gaps.
void check_codes(const AnyRows& x, const RowList& columns);

[[nodiscard]] RowMatrix to_dense(const AnyRows& x);
[[nodiscard]] AnyRows to_sparse(const AnyRows& x);
// A copy that holds its own memory.
[[nodiscard]] AnyRows own_copy(const AnyRows& x);
[[nodiscard]] double bytes_of(const AnyRows& x);
[[nodiscard]] Vector column_of(const AnyRows& x, Index column);
[[nodiscard]] Index count_gaps(const AnyRows& x);

// The listed rows of this process; those of every process, stacked. These two are dense.
[[nodiscard]] RowMatrix take_rows(const AnyRows& x, const RowList& rows);
[[nodiscard]] RowMatrix gather_dense(const Sample& sample, const AnyRows& x, const RowList& rows);
// The same, but wide sparse rows stay sparse.
[[nodiscard]] AnyRows take_stored(const AnyRows& x, const RowList& rows);
[[nodiscard]] AnyRows gather_stored(const Sample& sample, const AnyRows& x, const RowList& rows);
// Every process's rows, which are all sparse or all dense.
[[nodiscard]] AnyRows stack_stored(const Sample& sample, const AnyRows& local);
// Sparse if either is.
[[nodiscard]] AnyRows one_above_other(const AnyRows& top, const AnyRows& bottom);

// Each different row once, with the weight of all its copies, in an order that depends on their values alone.
struct MergedRows {
  RowMatrix values;
  Vector weights;
};
[[nodiscard]] MergedRows merge_copies(const Rows& x, const Vector& weights);

// Equal rows share it, however they are stored. It has 52 bits, so that it travels between processes as a
// double.
[[nodiscard]] Vector fingerprints(const AnyRows& x, std::uint64_t seed = 0);

}  // namespace gramian::detail
