// The span of landmarks, grown by randomly pivoted Cholesky as far as a plan says.
#include <fmt/format.h>

#include <cmath>

#include "core/allocate.hpp"
#include "features/pivoted_cholesky.hpp"
#include "features/project.hpp"

namespace gramian::detail {
namespace {

// Up to this many rows, covering every outlier costs less than missing the hardest ordinary rows.
constexpr Index kUntrimmedRows = 1000;

// Extrapolates the loss as a power of the rank, to tell early that the cap will not do.
class Outlook {
 public:
  // The exact route costs less than a rank of a third of the rows would.
  Outlook(const ProjectionPlan& plan, Index candidates)
      : worthwhile_(static_cast<double>(std::min(plan.largest_rank, candidates / 3))), tol_(plan.asked.tol) {}

  bool is_hopeless(const PivotedCholesky& cholesky) {
    const auto rank = static_cast<double>(cholesky.rank());
    if (rank < 2 * rank_) return false;
    const double slope = std::log(cholesky.lost() / lost_) / std::log(rank / rank_);
    rank_ = rank;
    lost_ = cholesky.lost();
    return rank >= 150 && lost_ * std::pow(worthwhile_ / rank, slope) > 20 * tol_;
  }

 private:
  double worthwhile_;
  double tol_;
  double rank_ = 1;
  double lost_ = 1;
};

struct Factored {
  FeatureMap map;
  Matrix coordinates;  // of the pool, if it is this process's rows and no others
  double lost;
};

Factored factor_pool(const Inputs& inputs, const ProjectionPlan& plan, Index candidates, Index largest_rank) {
  const Sample& sample = inputs.sample;
  const Projection& asked = plan.asked;
  const bool has_landmarks = asked.landmarks || asked.landmark_rows;
  const bool whole = !has_landmarks && candidates == sample.live_rows();
  Pool pool =
      has_landmarks ? Pool::of_landmarks(inputs, asked) : Pool(inputs, sample.draw(candidates, Stream::pool));
  // Candidates flatter a projection built from them, so validation rows measure its loss.
  if (!whole) {
    pool.append(Pool(inputs, sample.draw(plan.is_fixed ? 1000 : candidates / 5, Stream::validation)));
  }
  const bool is_sampled = !has_landmarks && plan.span == Span::landmarks;
  const double excused = is_sampled && candidates > kUntrimmedRows ? plan.contamination : 0;
  // The cap on outliers' chances is a quantile of all the candidates' shares, which must then be current.
  const bool may_be_lazy = is_sampled && plan.is_fixed && !whole && excused == 0;
  PivotedCholesky cholesky(
      pool, {candidates, largest_rank, is_sampled ? asked.sampler : Sampler::pivoted, excused, may_be_lazy},
      sample.seed());

  Outlook outlook(plan, candidates);
  const auto tol = [&] {
    return plan.is_fixed ? 0 : asked.tol / (cholesky.rank() < plan.cheap_rank ? 1000 : 1);
  };
  while (cholesky.grow(tol())) {
    const double share = static_cast<double>(cholesky.rank()) / static_cast<double>(largest_rank);
    Context::report(share * share);
    if (tol() == 0) continue;
    if (cholesky.lost() <= tol() || cholesky.lost_by_candidates() <= tol() / 10) break;
    if (plan.may_stop_early && outlook.is_hopeless(cholesky)) break;
  }
  Factored factored{cholesky.map(), Matrix(), cholesky.lost()};
  if (whole && sample.rows() == pool.size() && sample.cluster() == nullptr) {
    factored.coordinates = cholesky.take_coordinates();
  }
  return factored;
}

}  // namespace

Projected fit_nystrom(const Inputs& inputs, const ProjectionPlan& plan, Diagnostics& diagnostics) {
  const char* name = plan.span == Span::whole_sample ? "exact" : "nystrom";
  if (plan.is_fixed) {
    require_memory(
        matrix_bytes(plan.candidates + plan.largest_rank, plan.largest_rank),
        fmt::format("projection = {} at rank {} on {} rows", name, plan.largest_rank,
                    inputs.sample.total_rows()),
        plan.asked.kind == ProjectionKind::exact ? "use projection = auto or nystrom" : "lower rank");
  }
  Context::begin_stage("choosing landmarks");
  Factored factored{};
  // Memory changes the answer only if it stops the rank from growing; then a smaller pool makes space.
  for (Index candidates = plan.candidates;; candidates /= 3) {
    const auto fitting = static_cast<Index>(inputs.sample.shared_memory() / matrix_bytes(candidates, 3));
    const Index largest =
        plan.is_fixed ? plan.largest_rank : std::clamp<Index>(fitting, 1, plan.largest_rank);
    factored = {};
    factored = factor_pool(inputs, plan, candidates, largest);
    if (largest == plan.largest_rank || factored.map.rank() < largest || candidates < 6 * largest) break;
  }
  diagnostics.projection = {inputs.basis ? "basis" : name, factored.map.rank(), factored.lost};
  const bool fell_short = !plan.is_fixed && factored.lost > std::max(plan.asked.tol, 1e-9);
  if (fell_short && !plan.has_fallback) {
    diagnostics.warn(
        Warning::Kind::convergence,
        "at rank {} the projection loses {:.3g} of a row's k(x, x), above tol = {}; give a larger rank "
        "or tol, a smaller gamma, or projection = exact",
        factored.map.rank(), factored.lost, plan.asked.tol);
  }
  return {{inputs.x, inputs.sample, std::move(factored.map), std::move(factored.coordinates)}, fell_short};
}

}  // namespace gramian::detail
