#include "select/regions.hpp"

#include <limits>
#include <queue>

#include "core/random.hpp"

namespace gramian::detail {
namespace {

// With three quarters the fit takes a sixth longer, and is no better.
constexpr double kOwnShare = 0.875;
constexpr Index kSomeBoxes = 8;
// Rows of the subsample in each box: they set a region's size within 3%, and a small box's within a quarter.
constexpr Index kDrawnInRegion = 1024;
constexpr Index kDrawnInBox = 16;
// Rows on a lattice are equally far from a box, so chance must choose those that its border has room for.
constexpr double kJitterOfDistance = 0.01;

RowMatrix places_at(const Inputs& inputs, const Places& under, const RowList& rows) {
  if (rows.empty()) return RowMatrix::Zero(0, under.scales.size());
  return under.of(inputs.base.kernel_inputs(take_rows(inputs.x, rows)));
}

RowMatrix drawn_places(const Inputs& inputs, const Places& under, Index count) {
  return inputs.sample.stack(places_at(inputs, under, inputs.sample.draw(count, Stream::regions)));
}

// Calls on_block(some live rows, their places) on all threads, and the steps that it returns in order.
template <class OnBlock>
void for_live_places(const Inputs& inputs, const Places& under, const OnBlock& on_block) {
  const Partition parts(inputs.sample.rows(), 4096);
  parallel_ordered(parts.count(), [&](Index p) {
    RowList rows = rows_with_weight(inputs.sample.weights().segment(parts[p].begin, parts[p].size));
    for (Index& row : rows) row += parts[p].begin;
    return on_block(rows, places_at(inputs, under, rows));
  });
}

double jitter_of(std::uint64_t seed, Index row) {
  return 1 + kJitterOfDistance * Random(seed, row).uniform();
}

// How far from each box its `count` nearest points lie.
Vector reaches_of(const KdTree& tree, const RowMatrix& places, Index count, std::uint64_t seed) {
  std::vector<std::priority_queue<double>> nearest(tree.leaves());
  for (Index i = 0; i < places.rows(); ++i) {
    const double jitter = jitter_of(seed, i);
    tree.for_leaves_near(places.row(i).data(), std::numeric_limits<double>::infinity(),
                         [&](Index leaf, double distance) {
                           auto& kept = nearest[leaf];
                           if (std::ssize(kept) == count && jitter * distance >= kept.top()) return;
                           if (std::ssize(kept) == count) kept.pop();
                           kept.push(jitter * distance);
                         });
    Context::poll();
  }
  return Vector::NullaryExpr(tree.leaves(), [&](Index leaf) { return nearest[leaf].top(); });
}

}  // namespace

Regions divide_into_regions(const Inputs& inputs, Index size) {
  Context::begin_stage("dividing the rows");
  const Sample& sample = inputs.sample;
  const auto count = static_cast<Index>(
      std::ceil(static_cast<double>(sample.live_rows()) / (kOwnShare * static_cast<double>(size))));
  Regions found{places_under(inputs.base.kernel, inputs.base.input_size()), {}, {}};
  const RowMatrix drawn = drawn_places(inputs, found.places, count * kDrawnInRegion);
  found.tree = partition_points(drawn, (drawn.rows() + count - 1) / count).tree;
  found.regions.resize(found.tree.leaves());
  const Vector reaches =
      reaches_of(found.tree, drawn, size * drawn.rows() / sample.live_rows(), sample.seed());

  for_live_places(inputs, found.places, [&](const RowList& rows, const RowMatrix& places) {
    std::vector<std::tuple<Index, Index, bool>> entries;
    const double farthest = reaches.maxCoeff();
    for (Index i = 0; i < places.rows(); ++i) {
      const Index own = found.tree.leaf_of(places.row(i).data());
      const double jitter = jitter_of(sample.seed(), sample.first_row() + rows[i]);
      found.tree.for_leaves_near(places.row(i).data(), farthest, [&](Index leaf, double distance) {
        if (leaf == own || jitter * distance < reaches(leaf)) {
          entries.emplace_back(leaf, rows[i], leaf == own);
        }
      });
    }
    return [&found, entries = std::move(entries)] {
      for (const auto& [leaf, row, is_own] : entries) {
        found.regions[leaf].rows.push_back(row);
        found.regions[leaf].is_own.push_back(is_own);
      }
    };
  });
  return found;
}

RowList rows_of_some_boxes(const Inputs& inputs) {
  if (inputs.sample.live_rows() <= kRowsInBoxes) return inputs.sample.live();
  const Places under = places_under(inputs.base.kernel, inputs.base.input_size());
  const Index boxes = kSomeBoxes * inputs.sample.live_rows() / kRowsInBoxes + 1;
  const RowMatrix drawn = drawn_places(inputs, under, boxes * kDrawnInBox);
  const KdTree tree = partition_points(drawn, (drawn.rows() + boxes - 1) / boxes).tree;
  // Drawn by their rows, since equal values make some boxes far smaller than others.
  std::vector<bool> is_chosen(tree.leaves());
  Random random(inputs.sample.seed(), static_cast<std::uint64_t>(Stream::regions));
  Vector leaves = Vector::NullaryExpr(
      drawn.rows(), [&](Index i) { return static_cast<double>(tree.leaf_of(drawn.row(i).data())); });
  std::sort(leaves.begin(), leaves.end());
  for (Index k = 0; k < kSomeBoxes; ++k) {
    is_chosen[static_cast<Index>(leaves((k * leaves.size() + random.below(leaves.size())) / kSomeBoxes))] =
        true;
  }

  RowList chosen;
  for_live_places(inputs, under, [&](const RowList& rows, const RowMatrix& places) {
    RowList part;
    for (Index i = 0; i < places.rows(); ++i) {
      if (is_chosen[tree.leaf_of(places.row(i).data())]) part.push_back(rows[i]);
    }
    return [&chosen, part = std::move(part)] { chosen.insert(chosen.end(), part.begin(), part.end()); };
  });
  return chosen;
}

}  // namespace gramian::detail
