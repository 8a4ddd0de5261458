// The second moments of Coordinates: where most of a large fit's time goes.
#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "features/coordinates.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

using linalg::Op;

// From here on, a Gram matrix has tiles enough for the threads, which then need no partial sums of it.
constexpr Index kTiledRank = 560;

// Summing raw features first and solving with L afterwards halves the cost of a Gram matrix, but
// multiplies its rounding error by the condition number of L L'. That is allowed up to 1e9, so this many
// features, the largest, must be solved for in each row.
Index solved_features(const Matrix& cholesky) {
  const Index k = cholesky.rows();
  for (Index count = 0; count < 3 * k / 4; count += std::max<Index>(count / 2, 32)) {
    const auto rest = cholesky.bottomRightCorner(k - count, k - count);
    if (std::pow(linalg::inverse_norm(rest) * rest.norm(), 2) < 1e9) return count;
  }
  return k;
}

// Turns the first `count` raw features into coordinates, and takes what they explain out of the others.
void solve_first(const Matrix& cholesky, Index count, Eigen::Ref<Matrix> features) {
  const Index rest = features.cols() - count;
  linalg::solve_lower_right(cholesky.topLeftCorner(count, count), features.leftCols(count));
  if (count == 0) return;
  linalg::multiply_into(features.rightCols(rest), features.leftCols(count), Op::plain,
                        cholesky.bottomLeftCorner(rest, count), Op::transposed, -1, 1);
}

Matrix stacked(const Matrix& top, const Matrix& bottom) {
  Matrix both(top.rows() + bottom.rows(), top.cols());
  both << top, bottom;
  return both;
}

// Fills the last columns of a block from `extra`, centres it, and scales its rows by their root weights.
void join(Matrix& block, const Columns& extra, const Vector& centre, const Vector& weights, Range range) {
  if (extra.cols() > 0) block.rightCols(extra.cols()) = extra.middleRows(range.begin, range.size);
  if (centre.size() > 0) block.rowwise() -= centre.transpose();
  const Vector roots = weights.segment(range.begin, range.size).cwiseSqrt();
  if (!roots.isOnes(0)) block.array().colwise() *= roots.array();
}

// Adds what `extra` brings to the lower triangle for unweighted rows (z, extra), without joining them.
void add_border(Matrix& total, const Columns& z, const Columns& extra, Range range) {
  if (extra.cols() == 0) return;
  const auto rows = extra.middleRows(range.begin, range.size);
  total.bottomLeftCorner(extra.cols(), z.cols()) += linalg::transpose_times(z, rows).transpose();
  linalg::gram_lower_into(total.bottomRightCorner(extra.cols(), extra.cols()), rows, 1);
}

}  // namespace

Matrix Coordinates::gram(const Vector& weights, const Columns& extra, const Vector& centre) const {
  const Index k = rank();
  // Every process must take the same route, whether or not it has space for a store.
  const bool raw = sample_->everywhere(works_on_raw()) && centre.size() == 0 && !map_->is_mixed();
  const Index unsolved = raw ? k - solved_features(map_->cholesky) : 0;
  const bool by_tiles = stored_ && k >= kTiledRank && centre.size() == 0 && weights.isOnes(0);
  Matrix total = by_tiles ? gram_by_tiles(extra) : gram_by_rows(unsolved, weights, extra, centre);
  linalg::mirror_lower(total);
  if (unsolved > 0) {
    const auto rest = map_->cholesky.bottomRightCorner(unsolved, unsolved);
    linalg::solve_lower(rest, Op::plain, total.middleRows(k - unsolved, unsolved));
    linalg::solve_lower_right(rest, total.middleCols(k - unsolved, unsolved));
    linalg::mirror_lower(total);
  }
  check_result(total, "the Gram matrix");
  return total;
}

Matrix Coordinates::gram_by_tiles(const Columns& extra) const {
  Matrix total = Matrix::Zero(rank() + extra.cols(), rank() + extra.cols());
  linalg::tiled_gram_lower_into(total.topLeftCorner(rank(), rank()), store());
  add_border(total, store(), extra, {0, sample_->rows()});
  sample_->sum(total);
  return total;
}

Matrix Coordinates::gram_by_rows(Index unsolved, const Vector& weights, const Columns& extra,
                                 const Vector& centre) const {
  const Index k = rank();
  const Index size = k + extra.cols();
  return accumulate(size, size, [&](Range r, Matrix& joined, Matrix& part) {
    if (stored_ && centre.size() == 0 && weights.segment(r.begin, r.size).isOnes(0)) {
      linalg::gram_lower_into(part.topLeftCorner(k, k), store().middleRows(r.begin, r.size), 1);
      add_border(part, store().middleRows(r.begin, r.size), extra, r);
      return;
    }
    joined.resize(r.size, size);
    if (unsolved > 0) {
      map_->raw_features(inputs(r), joined.leftCols(k));
      solve_first(map_->cholesky, k - unsolved, joined.leftCols(k));
    } else {
      copy_block(r, joined.leftCols(k));
    }
    join(joined, extra, centre, weights, r);
    const RowList counted = rows_with_weight(weights.segment(r.begin, r.size));  // a fold's are mostly 0
    if (2 * std::ssize(counted) <= r.size) joined = take(joined, counted);
    linalg::gram_lower_into(part, joined, 1);
  });
}

Matrix Coordinates::triangle(const Vector& weights, const Columns& extra, const Vector& centre) const {
  const Index size = rank() + extra.cols();
  Matrix factor(0, size);
  const Partition parts(sample_->rows(), std::max<Index>(1024, 4 * size));
  parallel_ordered(parts.count(), [&](Index i) {
    const Range r = parts[i];
    Matrix joined(r.size, size);
    copy_block(r, joined.leftCols(rank()));
    join(joined, extra, centre, weights, r);
    return [&factor, part = linalg::qr_triangle(std::move(joined))] {
      factor = factor.rows() == 0 ? part : linalg::qr_triangle(stacked(factor, part));
    };
  });
  return sample_->cluster() != nullptr ? linalg::qr_triangle(sample_->stack(factor)) : factor;
}

}  // namespace gramian::detail
