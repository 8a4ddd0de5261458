#include "solve/vecchia.hpp"

#include <bit>
#include <cmath>

#include "core/quantile.hpp"
#include "features/pivoted_cholesky.hpp"
#include "gramian/error.hpp"
#include "kernel/learned.hpp"
#include "linalg/linalg.hpp"
#include "operator/neighbour_index.hpp"

namespace gramian::detail {
namespace {

// The index offers this many candidates for each neighbour, and the kernel chooses among them.
constexpr Index kCandidatesPerNeighbour = 4;
constexpr Index kPlacingCoordinates = 32;

// Points whose distances roughly follow the kernel's. A level gets a random place, so that its rows stay
// together. Members without dense inputs are placed by their leading coordinates.
Matrix places_of(const Pool& pool, const Matrix& factor) {
  if (pool.inputs().cols() == 0 || pool.inputs().is_sparse()) {
    return factor.topRows(std::min(factor.rows(), kPlacingCoordinates)).transpose();
  }
  Matrix places = pool.inputs().doubles();
  const Learned* learned = learned_of(pool.kernel());
  if (learned == nullptr) return places;
  for (Index j = 0; j < places.cols(); ++j) {
    double weight = learned->weights.row(j).head(kRadialTerms).dot(learned->variances);
    if (j >= learned->numeric) {
      weight += learned->weights(j, kRadialTerms);
      for (double& code : places.col(j)) code = 2 * Random(std::bit_cast<std::uint64_t>(code), j).uniform();
    }
    places.col(j) *= std::sqrt(weight);
  }
  return places;
}

// By the least k(a, a) + k(b, b) - 2 k(a, b) between a candidate and the cluster.
RowList nearest_in_feature_space(const Pool& pool, const Vector& energies, const RowList& cluster,
                                 const RowList& candidates, Index count) {
  if (candidates.empty()) return {};
  Matrix values(std::ssize(cluster), std::ssize(candidates));
  pool.subset(cluster).tile({0, values.rows()}, pool.subset(candidates), {0, values.cols()}, values);
  values.colwise() -= Vector(energies(cluster) / 2);
  RowList nearest =
      ascending_order(Vector(energies(candidates) - 2 * values.colwise().maxCoeff().transpose()));
  nearest.resize(std::min(count, values.cols()));
  for (Index& each : nearest) each = candidates[each];
  return nearest;
}

Matrix columns_at(const Matrix& all, const RowList& columns) {
  Matrix taken(all.rows(), std::ssize(columns));
  for (Index j = 0; j < taken.cols(); ++j) taken.col(j) = all.col(columns[j]);
  return taken;
}

// With L L' the members' block of K - F F' + D, the last `own` rows of L^-1.
Matrix last_rows_of_inverse_root(const Pool& members, const Matrix& known, const Vector& noises, Index own) {
  const Index size = members.size();
  // Rounding in F can leave a tiny noise too little to keep the block definite.
  for (const double jitter : {1e-13, 1e-10, 1e-7, 1e-4}) {
    Matrix block = Matrix::Zero(size, size);
    parallel_ranges(size, 64, [&](Range r) {
      const Range below{r.begin, size - r.begin};
      members.tile(below, members, r, block.block(r.begin, r.begin, below.size, r.size));
    });
    block.diagonal() += noises + jitter * block.diagonal();
    if (known.rows() > 0) {
      linalg::gram_lower_into(block, known, -1);
      block = -block;
    }
    if (linalg::cholesky_in_place(block)) return linalg::last_rows_of_inverse(block, own);
  }
  refuse_indefinite_kernel();
}

}  // namespace

VecchiaPattern::VecchiaPattern(const Pool& members, const VecchiaPlan& plan, std::uint64_t seed)
    : pool(members), factor(0, pool.size()) {
  Context::begin_stage("preconditioner");
  if (plan.rank > 0) {
    PivotedCholesky cholesky(pool, {pool.size(), std::min(plan.rank, pool.size())}, seed);
    while (cholesky.grow(plan.tol) && cholesky.lost() > plan.tol) Context::poll();
    factor = cholesky.take_coordinates().transpose();
  }
  const NeighbourIndex index(places_of(pool, factor), plan.cluster_rows, seed);
  const Vector energies = pool.diagonal();
  clusters.resize(index.leaves());
  neighbours.resize(index.leaves());
  parallel_for(index.leaves(), [&](Index leaf) {
    RowList candidates;
    for (const auto& match : index.nearest_before(leaf, kCandidatesPerNeighbour * plan.most_neighbours)) {
      candidates.push_back(match.row);
    }
    clusters[leaf] = index.rows_of(leaf);
    neighbours[leaf] =
        nearest_in_feature_space(pool, energies, clusters[leaf], candidates, plan.most_neighbours);
  });
}

// By Woodbury's identity, C^-1 = G' (I - B (I + B' B)^-1 B') G with B = G F.
VecchiaInverse::VecchiaInverse(const VecchiaPattern& pattern, Index neighbours, const Vector& noises,
                               bool intercept, bool with_diagonal)
    : factor_(pattern.factor), strips_(pattern.clusters.size()), diagonal_(Vector::Zero(noises.size())) {
  const Index k = factor_.rows();
  inner_.setIdentity(k, k);
  Matrix pulled = Matrix::Zero(k, with_diagonal ? noises.size() : 0);  // B' G
  parallel_ordered(std::ssize(strips_), [&](Index cluster) {
    const RowList& own = pattern.clusters[cluster];
    const RowList& nearest = pattern.neighbours[cluster];
    Strip& strip = strips_[cluster];
    strip.members.assign(nearest.begin(), nearest.begin() + std::min(neighbours, std::ssize(nearest)));
    strip.members.insert(strip.members.end(), own.begin(), own.end());
    const Matrix known = columns_at(factor_, strip.members);
    strip.entries = last_rows_of_inverse_root(pattern.pool.subset(strip.members), known,
                                              noises(strip.members), std::ssize(own));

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
        diagonal_(done.members[j]) += done.entries.col(j).squaredNorm();
      }
    };
  });
  if (!linalg::cholesky_in_place(inner_)) {
    throw NumericalError("the preconditioner overflowed, so rescale the data");
  }
  log_determinant_ += 2 * inner_.diagonal().array().log().sum();
  linalg::solve_lower(inner_, linalg::Op::plain, pulled);
  if (with_diagonal) diagonal_ -= pulled.colwise().squaredNorm();

  if (!intercept) return;
  const Vector pull = times(Vector::Ones(noises.size()));
  log_determinant_ += std::log(pull.sum());
  mean_ = pull / std::sqrt(pull.sum());
  if (with_diagonal) diagonal_ -= mean_.cwiseAbs2();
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
