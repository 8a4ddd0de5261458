#include "solve/vecchia.hpp"

#include <cmath>

#include "core/quantile.hpp"
#include "features/pivoted_cholesky.hpp"
#include "gramian/error.hpp"
#include "kernel/places.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// The index offers this many candidates for each neighbour, and the kernel chooses among them.
constexpr Index kCandidatesPerNeighbour = 2;
constexpr Index kPlacingCoordinates = 32;

// Points whose distances roughly follow the kernel's. Members without dense inputs are placed by their
// leading coordinates.
Matrix places_in(const Pool& pool, const Matrix& factor) {
  if (pool.inputs().cols() == 0 || pool.inputs().is_sparse()) {
    return factor.topRows(std::min(factor.rows(), kPlacingCoordinates)).transpose();
  }
  return places_under(pool.kernel(), pool.inputs().cols()).of(pool.inputs().doubles());
}

}  // namespace

VecchiaPattern::VecchiaPattern(const Pool& members, const VecchiaPlan& plan, std::uint64_t seed)
    : pool_(members),
      energies_(pool_.diagonal()),
      factor_(find_smooth_part(plan, seed)),
      index_(places_in(pool_, factor_), plan.cluster_rows),
      turns_(Random(seed, static_cast<std::uint64_t>(Stream::span)).permutation(clusters())),
      usual_count_(plan.neighbours) {
  std::vector<RowList> found(clusters());
  parallel_for(clusters(), [&](Index c) { found[c] = neighbours(c, usual_count_); });
  usual_neighbours_ = std::move(found);
}

Matrix VecchiaPattern::find_smooth_part(const VecchiaPlan& plan, std::uint64_t seed) {
  Context::begin_stage("preconditioner");
  if (plan.rank == 0) return Matrix::Zero(0, pool_.size());
  PivotedCholesky cholesky(pool_, {pool_.size(), std::min(plan.rank, pool_.size())}, seed);
  while (cholesky.grow(plan.tol) && cholesky.lost() > plan.tol) Context::poll();
  pivots_ = cholesky.pivots();
  return cholesky.take_coordinates().transpose();
}

RowList VecchiaPattern::neighbours(Index c, Index count) const {
  if (count == usual_count_ && !usual_neighbours_.empty()) return usual_neighbours_[c];
  return nearest(c, count, [&](Index other) { return turns_[other] < turns_[c]; });
}

RowList VecchiaPattern::border(Index c, Index count) const {
  return nearest(c, count, [&](Index other) { return other != c; });
}

// By the least k(a, a) + k(b, b) - 2 k(a, b) between a candidate and the cluster.
RowList VecchiaPattern::nearest(Index c, Index count, const NeighbourIndex::LeafFilter& admits) const {
  RowList candidates;
  for (const auto& match : index_.nearest_to(c, kCandidatesPerNeighbour * count, admits)) {
    candidates.push_back(match.row);
  }
  if (candidates.empty()) return {};
  const RowList& own = cluster(c);
  Matrix values(std::ssize(own), std::ssize(candidates));
  pool_.subset(own).tile({0, values.rows()}, pool_.subset(candidates), {0, values.cols()}, values);
  values.colwise() -= Vector(energies_(own) / 2);
  RowList best = ascending_order(Vector(energies_(candidates) - 2 * values.colwise().maxCoeff().transpose()));
  best.resize(std::min(count, values.cols()));
  for (Index& each : best) each = candidates[each];
  return best;
}

VecchiaPattern::LocalFactor VecchiaPattern::local_factor(const RowList& members, const Vector& noises) const {
  const Index size = std::ssize(members);
  const Pool part = pool_.subset(members);
  LocalFactor found{Matrix(factor_.rows(), size), Matrix(size, size)};
  for (Index j = 0; j < size; ++j) found.known.col(j) = factor_.col(members[j]);
  Matrix& block = found.lower;
  // Rounding in F can leave a tiny noise too little to keep the block definite.
  for (const double jitter : {1e-13, 1e-10, 1e-7, 1e-4}) {
    parallel_ranges(size, 64, [&](Range r) {
      const Range below{r.begin, size - r.begin};
      part.tile(below, part, r, block.block(r.begin, r.begin, below.size, r.size));
    });
    block.diagonal() += noises(members) + jitter * block.diagonal();
    linalg::subtract_gram_lower(block, found.known);
    if (linalg::cholesky_in_place(block)) return found;
  }
  refuse_indefinite_kernel();
}

