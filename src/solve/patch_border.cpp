#include "solve/patch_border.hpp"

#include <array>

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

}  // namespace gramian::detail
