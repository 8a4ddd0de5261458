#include "solve/patch_solve.hpp"

#include <array>

#include "core/quantile.hpp"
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
// The index knows one metric, and each term of the kernel has its own. So some rows of a patch are also given
// the rows outside it that the kernel itself finds nearest, and may gain only so much from those.
constexpr Index kProbes = 24;
constexpr Index kRowsForProbe = 24;
// That is an eighth of what the fit explains, but within these shares of what it leaves.
constexpr double kFarShare = 0.125;
constexpr std::array<double, 2> kFarGains{0.01, 0.07};

// The weighted sum of the held-out variances of the first `count` members, given the first so many of them
// all. The leading blocks of one factor are those of the shorter lists.
Vector variances_given(const VecchiaPattern& pattern, const RowList& members, Index count,
                       const RowList& sizes, const Vector& noises) {
  Matrix roots = Matrix::Identity(std::ssize(members), count);
  linalg::solve_lower(pattern.local_factor(members, noises).lower, linalg::Op::plain, roots);
  const Vector own_noises = noises(members).head(count);
  return Vector::NullaryExpr(std::ssize(sizes), [&](Index k) {
    const Vector precisions = roots.topRows(std::min(sizes[k], roots.rows())).colwise().squaredNorm();
    return precisions.cwiseProduct(own_noises).cwiseInverse().sum();
  });
}

RowList with_border(const VecchiaPattern& pattern, Index cluster, Index border) {
  RowList members = pattern.cluster(cluster);
  std::ranges::copy(pattern.border(cluster, border), std::back_inserter(members));
  return members;
}

Vector variances_by_border(const VecchiaPattern& pattern, Index cluster, const Vector& noises,
                           RowList borders) {
  const RowList members = with_border(pattern, cluster, borders.back());
  const Index own = std::ssize(pattern.cluster(cluster));
  for (Index& each : borders) each += own;
  return variances_given(pattern, members, own, borders, noises);
}

// Of the probes: within the patch, and with their far rows too.
Vector variances_by_far_rows(const VecchiaPattern& pattern, Index cluster, const Vector& noises,
                             Index border) {
  const Pool& pool = pattern.pool();
  RowList members = with_border(pattern, cluster, border);
  const Index in_patch = std::ssize(members);
  const Index own = std::ssize(pattern.cluster(cluster));
  const Index count = std::min(kProbes, own);
  for (Index k = 0; k < count; ++k) std::swap(members[k], members[k * own / count]);
  Matrix values(pool.size(), count);
  pool.tile({0, pool.size()}, pool.subset(members), {0, count}, values);
  Vector energies = pool.diagonal();
  energies(members).setConstant(HUGE_VAL);
  for (const auto of_probe : values.colwise()) {
    Vector distances = energies - 2 * of_probe;
    for (Index k = 0, row = 0; k < kRowsForProbe && std::isfinite(distances.minCoeff(&row)); ++k) {
      members.push_back(row);
      energies(row) = distances(row) = HUGE_VAL;
    }
  }
  return variances_given(pattern, members, count, {in_patch, std::ssize(members)}, noises);
}

// Over the last of them.
Vector relative_totals(const VecchiaPattern& pattern, const std::function<Vector(Index cluster)>& variances) {
  std::array<Vector, kTriedClusters> found;
  parallel_for(kTriedClusters, [&](Index k) {
    found.at(k) = variances((2 * k + 1) * pattern.clusters() / (2 * kTriedClusters));
  });
  Vector totals = Vector::Zero(found.front().size());
  for (const Vector& each : found) totals += each;
  return totals / totals(totals.size() - 1);
}

std::optional<Index> least_border(const VecchiaPattern& pattern, const Vector& noises) {
  for (const BorderTrial& trial : kBorderTrials) {
    const Vector ratios = relative_totals(
        pattern, [&](Index c) { return variances_by_border(pattern, c, noises, trial.borders); });
    for (Index k = 0; k + 1 < ratios.size(); ++k) {
      if (ratios(k) <= trial.tolerance) return trial.borders[k];
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Index> sufficient_border(const VecchiaPattern& pattern, const Vector& noises,
                                       double explained) {
  Context::begin_stage("choosing the patches");
  const std::optional<Index> border = least_border(pattern, noises);
  if (!border) return std::nullopt;
  const Vector ratios =
      relative_totals(pattern, [&](Index c) { return variances_by_far_rows(pattern, c, noises, *border); });
  return ratios(0) <= 1 + std::clamp(kFarShare * explained, kFarGains[0], kFarGains[1]) ? border
                                                                                        : std::nullopt;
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
