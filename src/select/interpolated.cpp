#include "select/interpolated.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/context.hpp"
#include "select/neighbourhoods.hpp"

namespace gramian::detail {
namespace {

constexpr double kInterpolatedShare = 0.1;
constexpr double kStraight = 1e-9;  // one less a cosine; single precision leaves far less
constexpr int kSearches = 3;        // each is among fewer rows, and so reaches further

// Rounded values fall on lines by chance, but then in simple proportions.
bool is_simple_fraction(double share) {
  const Eigen::ArrayXd multiples = share * Eigen::ArrayXd::LinSpaced(24, 1, 24);
  return (multiples - multiples.round()).abs().minCoeff() < 1e-5;
}

// Between two neighbours, on a line that holds no other class, and not nearly all of them.
bool is_between(const Neighbourhoods& rows, const Vector& classes, Index row,
                const Neighbourhoods::Matches& near) {
  Matrix offsets(std::ssize(rows.continuous), std::ssize(near));
  for (Index k = 0; k < offsets.cols(); ++k) {
    offsets.col(k) = rows.points(near[k].row, rows.continuous) - rows.points(row, rows.continuous);
  }
  const Vector lengths = offsets.colwise().norm();
  offsets *= lengths.cwiseMax(1e-300).cwiseInverse().asDiagonal();
  const Matrix cosines = offsets.transpose().lazyProduct(offsets);
  for (Index a = 0; a < offsets.cols(); ++a) {
    Index b = 0;
    if (cosines.col(a).minCoeff(&b) > kStraight - 1 || (offsets.col(a).array() != 0).count() < 2) continue;
    const RowList line = rows_with_weight((cosines.col(a).array().abs() > 1 - kStraight).cast<double>());
    if (is_simple_fraction(lengths(a) / (lengths(a) + lengths(b))) || 4 * line.size() > 3 * near.size()) {
      continue;
    }
    if (std::ranges::all_of(line, [&](Index k) { return classes(near[k].row) == classes(row); })) return true;
  }
  return false;
}

// 1 for each row that is no such one.
std::optional<Vector> find_originals(const RowMatrix& x, const Vector& classes) {
  Vector is_original = Vector::Ones(x.rows());
  for (int search = 0; search < kSearches && is_original.sum() >= Neighbourhoods::kFewestRows; ++search) {
    const RowList left = rows_with_weight(is_original);
    const Neighbourhoods rows(take_rows(x, left));
    const Vector labels = classes(left);
    if (search == 0) {
      const auto near = rows.of(rows.probes);
      const auto is_made = [&](Index p) { return is_between(rows, labels, rows.probes[p], near[p]); };
      if (rows.continuous.size() < 2 || rows.share_of_probes(is_made) < kInterpolatedShare) {
        return std::nullopt;
      }
    }
    const auto near = rows.of(Sample(labels.size()).live());
    parallel_for(labels.size(),
                 [&](Index i) { is_original(left[i]) = is_between(rows, labels, i, near[i]) ? 0 : 1; });
  }
  return is_original;
}

}  // namespace

std::optional<Vector> weights_of_originals(const AnyRows& x, const Vector& classes, const Sample& sample) {
  if (!Neighbourhoods::suit(x, sample)) return std::nullopt;
  const RowList live = sample.live();
  const RowMatrix all = gather_dense(sample, x, live);
  const Vector labels = sample.gather(classes, live);
  const auto is_original = find_originals(all, labels);
  if (!is_original) return std::nullopt;

  const Matrix points = in_own_spreads(all, rows_with_weight(*is_original));
  Vector moved = sample.gather(sample.weights(), live);
  for (const double label : std::set(labels.begin(), labels.end())) {
    const Eigen::ArrayXd is_own = (labels.array() == label).cast<double>();
    const RowList originals = rows_with_weight(is_own * is_original->array());
    const RowList made = rows_with_weight(is_own * (1 - is_original->array()));
    if (originals.empty() || made.empty()) continue;
    RowList nearest(made.size());
    NeighbourIndex(take(points, originals))
        .for_nearest(take(points, made), 1,
                     [&](Index i, const auto& found) { nearest[i] = originals[found.front().row]; });
    for (std::size_t i = 0; i < made.size(); ++i) moved(nearest[i]) += std::exchange(moved(made[i]), 0);
  }
  Vector weights = Vector::Zero(sample.rows());
  for (Index position = sample.first_live_row(); const Index row : live) weights(row) = moved(position++);
  return weights;
}

}  // namespace gramian::detail
