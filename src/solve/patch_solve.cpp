#include "solve/patch_solve.hpp"

#include "linalg/linalg.hpp"

namespace gramian::detail {

PatchSolver::PatchSolver(const VecchiaPattern& pattern, Index border)
    : pattern_(pattern), members_(pattern.clusters()), first_features_{0} {
  parallel_for(pattern.clusters(), [&](Index c) {
    members_[c] = pattern.border(c, border);
    std::ranges::copy(pattern.cluster(c), std::back_inserter(members_[c]));
  });
  for (const RowList& each : members_) {
    first_features_.push_back(first_features_.back() + 1 + std::ssize(pattern.pivots()) + std::ssize(each));
  }
}

// Within a patch the fit is f(x)' b + (k(x, S) - f(x)' F_S') a, where f(x) = L^-1 k(pivots, x).
PatchSolver::Solution PatchSolver::solve(const VecchiaInverse& approximate, const Vector& noises,
                                         const Columns& y) const {
  using linalg::Op;
  Context::begin_stage("solving on patches");
  const Matrix& factor = pattern_.factor();
  const Matrix smooth = linalg::times(factor, approximate.times(y));
  Solution found{Matrix::Zero(first_features_.back(), y.cols()), approximate.intercept(y),
                 Matrix(y.rows(), y.cols()), Vector(y.rows())};
  const Matrix left = (y - linalg::transpose_times(factor, smooth)).rowwise() - found.intercept.transpose();
  const Matrix of_pivots = factor(Eigen::indexing::all, pattern_.pivots()).transpose();
  parallel_for(pattern_.clusters(), [&](Index c) {
    const RowList& own = pattern_.cluster(c);
    const Index count = std::ssize(own);
    const auto [known, lower] = pattern_.local_factor(members_[c], noises);
    auto on_pivots = found.coefficients.middleRows(first_features_[c] + 1, factor.rows());
    auto on_members = found.coefficients.middleRows(first_features_[c] + 1 + factor.rows(), lower.rows());
    on_members = left(members_[c], Eigen::indexing::all);
    linalg::solve_cholesky(lower, on_members);
    on_pivots = smooth - linalg::times(known, on_members);
    linalg::solve_lower(of_pivots, Op::transposed, on_pivots);

    found.dual(own, Eigen::indexing::all) = on_members.bottomRows(count);
    found.diagonal(own) =
        linalg::last_rows_of_inverse(lower.bottomRightCorner(count, count), count).colwise().squaredNorm();
    Context::report(static_cast<double>(c) / static_cast<double>(pattern_.clusters()));
  });
  found.diagonal.array() *= approximate.diagonal().array() / approximate.local_diagonal().array();
  return found;
}

Patches PatchSolver::patches() const {
  const Index count = pattern_.clusters();
  const Pool& pool = pattern_.pool();
  Patches all{places_under(pool.kernel(), pool.inputs().cols()), pattern_.tree(), to_dense(pool.inputs()),
              Vector(first_features_.back() - count), Vector(count)};
  for (Index c = 0, next = 0; c < count; ++c) {
    for (const RowList* rows : {&pattern_.pivots(), &members_[c]}) {
      for (const Index row : *rows) all.members(next++) = static_cast<double>(row);
    }
    all.ends(c) = static_cast<double>(next);
  }
  return all;
}

}  // namespace gramian::detail
