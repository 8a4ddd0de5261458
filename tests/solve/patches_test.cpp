// The tree that divides rows, and the solve on its patches against a dense one.
#include "linalg/linalg.hpp"
#include "solve/patch_border.hpp"
#include "solve/whole_span.hpp"
#include "support/support.hpp"

using namespace gramian;
using namespace gramian::test;

namespace {

// With a column of few values, and rows that are equal in every column.
RowMatrix tied_points() {
  RowMatrix x = gaussian(400, 3, 1);
  x.col(1) = (2 * x.col(1)).array().round();
  x.bottomRows(10).rowwise() = x.row(0);
  return x;
}

// Two numbers that matter, and a category. Each row's noise is its own.
struct Surface {
  Surface(Index rows, Learned learned)
      : x(uniform(rows, 3, 1)), noises(0.01 * uniform(rows, 1, 3).array() + 0.005) {
    x.col(2) = (3 * x.col(2)).array().floor();
    y = (9 * x.col(0)).array().sin() * x.col(1).array() + x.col(2).array() +
        0.1 * gaussian(rows, 1, 2).col(0).array();
    inputs.emplace(detail::prepare_inputs(x, {Linear{}, Scale::none}, diagnostics));
    inputs->base.kernel = kernel = std::move(learned);
    pool.emplace(*inputs, inputs->sample.live());
  }

  detail::Context context{Resources{}};
  detail::Diagnostics diagnostics;
  RowMatrix x;
  Vector noises;
  Vector y;
  Learned kernel;
  std::optional<detail::Inputs> inputs;
  std::optional<detail::Pool> pool;
};

Learned local_kernel() {
  RowMatrix weights(3, 5);
  weights << 9, 30, 9, 1, 0.1, 9, 30, 9, 1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1;
  return {2, weights, vector_of({0.5, 0.3, 0.1, 0.1})};
}

}  // namespace

TEST_CASE("the tree sends each point to its own leaf, and finds the boxes near it") {
  const RowMatrix x = tied_points();
  const detail::KdPartition parts = detail::partition_points(Matrix(x), 24);
  const detail::KdTree& tree = parts.tree;
  REQUIRE(tree.is_sound(3));
  REQUIRE(tree.leaves() == std::ssize(parts.leaves));
  Index seen = 0;
  for (Index leaf = 0; leaf < tree.leaves(); ++leaf) {
    CHECK(parts.leaves[leaf].size() <= 27);
    for (const Index row : parts.leaves[leaf]) CHECK(tree.leaf_of(x.row(row).data()) == leaf);
    seen += std::ssize(parts.leaves[leaf]);
  }
  CHECK(seen == 400);

  Vector distances = Vector::Constant(tree.leaves(), HUGE_VAL);
  tree.for_leaves_near(x.row(5).data(), 0.8,
                       [&](Index leaf, double distance) { distances(leaf) = distance; });
  CHECK(!distances.allFinite());
  for (Index i = 0; i < x.rows(); ++i) {
    const double apart = (x.row(i) - x.row(5)).lpNorm<Eigen::Infinity>();
    if (apart <= 0.8) CHECK(distances(tree.leaf_of(x.row(i).data())) <= apart);
  }
  CHECK(!tree.is_sound(1));
  CHECK(!detail::KdTree{tree.splits.topRows(2)}.is_sound(3));
}

TEST_CASE("many equal points are parted, but leave no box without points") {
  const RowMatrix x = RowMatrix::Zero(100, 2);
  const detail::KdPartition parts = detail::partition_points(Matrix(x), 16);
  CHECK(parts.leaves.size() >= 6);
  CHECK(parts.tree.leaf_of(vector_of({5, 5}).data()) == 0);
}

