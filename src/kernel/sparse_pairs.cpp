// Each pairing is a sum over columns of term(a, b). With size(a) the sum of term(a, 0), it is size(a) +
// size(b) plus a sum over the columns that both rows hold, and an index of one side's columns finds those.
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <unordered_map>

#include "data/sparse.hpp"
#include "kernel/evaluate.hpp"

namespace gramian::detail {
namespace {

// A distance below this share of the two sizes has lost four digits to cancellation, and is summed again.
constexpr double kCancelled = 1e-4;

// The cells of some rows, in buckets by the last bits of their columns. A column that many of the rows hold,
// as a common word's is, is also kept whole, since running through it is faster than scattering its cells.
class ColumnIndex {
 public:
  explicit ColumnIndex(const AnyRows& x)
      : cells_(stored_values(x).size()),
        mask_(std::bit_ceil(std::min<std::size_t>(x.cols(), 2 * cells_.size())) - 1),
        common_(std::max<Index>(x.rows() / 5, 16)),
        starts_(mask_ + 3) {
    for (Index i = 0; i < x.rows(); ++i) {
      for (const auto [column, value] : SparseRow(x, i)) ++starts_[(column & mask_) + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (Index i = 0; i < x.rows(); ++i) {
      for (const auto [column, value] : SparseRow(x, i)) {
        cells_[starts_[(column & mask_) + 1]++] = {static_cast<int>(column), static_cast<int>(i), value};
      }
    }
  }

  // out(i) += term(row i's value in the column), where a term of 0 is 0.
  template <class Term>
  void add_column(Index column, Eigen::Ref<Vector>& out, const Term& term) {
    const std::span bucket(cells_.data() + starts_[column & mask_],
                           cells_.data() + starts_[(column & mask_) + 1]);
    if (std::ssize(bucket) < common_) return scatter(bucket, column, out.data(), term);
    Vector& whole = whole_columns_[column];
    if (whole.size() == 0) scatter(bucket, column, whole.setZero(out.size()).data(), std::identity());
    out.array() += term(whole.array());
  }

 private:
  struct Cell {
    int column;
    int row;
    double value;
  };

  template <class Term>
  static void scatter(std::span<const Cell> bucket, Index column, double* out, const Term& term) {
    for (const Cell& cell : bucket) {
      if (cell.column == column) out[cell.row] += term(cell.value);
    }
  }

  std::vector<Cell> cells_;
  std::size_t mask_;
  Index common_;
  std::vector<unsigned> starts_;
  std::unordered_map<Index, Vector> whole_columns_;
};

template <class Term>
Vector sizes_of(const AnyRows& x, const Term& term) {
  Vector sizes = Vector::Zero(x.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    for (const auto [column, value] : SparseRow(x, i)) sizes(i) += term(value, 0);
  }
  return sizes;
}

template <class Term>
double merged_sum(const SparseRow& a, const SparseRow& b, const Term& term) {
  double sum = 0;
  for (auto left = a.begin(), right = b.begin(); left != a.end() || right != b.end();) {
    const bool has_left = left != a.end() && !(right != b.end() && *right.column < *left.column);
    const bool has_right = right != b.end() && !(left != a.end() && *left.column < *right.column);
    sum += term(has_left ? *left.value : 0, has_right ? *right.value : 0);
    if (has_left) ++left;
    if (has_right) ++right;
  }
  return sum;
}

// `shared(a, b)` is term(a, b) - term(a, 0) - term(0, b), where a may be a number or an array.
template <class Shared>
void sum_shared_columns(ColumnIndex& a, const SparseRow& b, Eigen::Ref<Vector> out, const Shared& shared) {
  out.setZero();
  for (const auto cell : b) {
    a.add_column(cell.first, out,
                 [&shared, value = cell.second](const auto& other) { return shared(other, value); });
  }
}

template <class Term, class Shared>
void distances(const AnyRows& a, const AnyRows& b, Eigen::Ref<Matrix> out, const Term& term,
               const Shared& shared) {
  ColumnIndex index(a);
  const Vector of_a = sizes_of(a, term);
  const Vector of_b = sizes_of(b, term);
  const double largest = of_a.maxCoeff();
  for (Index j = 0; j < b.rows(); ++j) {
    auto column = out.col(j);
    sum_shared_columns(index, SparseRow(b, j), column, shared);
    column.array() += of_a.array() + of_b(j);
    if (std::isfinite(largest + of_b(j)) && column.minCoeff() > kCancelled * (largest + of_b(j))) continue;
    for (Index i = 0; i < a.rows(); ++i) {
      if (column(i) > kCancelled * (of_a(i) + of_b(j))) continue;
      column(i) = merged_sum(SparseRow(a, i), SparseRow(b, j), term);
    }
  }
}

}  // namespace

void pair_sparse_rows(simd::Pairing pairing, const AnyRows& a, const AnyRows& b, Eigen::Ref<Matrix> out) {
  if (out.size() == 0) return;
  if (pairing == simd::Pairing::squared_distance) {
    return distances(
        a, b, out, [](double u, double v) { return (u - v) * (u - v); },
        [](const auto& u, double v) { return u * (-2 * v); });
  }
  if (pairing == simd::Pairing::l1_distance) {
    return distances(
        a, b, out, [](double u, double v) { return std::abs(u - v); },
        [](const auto& u, double v) {
          using std::abs;
          return abs(u - v) - (abs(u) + abs(v));
        });
  }
  ColumnIndex index(a);
  for (Index j = 0; j < b.rows(); ++j) {
    sum_shared_columns(index, SparseRow(b, j), out.col(j), std::multiplies());
  }
}

}  // namespace gramian::detail
