// The kernel operator against dense products, and the neighbour index against brute force.
#include <algorithm>

#include "operator/kernel_operator.hpp"
#include "operator/neighbour_index.hpp"
#include "support/pool.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;
using detail::KernelOperator;
using detail::NeighbourIndex;

TEST_CASE("a product is right for any width and precision, with the same bits whatever is stored") {
  const RowMatrix x = gaussian(700, 3, 1);
  for (const Kernel& kernel : std::vector<Kernel>{Rbf{0.3}, Polynomial{.degree = 2, .gamma = 0.5}}) {
    const PooledRows rows(kernel, x);
    for (const Index width : {1, 5, 17}) {
      const Matrix v = gaussian(700, width, 2);
      const Matrix expected = kernel_matrix(kernel, x, x) * v;
      for (const bool prefers_single : {true, false}) {
        const KernelOperator none(rows.pool, rows.inputs.sample, {0, prefers_single});
        const Matrix found = none.times(v);
        const double tolerance = prefers_single && kernel.is<Rbf>() ? 2e-6 : 1e-13;
        CHECK(relative_error(found, expected) < tolerance);
        CHECK(relative_error(none.at_rows(x.topRows(70), v), expected.topRows(70)) < tolerance);
        for (const double bytes : {6e5, 1.5e6, 1e9}) {
          const KernelOperator some(rows.pool, rows.inputs.sample, {bytes, prefers_single});
          CHECK(some.times(v) == found);
          CHECK(relative_error(some.exact_times(v), expected) < 1e-13);
        }
      }
    }
  }
}

TEST_CASE("a product in single precision keeps its digits far from the origin, and between far groups") {
  RowMatrix x = gaussian(700, 3, 2).array() + 1e9;
  x.middleRows(100, 150).array() += 1e6;
  x(5, 1) = 1e140;
  const Matrix v =
      gaussian(700, 17, 3) * Vector::LinSpaced(17, -100, 100).array().exp().matrix().asDiagonal();
  const PooledRows rows(Rbf{0.3}, x);
  const KernelOperator product(rows.pool, rows.inputs.sample, {});
  const Matrix expected = kernel_matrix(Rbf{0.3}, x, x) * v;
  const Matrix found = product.times(v);
  const Matrix crossed = product.at_rows(x.topRows(333), v);
  for (Index j = 0; j < v.cols(); ++j) {
    CHECK(relative_error(found.col(j), expected.col(j)) < 2e-6);
    CHECK(relative_error(crossed.col(j), expected.col(j).head(333)) < 2e-6);
  }
}

namespace {

// The `count` of `rows` that come nearest to any of the points.
void check_matches(const NeighbourIndex::Matches& found, const Matrix& x, const detail::RowList& rows,
                   const Matrix& points, Index count) {
  NeighbourIndex::Matches expected;
  for (const Index row : rows) {
    expected.push_back({(points.rowwise() - x.row(row)).rowwise().squaredNorm().minCoeff(), row});
  }
  std::sort(expected.begin(), expected.end());
  REQUIRE(std::ssize(found) == std::min(count, std::ssize(rows)));
  for (std::size_t k = 0; k < found.size(); ++k) {
    CHECK(found[k].row == expected[k].row);
    CHECK(std::abs(found[k].squared_distance - expected[k].squared_distance) <=
          1e-8 * expected[k].squared_distance);
  }
}

}  // namespace

TEST_CASE("the index finds what brute force does, in narrow and wide rows, with copies and a far row") {
  for (const Index columns : {1, 3, 40}) {
    Matrix x = gaussian(300, columns, 4).array() + 1e6;
    x(7, 0) = 1e50;
    x.row(9) = x.row(8).array() + 1e-7;
    const NeighbourIndex index(x, 32);
    detail::RowList earlier;
    for (Index leaf = 0; leaf < index.leaves(); ++leaf) {
      const detail::RowList& own = index.rows_of(leaf);
      check_matches(index.nearest_to(leaf, 40, [&](Index other) { return other < leaf; }), x, earlier,
                    detail::take(x, own), 40);
      earlier.insert(earlier.end(), own.begin(), own.end());
    }
    REQUIRE(earlier.size() == 300);
    const auto found = index.nearest(x.middleRows(8, 20), 5);
    for (Index i = 0; i < 20; ++i) check_matches(found[i], x, earlier, x.row(8 + i), 5);
  }
}
