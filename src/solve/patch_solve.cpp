#include "solve/patch_solve.hpp"

#include <array>

#include "kernel/learned.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// Borders to try against a far wider one. The variance of a held-out residual may be `tolerance` times as
// large as with that, which is half as much in the error.
struct BorderTrial {
  RowList borders;  // the wide one last
  double tolerance;
};
// The first costs a fifth of the second, and is the stricter since it sees less.
const std::array<BorderTrial, 2> kBorderTrials{{{{128, 256, 768}, 1.015}, {{384, 512, 768, 1536}, 1.02}}};
constexpr Index kTriedClusters = 4;

// The weighted sum of a cluster's held-out variances with each border. The leading blocks of the widest one's
// factor are those of the others.
Vector variances_by_border(const VecchiaPattern& pattern, Index cluster, const Vector& noises,
                           const RowList& borders) {
  RowList members = pattern.cluster(cluster);
  const Index own = std::ssize(members);
  std::ranges::copy(pattern.border(cluster, borders.back()), std::back_inserter(members));
  Matrix roots = Matrix::Identity(std::ssize(members), own);
  linalg::solve_lower(pattern.local_factor(members, noises).lower, linalg::Op::plain, roots);
  return Vector::NullaryExpr(std::ssize(borders), [&](Index k) {
    const Vector precisions = roots.topRows(std::min(own + borders[k], roots.rows())).colwise().squaredNorm();
    return precisions.cwiseProduct(noises(pattern.cluster(cluster))).cwiseInverse().sum();
  });
}

}  // namespace

std::optional<Index> sufficient_border(const VecchiaPattern& pattern, const Vector& noises) {
  Context::begin_stage("choosing the patches");
  for (const BorderTrial& trial : kBorderTrials) {
    const RowList& borders = trial.borders;
    Matrix variances(std::ssize(borders), kTriedClusters);
    parallel_for(kTriedClusters, [&](Index k) {
      const Index cluster = (2 * k + 1) * pattern.clusters() / (2 * kTriedClusters);
      variances.col(k) = variances_by_border(pattern, cluster, noises, borders);
    });
    const Vector totals = variances.rowwise().sum();
    const Index widest = totals.size() - 1;
    for (Index k = 0; k < widest; ++k) {
      if (totals(k) <= trial.tolerance * totals(widest)) return borders[k];
    }
  }
  return std::nullopt;
}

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
  Patches all{place_scales(*learned_of(pool.kernel())), pattern_.tree(), to_dense(pool.inputs()),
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