TEST_CASE("a point that lacks a value is shared between the leaves that it may lie in") {
  const RowMatrix x = uniform(400, 2, 1);
  const detail::KdTree tree = detail::partition_points(Matrix(x), 25).tree;
  const Vector guess = vector_of({0.9, 0.1});
  Vector shares = Vector::Zero(tree.leaves());
  tree.for_leaves_of(vector_of({std::nan(""), 0.1}).data(), guess.data(),
                     [&](Index leaf, double share) { shares(leaf) += share; });
  CHECK(shares.sum() == doctest::Approx(1));
  for (const double first : {0.1, 0.4, 0.6, 0.9}) {
    CHECK(shares(tree.leaf_of(vector_of({first, 0.1}).data())) == 0.25);
  }
}

TEST_CASE("a grafted tree numbers the leaves of its subtrees in order") {
  const RowMatrix x = tied_points();
  const detail::KdPartition coarse = detail::partition_points(Matrix(x), 100);
  std::vector<detail::KdTree> subtrees;
  detail::RowList firsts{0};
  for (const detail::RowList& rows : coarse.leaves) {
    subtrees.push_back(
        detail::partition_points(detail::take(Matrix(x), rows), subtrees.empty() ? 200 : 15).tree);
    firsts.push_back(firsts.back() + subtrees.back().leaves());
  }
  const detail::KdTree fine = coarse.tree.grafted(subtrees);
  REQUIRE(fine.is_sound(3));
  for (Index i = 0; i < x.rows(); ++i) {
    const Index outer = coarse.tree.leaf_of(x.row(i).data());
    CHECK(fine.leaf_of(x.row(i).data()) == firsts[outer] + subtrees[outer].leaf_of(x.row(i).data()));
  }
}

TEST_CASE("patches are exact with all the rows in their borders, and close with a few") {
  constexpr Index kRows = 400;
  const Surface surface(kRows, local_kernel());
  RowMatrix fresh = uniform(50, 3, 7);
  fresh.col(2) = (4 * fresh.col(2)).array().floor();  // with a new level

  Matrix inverse = kernel_matrix(surface.kernel, surface.x, surface.x);
  inverse.diagonal() += surface.noises;
  REQUIRE(linalg::invert_in_place(inverse));
  const Vector sums = inverse.rowwise().sum();
  inverse -= linalg::times_transpose(sums, sums) / sums.sum();
  const Vector dual = linalg::times(inverse, surface.y);
  const Vector expected =
      linalg::times(Matrix(kernel_matrix(surface.kernel, fresh, surface.x)), dual).array() +
      sums.dot(surface.y) / sums.sum();

  for (const auto& [near, tolerance] : {std::pair{kRows, 1e-8}, std::pair{Index{64}, 0.03}}) {
    const detail::VecchiaPattern pattern(*surface.pool, {24, 50, near, near}, 0);
    const detail::PatchSolver solver(pattern, near);
    const auto found = solver.solve({pattern, near, surface.noises, true}, surface.noises, surface.y);
    detail::Patches patches = solver.patches();
    patches.survey(surface.kernel);
    CHECK(patches.count() >= 8);
    const Matrix predictions = patches.times(fresh, found.coefficients).array() + found.intercept(0);
    CHECK(relative_error(predictions, expected) < tolerance);
    CHECK(relative_error(found.diagonal, inverse.diagonal()) < 2 * tolerance);
    CHECK(relative_error(found.dual, dual) < 5 * tolerance);
  }
}

TEST_CASE("patches are refused where rows far apart share an effect along one column") {
  Learned shared = local_kernel();
  shared.weights.leftCols(2) << 1e6, 1e-9, 1e-9, 1e6, 1e-9, 1e-9;
  for (const bool is_local : {true, false}) {
    const Surface surface(1500, is_local ? local_kernel() : shared);
    const detail::VecchiaPattern pattern(*surface.pool, {24, 32, 32, 32}, 0);
    CHECK(detail::sufficient_border(pattern, surface.noises, 1) ==
          (is_local ? std::optional<Index>(128) : std::nullopt));
  }
}