// By Woodbury's identity, C^-1 = G' (I - B (I + B' B)^-1 B') G with B = G F.
VecchiaInverse::VecchiaInverse(const VecchiaPattern& pattern, Index neighbours, const Vector& noises,
                               bool intercept, bool with_diagonal)
    : factor_(pattern.factor()), strips_(pattern.clusters()), local_diagonal_(Vector::Zero(noises.size())) {
  const Index k = factor_.rows();
  inner_.setIdentity(k, k);
  Matrix pulled = Matrix::Zero(k, with_diagonal ? noises.size() : 0);  // B' G
  parallel_ordered(std::ssize(strips_), [&](Index cluster) {
    const RowList& own = pattern.cluster(cluster);
    Strip& strip = strips_[cluster];
    strip.members = pattern.neighbours(cluster, neighbours);
    strip.members.insert(strip.members.end(), own.begin(), own.end());
    const auto [known, lower] = pattern.local_factor(strip.members, noises);
    strip.entries = linalg::last_rows_of_inverse(lower, std::ssize(own));

    const Matrix whitened = linalg::times_transpose(strip.entries, known);
    Matrix square = Matrix::Zero(k, k);
    linalg::gram_lower_into(square, whitened, 0);
    return [&, cluster, square = std::move(square),
            part = with_diagonal ? linalg::transpose_times(whitened, strip.entries) : Matrix()] {
      const Strip& done = strips_[cluster];
      inner_ += square;
      log_determinant_ -= 2 * done.entries.rightCols(done.entries.rows()).diagonal().array().log().sum();
      for (Index j = 0; j < part.cols(); ++j) {
        pulled.col(done.members[j]) += part.col(j);
        local_diagonal_(done.members[j]) += done.entries.col(j).squaredNorm();
      }
    };
  });
  if (!linalg::cholesky_in_place(inner_)) {
    throw NumericalError("the preconditioner overflowed, so rescale the data");
  }
  log_determinant_ += 2 * inner_.diagonal().array().log().sum();
  linalg::solve_lower(inner_, linalg::Op::plain, pulled);
  if (with_diagonal) diagonal_ = local_diagonal_ - pulled.colwise().squaredNorm().transpose();

  if (!intercept) return;
  const Vector pull = times(Vector::Ones(noises.size()));
  log_determinant_ += std::log(pull.sum());
  mean_ = pull / std::sqrt(pull.sum());
  if (with_diagonal) diagonal_ -= mean_.cwiseAbs2();
}

Vector VecchiaInverse::intercept(const Columns& y) const {
  return mean_.size() > 0 ? Vector(linalg::transpose_times(y, mean_) / mean_.sum()) : Vector::Zero(y.cols());
}

Matrix VecchiaInverse::local_times(const Columns& v) const {
  std::vector<Matrix> parts(strips_.size());
  parallel_for(std::ssize(strips_), [&](Index s) {
    const Strip& strip = strips_[s];
    parts[s] = v(strip.members, Eigen::indexing::all);
    // A few columns go one at a time, while the strip is in the cache.
    const Index width = v.cols() > 4 ? v.cols() : 1;
    for (Index j = 0; j < v.cols(); j += width) {
      auto part = parts[s].middleCols(j, width);
      part = linalg::transpose_times(strip.entries, linalg::times(strip.entries, part));
    }
  });
  Matrix product = Matrix::Zero(v.rows(), v.cols());
  for (std::size_t s = 0; s < strips_.size(); ++s) {
    product(strips_[s].members, Eigen::indexing::all) += parts[s];
  }
  return product;
}

Matrix VecchiaInverse::times(const Columns& v) const {
  Matrix product = local_times(v);
  if (factor_.rows() > 0) {
    Matrix smooth = linalg::times(factor_, product);
    linalg::solve_cholesky(inner_, smooth);
    product -= local_times(linalg::transpose_times(factor_, smooth));
  }
  if (mean_.size() > 0) product -= linalg::times(mean_, linalg::transpose_times(mean_, v));
  return product;
}

}  // namespace gramian::detail
