#include "projection/nystrom.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/allocate.hpp"
#include "kernel/traits.hpp"
#include "projection/kernel_tiles.hpp"
#include "projection/pivoted_cholesky.hpp"

namespace gramian::detail {
namespace {

constexpr Index kTrialRankCap = 800;
constexpr Index kUncappedRows = 4000;  // rows whose whole span is still affordable
constexpr Index kPoolRows = 30'000;    // candidates for landmarks, when `tol` sets the rank
constexpr double kCheapWork = 2e9;     // rows times rank squared: a few tenths of a second, with what follows

// What a Nystrom projection is to achieve, and on how many rows.
struct Goal {
  const char* name;
  double tol;  // 0 to go on to the largest rank
  Index largest_rank;
  Index candidates;
  bool is_given;         // the user fixed the size, so it may be neither cut nor found wanting
  Index cheap_rank = 0;  // below this, aim at a thousandth of `tol`
};

Goal goal_of(const Problem& problem) {
  const Projection& projection = problem.options.projection;
  const Index n = problem.sample.live_rows();
  const auto span = static_cast<Index>(
      std::min(static_cast<double>(n), feature_dimension(problem.base.kernel, problem.x.cols())));
  if (projection.kind == ProjectionKind::exact) return {"exact", 0, span, n, true};
  if (projection.landmarks || projection.landmark_rows) {
    const Index given =
        projection.landmarks ? projection.landmarks->rows() : std::ssize(*projection.landmark_rows);
    return {"nystrom", 0, given, given, true};
  }
  if (projection.rank && projection.kind != ProjectionKind::basis) {
    const Index rank = std::min(*projection.rank, span);
    const Index enough = std::max<Index>(8 * rank, 2000);
    return {"nystrom", 0, rank, n <= 3 * enough ? n : enough, true};
  }
  const bool automatic = projection.kind != ProjectionKind::nystrom;
  if (automatic && n <= kAlwaysExact && projection.sampler == Sampler::pivoted) {
    return {"exact", 0, span, n, true};
  }
  const Index cap = std::min({span, n <= kUncappedRows ? n : kRankCap, affordable_rank(problem.sample)});
  return {"nystrom", projection.tol, std::max<Index>(cap, 1), std::min(n, kPoolRows), false};
}

// Extrapolates the loss as a power of the rank, to tell early that the cap will not do.
class Outlook {
 public:
  bool is_hopeless(const PivotedCholesky& cholesky, const Goal& goal) {
    const auto rank = static_cast<double>(cholesky.rank());
    if (rank < 2 * rank_) return false;
    const double slope = std::log(cholesky.lost() / lost_) / std::log(rank / rank_);
    rank_ = rank;
    lost_ = cholesky.lost();
    // The exact route costs less than a rank of a third of the rows would.
    const double worthwhile = static_cast<double>(std::min(goal.largest_rank, goal.candidates / 3));
    return rank >= 150 && lost_ * std::pow(worthwhile / rank, slope) > 20 * goal.tol;
  }

 private:
  double rank_ = 1;
  double lost_ = 1;
};

struct Factored {
  FeatureMap map;
  Matrix coordinates;  // of the pool, if it is this process's rows and no others
  double lost;
};

Factored factor_pool(const Problem& problem, const Goal& goal, Index largest_rank, bool may_give_up) {
  const Sample& sample = problem.sample;
  const Projection& projection = problem.options.projection;
  const bool has_landmarks = projection.landmarks || projection.landmark_rows;
  const bool whole = !has_landmarks && goal.candidates == sample.live_rows();
  Pool pool =
      has_landmarks ? Pool::of_landmarks(problem) : Pool(problem, sample.draw(goal.candidates, Stream::pool));
  // Candidates flatter a projection built from them, so other rows judge it.
  if (!whole) {
    pool.append(Pool(problem, sample.draw(goal.is_given ? 1000 : goal.candidates / 5, Stream::judges)));
  }
  const bool is_sampled = !has_landmarks && projection.kind != ProjectionKind::exact;
  // Up to 1,000 rows, covering every outlier costs less than missing the hardest ordinary rows.
  const bool trims = is_sampled && goal.candidates > 1000;
  PivotedCholesky cholesky(pool,
                           {goal.candidates, largest_rank, is_sampled ? projection.sampler : Sampler::pivoted,
                            trims ? problem.options.contamination.value_or(0) : 0},
                           sample.seed());
  Outlook outlook;
  const auto tol = [&] { return cholesky.rank() < goal.cheap_rank ? goal.tol / 1000 : goal.tol; };
  while (cholesky.grow(tol())) {
    const double share = static_cast<double>(cholesky.rank()) / static_cast<double>(largest_rank);
    Context::report(share * share);
    if (goal.tol == 0) continue;
    if (cholesky.lost() <= tol() || cholesky.lost_by_candidates() <= tol() / 10) break;
    if (may_give_up && outlook.is_hopeless(cholesky, goal)) break;
  }
  Factored factored{cholesky.map(), Matrix(), cholesky.lost()};
  if (whole && sample.rows() == pool.size() && sample.cluster() == nullptr) {
    factored.coordinates = cholesky.take_coordinates();
  }
  return factored;
}

}  // namespace

Projected fit_nystrom(Problem& problem, Fallback fallback, Fineness fineness) {
  Goal goal = goal_of(problem);
  if (fineness == Fineness::trial && !goal.is_given) {
    goal.largest_rank = std::min(goal.largest_rank, kTrialRankCap);
  }
  if (fineness != Fineness::to_tol) {
    const double work = fineness == Fineness::trial ? kCheapWork / 8 : kCheapWork;
    goal.cheap_rank = static_cast<Index>(std::sqrt(work / static_cast<double>(problem.sample.live_rows())));
  }
  const bool can_go_exact = fallback != Fallback::none && !goal.is_given &&
                            problem.options.projection.kind == ProjectionKind::automatic &&
                            KernelTiles::is_affordable(problem.sample);
  if (goal.is_given) {
    require_memory(matrix_bytes(goal.candidates + goal.largest_rank, goal.largest_rank),
                   fmt::format("projection = {} at rank {} on {} rows", goal.name, goal.largest_rank,
                               problem.sample.total_rows()),
                   problem.options.projection.kind == ProjectionKind::exact
                       ? "use projection = auto or nystrom"
                       : "lower rank");
  }
  Context::begin_stage("choosing landmarks");
  Factored factored{};
  // Memory changes the answer only if it stops the rank from growing; then a smaller pool makes room.
  for (bool settled = false; !settled; goal.candidates /= 3) {
    const auto room = static_cast<Index>(problem.sample.shared_memory() / matrix_bytes(goal.candidates, 3));
    const Index largest = goal.is_given ? goal.largest_rank : std::clamp<Index>(room, 1, goal.largest_rank);
    factored = {};
    factored = factor_pool(problem, goal, largest, can_go_exact && fallback == Fallback::exact);
    settled = largest == goal.largest_rank || factored.map.rank() < largest || goal.candidates < 6 * largest;
  }

  const bool fell_short = !goal.is_given && factored.lost > std::max(goal.tol, 1e-9);
  problem.report.set("projection", problem.base.analysis.size() > 0 ? "basis" : goal.name);
  problem.report.set("rank", std::int64_t{factored.map.rank()});
  problem.report.set("lost_energy", factored.lost);
  if (fell_short && !can_go_exact) warn_of_lost_energy(problem);
  return {{problem.x, problem.sample, std::move(factored.map), std::move(factored.coordinates)},
          fell_short && can_go_exact};
}

}  // namespace gramian::detail
