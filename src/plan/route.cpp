#include "plan/route.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/allocate.hpp"
#include "features/kernel_tiles.hpp"
#include "kernel/single_tiles.hpp"
#include "kernel/traits.hpp"
#include "span/clusters.hpp"

namespace gramian::detail {
namespace {

constexpr Index kUncappedRows = 4000;  // rows whose whole span is still affordable
constexpr Index kPoolRows = 30'000;    // candidates for landmarks, when `tol` sets the rank
constexpr Index kExactRows = 30'000;   // beyond, the exact route takes minutes, and must be asked for
// A regression can need directions of very little energy, so it goes on past `tol` while rows times rank
// squared is below this: a few tenths of a second, with what follows.
constexpr double kCheapWork = 2e9;
// PCA's Krylov iteration. Its start need only show where the spectrum has a gap.
constexpr Index kKrylovStartRank = 200;
constexpr Index kKrylovCandidates = 2500;
constexpr Index kMostKrylovComponents = 200;
constexpr double kLeastKrylovTol = 1e-5;  // that single precision can meet
constexpr double kKrylovEntries = 5e10;   // between the subsample and all rows: about a minute

// The whole span takes a few minutes at this many rows, and its cost grows as their square.
constexpr Index kSpanRows = 100'000;
// Up to here, the coordinates of the whole span cost less than iterating in it.
constexpr Index kDecomposedRows = 600;
// Its preconditioner. More of either saves steps, but no time.
constexpr Index kSpanRank = 192;
constexpr Index kSpanNeighbours = 128;
// Past this many rows the kernel matrix is not all stored, and a product costs more than a closer
// preconditioner.
constexpr Index kStoredRows = 18'000;
constexpr Index kSolveNeighbours = 768;
constexpr Index kSpanCandidates = 8000;  // enough to draw that many landmarks from
// Storing more of the kernel matrix would speed only the largest fits, and by a fraction.
constexpr double kMostStoredBytes = 7e8;
constexpr double kMostRadialBytes =
    2.5e8;  // a named radial kernel's tiles cost little more to compute than to read

// Of the least eigenvalue. A smaller lambda interpolates 0/1 targets all the same, and only blurs their
// left-out scores with rounding.
constexpr double kLeastClassShare = 0.01;
constexpr double kNewtonSteps = 8;  // of a usual fit under another loss, each with its own Gram matrix
// Claims seldom support more than a few dozen degrees of freedom in their interactions. A target that does
// gets what rank a few seconds allow.
constexpr Index kInteractionRank = 100;
constexpr std::array<Index, 2> kLargeInteractionRanks{500, 1500};
constexpr double kInteractionWork = 2e10;

// The largest rank whose k x k matrices leave half the memory free.
Index affordable_rank(const Facts& facts) {
  return static_cast<Index>(std::sqrt(facts.memory / matrix_bytes(kSquareCopies, 2)));
}

Index rank_for_work(double work, const Facts& facts) {
  return static_cast<Index>(std::sqrt(work / static_cast<double>(facts.rows)));
}

// The kernel matrix is the smallest way to the exact answer only if the feature space is no smaller.
ExactRoute exact_route(const ProjectionPlan& projection, const Facts& facts) {
  if (facts.is_linear || facts.dimension < static_cast<double>(facts.rows)) return ExactRoute::never;
  if (projection.asked.kind == ProjectionKind::exact) return ExactRoute::at_once;
  const bool is_affordable =
      facts.rows <= kExactRows && KernelTiles::bytes_for(facts.rows) <= 0.7 * facts.memory;
  const bool is_open = projection.asked.kind == ProjectionKind::automatic && !projection.is_fixed;
  return is_open && is_affordable ? ExactRoute::if_needed : ExactRoute::never;
}

std::optional<KrylovPlan> krylov_plan(const PcaOptions& options, const ProjectionPlan& projection,
                                      const Facts& facts) {
  const Index count = options.n_components.value_or(facts.rows);
  const bool is_open = projection.asked.kind == ProjectionKind::automatic && !projection.is_fixed &&
                       projection.asked.sampler == Sampler::pivoted &&
                       options.solver_tol == PcaOptions().solver_tol;
  if (!is_open || !facts.has_single_tiles || facts.rows <= kKrylovCandidates ||
      count > kMostKrylovComponents || projection.asked.tol < kLeastKrylovTol) {
    return std::nullopt;
  }
  return KrylovPlan{count, options.center, projection.asked.tol,
                    std::clamp(static_cast<Index>(kKrylovEntries / static_cast<double>(facts.rows)),
                               kExactRows, kSpanRows)};
}

// The preconditioner shrinks to fit the memory. Nothing if too little of it is left.
std::optional<SpanPlan> span_plan(const RegressionOptions& options, const Facts& facts) {
  const bool is_close =
      options.solver_tol != RegressionOptions().solver_tol || (!facts.noise && facts.rows <= kExactRows);
  SpanPlan plan{kSpanRank, kSpanNeighbours, facts.rows > kStoredRows ? kSolveNeighbours : kSpanNeighbours,
                std::min(facts.memory / 3,
                         facts.has_single_tiles && !facts.noise ? kMostRadialBytes : kMostStoredBytes),
                is_close ? std::optional(options.solver_tol) : std::nullopt};
  // The coordinates in four forms, three approximate inverses, and the solver's iterates.
  const auto bytes = [&] {
    return matrix_bytes(facts.rows, 4 * plan.rank + 3 * (kClusterRows + plan.neighbours) + 100);
  };
  for (; bytes() > 0.6 * facts.memory && plan.rank > 0; plan.rank /= 2) {
    plan.solve_neighbours = plan.neighbours /= 2;
  }
  return facts.rows <= kSpanRows && plan.rank >= 16 ? std::optional(plan) : std::nullopt;
}

// A named kernel goes there only if the cap on the rank or the memory would otherwise decide the answer.
void plan_whole_span(RegressionRoute& route, const RegressionOptions& options, const Facts& facts,
                     bool is_given) {
  ProjectionPlan& projection = route.projection;
  const bool is_open = projection.asked.kind == ProjectionKind::automatic && !projection.is_fixed &&
                       facts.dimension >= static_cast<double>(facts.rows);
  const bool can_choose =
      is_given || (options.regularization.index() == 0 && route.selection.criterion != Criterion::folds);
  const bool is_needed = facts.noise
                             ? facts.rows > kDecomposedRows
                             : route.exact == ExactRoute::never || (!is_given && facts.rows > kUncappedRows);
  if (!is_open || !can_choose || !is_needed) return;
  route.whole_span = span_plan(options, facts);
  if (!route.whole_span) return;
  route.exact = ExactRoute::never;
  projection.has_fallback = true;
  projection.may_stop_early = !route.stages.any_policy(&RowPolicyDefinition::works_in_whole_span, false);
  if (!facts.noise || !projection.may_stop_early) return;
  projection.may_stop_early = false;
  projection.largest_rank = std::min(projection.largest_rank, route.whole_span->rank);
  if (facts.rows > kSpanCandidates) projection.candidates = kSpanCandidates;
}

}  // namespace

Facts facts_of(const Inputs& inputs) {
  const Kernel& kernel = inputs.base.kernel;
  const Index rows = inputs.sample.live_rows();
  Facts facts{rows, feature_dimension(kernel, inputs.base.input_size()), inputs.traits, kernel.is<Linear>(),
              inputs.sample.shared_memory()};
  facts.hides_columns = inputs.hides_columns;
  facts.needs_held_out = inputs.needs_held_out;
  facts.has_classes = inputs.has_classes;
  facts.has_single_tiles = SingleTiles::serve(kernel) && !is_wide_sparse(inputs.x);
  // No projection can hold that many columns, so for the planner there is no end to them.
  if (is_wide_sparse(inputs.x) && facts.dimension > kRankCap) {
    facts.dimension = std::numeric_limits<double>::infinity();
  }
  if (inputs.learned) facts.noise = inputs.learned->regularization * static_cast<double>(rows);
  return facts;
}

ProjectionPlan plan_projection(const Projection& asked, std::optional<double> contamination,
                               const Facts& facts) {
  const auto plan = [&](Span span, Index largest_rank, Index candidates, bool is_fixed = true) {
    return ProjectionPlan{asked, span, largest_rank, is_fixed, candidates, 0, contamination.value_or(0)};
  };
  if (asked.kind == ProjectionKind::fourier) {
    const Index cap = std::clamp<Index>(affordable_rank(facts), 8, kRankCap);
    return plan(Span::fourier, asked.rank.value_or(cap), 0, asked.rank.has_value());
  }
  if (facts.is_linear) return plan(Span::columns, 0, 0);

  const Index n = facts.rows;
  const auto span = static_cast<Index>(std::min(static_cast<double>(n), facts.dimension));
  if (asked.kind == ProjectionKind::exact) return plan(Span::whole_sample, span, n);
  if (asked.landmarks || asked.landmark_rows) {
    const Index given = asked.landmarks ? asked.landmarks->rows() : std::ssize(*asked.landmark_rows);
    return plan(Span::landmarks, given, given);
  }
  if (asked.rank && asked.kind != ProjectionKind::basis) {
    const Index rank = std::min(*asked.rank, span);
    const Index enough = std::max<Index>(8 * rank, 2000);
    return plan(Span::landmarks, rank, n <= 3 * enough ? n : enough);
  }
  if (asked.kind != ProjectionKind::nystrom && asked.sampler == Sampler::pivoted && n <= kAlwaysExact) {
    return plan(Span::whole_sample, span, n);
  }
  const Index cap = std::min({span, n <= kUncappedRows ? n : kRankCap, affordable_rank(facts)});
  return plan(Span::landmarks, std::max<Index>(cap, 1), std::min(n, kPoolRows), false);
}

CovarianceRoute plan_covariance(const GramOptions& options, const Facts& facts) {
  CovarianceRoute route{plan_projection(options.projection, options.contamination, facts),
                        resolve_stages(Task::covariance, robustness_part(options), facts.traits)};
  route.stages.estimator.settings.may_shrink = !options.shrinkage && !options.nonlinear_shrinkage;
  return route;
}

PcaRoute plan_pca(const PcaOptions& options, const Facts& facts) {
  PcaRoute route{plan_projection(options.projection, options.contamination, facts),
                 resolve_stages(Task::pca, robustness_part(options), facts.traits)};
  Stages& stages = route.stages;
  stages.policy_settings.directions = stages.estimator.settings.directions = options.n_components;
  stages.estimator.settings.precision = Precision::roots;
  if (!stages.is_classical()) return route;

  ProjectionPlan& projection = route.projection;
  route.krylov = krylov_plan(options, projection, facts);
  if (route.krylov) {
    projection.has_fallback = true;
    projection.largest_rank = std::min(projection.largest_rank, kKrylovStartRank + 2 * route.krylov->count);
    projection.candidates = std::min(projection.candidates, kKrylovCandidates);
    return route;
  }
  route.exact = exact_route(projection, facts);
  // Lanczos iteration is for a few directions.
  const bool wants_many = options.n_components.value_or(facts.rows) >= facts.rows / 8;
  if (route.exact == ExactRoute::if_needed && wants_many) route.exact = ExactRoute::never;
  projection.has_fallback = projection.may_stop_early = route.exact == ExactRoute::if_needed;
  route.tries_ritz = facts.traits.radial && projection.span == Span::landmarks && !projection.is_fixed &&
                     options.projection.sampler == Sampler::pivoted &&
                     options.projection.kind != ProjectionKind::basis;
  return route;
}

Selection plan_selection(const FilterOptions& options, const Stages& stages, const KernelTraits& traits) {
  const bool has_closed_form = definition_of(options.filter).is_ridge &&
                               stages.estimator.definition->is_empirical && !options.folds &&
                               options.fold_order == FoldOrder::random;
  const Criterion criterion = std::holds_alternative<Lepski>(options.regularization) ? Criterion::lepski
                              : !has_closed_form                                     ? Criterion::folds
                              : stages.is_automatic ? Criterion::marginal_likelihood
                                                    : Criterion::leave_one_out;
  return {criterion, stages.policy_settings.contamination > 0 && traits.local};
}

RegressionRoute plan_regression(const RegressionOptions& options, const Facts& facts,
                                const std::optional<Strength>& given) {
  RegressionRoute route{plan_projection(options.projection, options.contamination, facts),
                        resolve_stages(Task::regression, robustness_part(options), facts.traits)};
  Stages& stages = route.stages;
  const bool is_empirical = stages.estimator.definition->is_empirical;
  const bool is_ridge = is_empirical && definition_of(options.filter).is_ridge;
  stages.policy_settings.solves_ridge = is_ridge && given;
  route.selection = plan_selection(filter_part(options), stages, facts.traits);
  route.selection.gives_residuals = facts.needs_held_out;
  if (facts.has_classes) route.selection.least_share = kLeastClassShare;
  route.parts_targets = !is_empirical || stages.any_policy(&RowPolicyDefinition::keeps_weights, false);

  ProjectionPlan& projection = route.projection;
  projection.cheap_rank = rank_for_work(kCheapWork, facts);
  if (facts.hides_columns && projection.asked.tol == Projection().tol) projection.asked.tol = 0;
  if (is_ridge && (!given || given->regularization > 0)) route.exact = exact_route(projection, facts);
  // Anything but classical ridge at a given lambda needs coordinates, and those of the whole span are exact.
  if (route.exact == ExactRoute::at_once && !(given && stages.is_classical())) {
    route.exact = ExactRoute::never;
  }
  projection.has_fallback = route.exact == ExactRoute::if_needed;
  projection.may_stop_early = projection.has_fallback && given;
  if (is_ridge && (!given || given->regularization > 0)) {
    plan_whole_span(route, options, facts, given.has_value());
  }
  // The energy that a row loses bounds what the lost directions could explain of its target. So where the
  // noise is known, `tol` is a share of that.
  if (facts.noise && (projection.has_fallback || *facts.noise > 1)) {
    projection.asked.tol = std::min(projection.asked.tol * *facts.noise, 0.1);
  }
  return route;
}

ProjectionPlan plan_loss_projection(const RegressionOptions& options, const Facts& facts) {
  ProjectionPlan projection = plan_projection(options.projection, {}, facts);
  projection.cheap_rank = rank_for_work(kCheapWork / kNewtonSteps, facts);
  if (facts.hides_columns && projection.asked.tol == Projection().tol) projection.asked.tol = 0;
  return projection;
}

ProjectionPlan plan_interactions(const Facts& facts, bool is_large) {
  const Index large = std::clamp(rank_for_work(kInteractionWork, facts), kLargeInteractionRanks[0],
                                 kLargeInteractionRanks[1]);
  const Index rank =
      std::min(is_large ? large : kInteractionRank, std::max<Index>(affordable_rank(facts) / 2, 1));
  return plan_projection({.rank = rank}, {}, facts);
}

RegressionRoute without_exact_route(RegressionRoute route) {
  route.exact = ExactRoute::never;
  route.projection.has_fallback = route.projection.may_stop_early = false;
  return route;
}

Projection projection_of_part(Projection whole) {
  if (whole.kind == ProjectionKind::basis) return {.tol = whole.tol, .sampler = whole.sampler};
  whole.subspace.reset();
  whole.function = nullptr;
  return whole;
}

ComponentOptions component_part(const PcaOptions& options) {
  return {options.n_components,
          options.filter,
          options.regularization,
          options.steps,
          {},
          options.variance_share,
          options.choose_components,
          options.false_alarms};
}

FilterOptions filter_part(const RegressionOptions& options) {
  return {options.filter,       options.regularization, options.alpha,     options.steps,
          options.n_components, options.folds,          options.fold_order};
}

}  // namespace gramian::detail
