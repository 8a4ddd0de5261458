#include "plan/route.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "core/allocate.hpp"
#include "kernel/single_tiles.hpp"
#include "kernel/traits.hpp"
#include "operator/neighbour_index.hpp"
#include "select/regions.hpp"

namespace gramian::detail {
namespace {

// The cost model. Work is counted in the operations of a matrix product, about 5e10 a second on one core.
// A fit takes the cheapest route to its answer. Where routes differ in accuracy, these budgets decide:
constexpr double kFreeWork = 2e9;      // not noticed, so a projection goes on past `tol`
constexpr double kPatientWork = 9e11;  // spent unasked on an answer that is exact to rounding
constexpr double kMostWork = 1e13;     // minutes: spent unasked on a good one

constexpr double kEntryWork = 48;  // of computing one entry of the kernel matrix
// Of conjugate gradients: with the usual neighbours, with many, and with an exact inverse.
constexpr double kUsualSteps = 40;
constexpr double kFewerSteps = 30;
constexpr double kDirectSteps = 2;
constexpr double kEasyNoise = 1e-4;  // over the kernel's variance; below it the steps grow as a cube root
constexpr double kSearchFits = 8;    // the preconditioners that robust steps and a choice of lambda build

// The factor, the Gram matrix and its eigendecomposition.
double coordinates_work(double rows, double rank) { return (3 * rows + 11 * rank) * rank * rank; }

double iteration_work(double rows, double steps = kUsualSteps, double targets = 1) {
  return steps * rows * rows / 2 * (kEntryWork + 2 * targets);
}

// For each cluster: its block of the kernel matrix less the low-rank part, its Cholesky factor and the
// inverse of that, and its share of Woodbury's matrix.
double vecchia_work(double rows, const VecchiaPlan& plan, Index neighbours) {
  const auto own = static_cast<double>(plan.cluster_rows);
  const auto rank = static_cast<double>(plan.rank);
  const double size = own + static_cast<double>(neighbours);
  return rows / own * (size * size * (kEntryWork + rank + 2 * size / 3) + own * rank * (4 * size + rank));
}

double span_work(const Facts& facts, const VecchiaPlan& plan, std::optional<double> regularization) {
  const auto n = static_cast<double>(facts.rows);
  const double noise = regularization ? n * *regularization / facts.energy : kEasyNoise;
  const bool is_closer = plan.most_neighbours > plan.neighbours;
  const double steps = plan.cluster_rows == facts.rows ? kDirectSteps
                                                       : (is_closer ? kFewerSteps : kUsualSteps) *
                                                             std::max(std::cbrt(kEasyNoise / noise), 1.0);
  return (regularization ? 1 : kSearchFits) * vecchia_work(n, plan, plan.neighbours) +
         (is_closer ? vecchia_work(n, plan, plan.most_neighbours) : 0) +
         iteration_work(n, steps, static_cast<double>(facts.targets));
}

// The low-rank part in four forms, three inverses, and the solver's iterates.
double span_bytes(const Facts& facts, const VecchiaPlan& plan) {
  return matrix_bytes(facts.rows, 4 * plan.rank + 3 * (plan.cluster_rows + plan.neighbours) + 100);
}

// More of either saves steps, but no time.
constexpr VecchiaPlan kPreconditioner{192, NeighbourIndex::kLeafRows, 128, 128};
constexpr Index kManyNeighbours = 768;
constexpr Index kLargestPreconditionerRank = 1024;
constexpr Index kSmallestPart = 16;             // of a preconditioner that shrinks to fit the memory
constexpr double kLeastRegularization = 1e-13;  // over the kernel's variance
// Storing more tiles in single precision would speed only the largest fits, and by a fraction. A named radial
// kernel's cost little more to compute than to read.
constexpr double kMostStoredBytes = 7e8;
constexpr double kMostRadialBytes = 2.5e8;

// With its border. Its approximate inverses take 0.6 GB, and where patches will not do, its exact solve some
// seconds.
constexpr Index kRegionRows = 50'000;

// Candidates for landmarks: when `tol` sets the rank, and when the whole span is expected to take over.
constexpr Index kPoolRows = 30'000;
constexpr Index kSpanCandidates = 8000;
// PCA's Krylov iteration. Its start need only show where the spectrum has a gap.
constexpr Index kKrylovStartRank = 200;
constexpr Index kKrylovCandidates = 2500;
constexpr Index kMostKrylovComponents = 200;
constexpr double kLeastKrylovTol = 1e-5;  // that single precision can meet

// Of the least eigenvalue. A smaller lambda interpolates 0/1 targets all the same, and only blurs their
// left-out scores with rounding.
constexpr double kLeastClassShare = 0.01;
constexpr double kNewtonSteps = 8;  // of a usual fit under another loss, each with its own Gram matrix
// A learned kernel is too rough to meet `tol` under such a loss, and gets the rank that a few seconds allow.
constexpr double kNewtonWork = 2e10;
constexpr std::array<Index, 2> kNewtonRanks{500, 1500};

// In batches too, where each pays for the cube of the rank.
constexpr Index kRunningRank = 1000;
constexpr Index kEnoughRows = 200;
constexpr Index kEnoughRowsToLearn = 1000;

constexpr Index kFewestGuidedRows = 40;

// The largest rank whose k x k matrices leave half the memory free.
Index affordable_rank(const Facts& facts) {
  return static_cast<Index>(std::sqrt(facts.memory / matrix_bytes(kSquareCopies, 2)));
}

Index rank_for_work(double work, const Facts& facts) {
  return static_cast<Index>(std::sqrt(work / static_cast<double>(facts.rows)));
}

Index newton_rank(const Facts& facts) {
  return std::clamp(rank_for_work(kNewtonWork, facts), kNewtonRanks[0], kNewtonRanks[1]);
}

// No affordable number of landmarks meets `tol` under a learned kernel, so a smaller one will do.
void settle_for(Index landmarks, ProjectionPlan& projection, const Facts& facts) {
  if (!facts.noise || projection.is_fixed || projection.span == Span::fourier) return;
  projection.largest_rank = std::min(projection.largest_rank, landmarks);
  projection.has_fallback = true;
}

// The model then holds every row, with some more in the borders, and a few coefficients for each.
bool may_take_regions(const RegressionOptions& options, const Facts& facts) {
  return facts.places > 0 && facts.rows > kRegionRows && !options.solver_tol &&
         matrix_bytes(facts.rows, 2 * facts.places + 12 * (1 + facts.targets)) <= facts.memory;
}

VecchiaPlan halved(const VecchiaPlan& plan) {
  const Index neighbours = std::max(plan.neighbours / 2, kSmallestPart);
  return {plan.rank / 2, 2 * neighbours, neighbours, neighbours, plan.tol};
}

// The rows on which an iteration takes this much work.
Index rows_for_work(double work) { return static_cast<Index>(std::sqrt(work / iteration_work(1))); }

// Whether a route without coordinates may be taken. The kernel matrix is the smallest way to the exact answer
// only if the feature space is no smaller.
bool may_iterate(const ProjectionPlan& projection, const Facts& facts) {
  const ProjectionKind kind = projection.asked.kind;
  return !facts.is_linear && facts.dimension >= static_cast<double>(facts.rows) &&
         (kind == ProjectionKind::exact || (kind == ProjectionKind::automatic && !projection.is_fixed));
}

std::optional<KrylovPlan> krylov_plan(const PcaOptions& options, const ProjectionPlan& projection,
                                      const Facts& facts) {
  const Index count = options.n_components.value_or(facts.rows);
  const bool is_open = projection.asked.kind == ProjectionKind::automatic && !projection.is_fixed &&
                       projection.asked.sampler == Sampler::pivoted && !options.solver_tol;
  if (!is_open || !facts.has_single_tiles || facts.rows <= kKrylovCandidates ||
      count > kMostKrylovComponents || projection.asked.tol < kLeastKrylovTol) {
    return std::nullopt;
  }
  // The last pass, between the subsample and all the rows, gets a quarter of the budget.
  const auto affordable = static_cast<Index>(kMostWork / 4 / kEntryWork / static_cast<double>(facts.rows));
  return KrylovPlan{count, options.center, projection.asked.tol,
                    std::clamp(affordable, rows_for_work(kPatientWork), rows_for_work(kMostWork))};
}

// For Tikhonov's filter on the empirical estimator.
void offer_whole_span(RegressionRoute& route, const RegressionOptions& options, Facts facts,
                      const std::vector<Strength>& strengths) {
  const bool given = !strengths.empty();
  ProjectionPlan& projection = route.projection;
  const bool is_exact = projection.asked.kind == ProjectionKind::exact;
  if (!may_iterate(projection, facts) || (!given && route.selection.criterion == Criterion::lepski)) return;
  // The robust steps and the choice of lambda are approximate there, and exact on coordinates.
  if (is_exact && !(given && route.stages.is_classical())) return;
  const auto* list = std::get_if<std::vector<double>>(&options.regularization);
  if (!given && list != nullptr && std::ranges::min(*list) < kLeastRegularization * facts.energy) return;

  if (route.parts_targets) facts.targets = 1;
  const auto regularization = !given ? std::nullopt : std::optional(strengths.front().regularization);
  std::optional<SpanPlan> plan = plan_whole_span(facts, regularization, is_exact);
  const auto n = static_cast<double>(facts.rows);
  const bool is_affordable =
      iteration_work(n) <= kMostWork || (is_exact && KernelOperator::bytes_for(facts.rows) <= facts.memory);
  if (!plan || !is_affordable) return;
  // Coordinates of full rank win if they cost less. For a named kernel they also win if lambda is to be
  // chosen, which they do exactly; a learned kernel is rough, and comes with a good guess.
  const bool is_cheaper = span_work(facts, plan->preconditioner, regularization) < coordinates_work(n, n);
  if (!is_exact && projection.largest_rank == facts.rows && !(is_cheaper && (given || facts.noise))) return;

  const bool is_quick = !facts.noise && iteration_work(n) <= kPatientWork;
  plan->solver_tol = is_exact || is_quick ? options.solver_tol.value_or(kSolverTol) : options.solver_tol;
  plan->may_use_patches = facts.places > 0 && !facts.is_dependent && options.n_blocks == 1 &&
                          !plan->solver_tol && plan->preconditioner.rank > 0 &&
                          iteration_work(n) > kPatientWork;
  route.whole_span = plan;
  route.skips_projection = is_exact;
  projection.has_fallback = true;
  const bool needs_coordinates = route.stages.any_policy(&RowPolicyDefinition::works_in_whole_span, false);
  projection.may_stop_early = !facts.noise && (!needs_coordinates || (given && is_quick));
  if (facts.noise && !needs_coordinates) {
    projection.largest_rank = std::min(projection.largest_rank, kPreconditioner.rank);
    projection.candidates = std::min(projection.candidates, kSpanCandidates);
  }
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
  if (inputs.traits.tabular && facts.has_single_tiles) facts.places = inputs.base.input_size();
  facts.is_dependent = inputs.sample.is_dependent();
  // No projection can hold that many columns, so for the planner there is no end to them.
  if (is_wide_sparse(inputs.x) && facts.dimension > kRankCap) {
    facts.dimension = std::numeric_limits<double>::infinity();
  }
  if (inputs.learned) facts.noise = inputs.learned->regularization * static_cast<double>(rows);
  return facts;
}

Facts facts_of(const Inputs& inputs, Index targets) {
  Facts facts = facts_of(inputs);
  facts.targets = targets;
  if (!facts.is_linear) facts.energy = Pool(inputs, inputs.sample.draw(64, Stream::pilot)).diagonal().mean();
  return facts;
}

std::optional<SpanPlan> plan_whole_span(const Facts& facts, std::optional<double> regularization,
                                        bool may_have_low_rank) {
  if (regularization && !(*regularization > kLeastRegularization * facts.energy)) return std::nullopt;
  const auto fits = [&](const VecchiaPlan& plan) { return span_bytes(facts, plan) <= 0.6 * facts.memory; };
  VecchiaPlan usual = kPreconditioner;
  if (regularization && may_have_low_rank) {
    // A low-rank part that leaves a trace of 400 lambda needs about ten steps; a larger one costs more than
    // it saves.
    usual = halved(usual);
    usual.rank = std::clamp(facts.rows / 8, kPreconditioner.rank, kLargestPreconditionerRank);
    usual.tol = std::min(400 * *regularization / facts.energy, 0.1);
  }
  while (!fits(usual) && usual.rank >= 2 * kSmallestPart) usual = halved(usual);
  std::vector<VecchiaPlan> plans{usual};
  if (usual.neighbours == kPreconditioner.neighbours) {
    plans.emplace_back(usual).most_neighbours = kManyNeighbours;
  }
  if (regularization) plans.push_back({0, facts.rows, 0, 0});
  std::erase_if(plans, std::not_fn(fits));
  if (plans.empty()) return std::nullopt;

  const VecchiaPlan best = std::ranges::min(
      plans, {}, [&](const VecchiaPlan& each) { return span_work(facts, each, regularization); });
  // An exact inverse is wasted on products in single precision.
  const bool is_double = !facts.has_single_tiles || best.cluster_rows == facts.rows;
  const double store_bytes =
      is_double ? 0.7 * (facts.memory - span_bytes(facts, best))
                : std::min(facts.memory / 3, facts.noise ? kMostStoredBytes : kMostRadialBytes);
  return SpanPlan{best, {store_bytes, !is_double}, std::nullopt};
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
  const bool is_uncapped = coordinates_work(static_cast<double>(n), static_cast<double>(n)) <= kPatientWork;
  const Index cap = std::min({span, is_uncapped ? n : kRankCap, affordable_rank(facts)});
  return plan(Span::landmarks, std::max<Index>(cap, 1), std::min(n, kPoolRows), false);
}

CovarianceRoute plan_covariance(const GramOptions& options, const Facts& facts) {
  CovarianceRoute route{plan_projection(options.projection, options.contamination, facts),
                        resolve_stages(Task::covariance, robustness_part(options), facts.traits)};
  route.stages.estimator.settings.may_shrink = !options.shrinkage && !options.nonlinear_shrinkage;
  return route;
}

// The columns of a user's own kernel or projection may be anything, such as the numbers of texts.
InputPlan plan_inputs(const PcaOptions& options) {
  const bool sees_columns = traits_of(options.kernel).bounded && !options.projection.function;
  const bool is_robust = repairs_cells(options.method, options.contamination);
  return {.groups = options.groups,
          .time = options.time,
          .draws_gaps = true,
          .repairs_cells = sees_columns && is_robust,
          .takes_cells_as_given = !is_robust,
          .pools_scales = true,
          .shows_coordinates = false};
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
  if (!may_iterate(projection, facts)) return route;
  const Index count = options.n_components.value_or(facts.rows);
  route.skips_projection = projection.asked.kind == ProjectionKind::exact;
  // Lanczos iteration is for a few directions, and stores the kernel matrix.
  if (route.skips_projection || (count < facts.rows / 8 && facts.rows <= rows_for_work(kPatientWork) &&
                                 KernelOperator::bytes_for(facts.rows) <= 0.7 * facts.memory)) {
    route.lanczos = KrylovPlan{count, options.center, options.solver_tol.value_or(kSolverTol), facts.rows};
    projection.has_fallback = projection.may_stop_early = true;
  }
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

// Under another loss, the default policy has no squared residuals to correct.
Stages regression_stages(const RegressionOptions& options, const KernelTraits& traits) {
  Robustness asked = robustness_part(options);
  if (options.loss != Loss::squared && asked.row_policy.index() == 0) asked.row_policy = "none";
  return resolve_stages(Task::regression, asked, traits);
}

RegressionRoute plan_regression(const RegressionOptions& options, const Facts& facts,
                                const std::vector<Strength>& strengths) {
  RegressionRoute route{plan_projection(options.projection, options.contamination, facts),
                        regression_stages(options, facts.traits)};
  Stages& stages = route.stages;
  const bool is_empirical = stages.estimator.definition->is_empirical;
  const bool is_ridge = is_empirical && definition_of(options.filter).is_ridge;
  stages.policy_settings.solves_ridge = is_ridge && !strengths.empty();
  route.selection = plan_selection(filter_part(options), stages, facts.traits);
  if (facts.needs_folds && route.selection.criterion != Criterion::lepski) {
    route.selection.criterion = Criterion::folds;
  }
  route.selection.gives_residuals = facts.needs_held_out;
  if (facts.has_classes) route.selection.least_share = kLeastClassShare;
  route.parts_targets = !is_empirical || stages.any_policy(&RowPolicyDefinition::keeps_weights, false);

  ProjectionPlan& projection = route.projection;
  projection.cheap_rank = rank_for_work(kFreeWork, facts);
  if (facts.hides_columns) projection.asked.tol = 0;
  if (options.loss != Loss::squared) {
    route.parts_targets = true;
    projection.cheap_rank = rank_for_work(kFreeWork / kNewtonSteps, facts);
    settle_for(newton_rank(facts), projection, facts);
  } else if (facts.low_rank_suffices) {
    projection.has_fallback = true;
  } else if (is_ridge) {
    offer_whole_span(route, options, facts, strengths);
  }
  // The energy that a row loses bounds what the lost directions could explain of its target. So where the
  // noise is known, `tol` is a share of that. Fourier features lose no energy: their `tol` is of the kernel.
  const bool can_meet_any_tol =
      projection.has_fallback || (is_ridge && projection.largest_rank == facts.rows);
  if (facts.noise && projection.span != Span::fourier && (can_meet_any_tol || *facts.noise > 1)) {
    projection.asked.tol = std::min(projection.asked.tol * *facts.noise, 0.1);
  }
  return route;
}

LargePlan plan_large(const RegressionOptions& options, const Facts& facts,
                     const std::vector<Strength>& strengths) {
  const bool has_rates = has_log_link(options.loss) && facts.targets == 1 &&
                         facts.rows > newton_rank(facts) && !options.folds &&
                         !std::holds_alternative<std::vector<double>>(options.regularization);
  const bool is_divided = may_take_regions(options, facts);
  if (facts.places == 0 || !facts.noise || options.solver_tol || (facts.rows > kRegionRows && !is_divided) ||
      (options.loss != Loss::squared && !has_rates)) {
    return {};
  }
  // The route of least squares in one region must be the span's, and need no coordinates.
  RegressionOptions of_region = options;
  of_region.loss = Loss::squared;
  Facts in_region = facts;
  in_region.rows = std::min(facts.rows, kRegionRows);
  const RegressionRoute route = plan_regression(of_region, in_region, strengths);
  if (!route.whole_span || route.skips_projection ||
      route.stages.any_policy(&RowPolicyDefinition::works_in_whole_span, false)) {
    return {};
  }
  LargePlan plan;
  if (is_divided) plan.region_rows = kRegionRows;
  // A search builds three inverses or more, so boxes save time once they are two thirds of the rows. Folds
  // are held out of all the rows for as long as that is affordable, since their loss is also the one
  // reported.
  plan.chooses_on_boxes =
      strengths.empty() &&
      (is_divided || (2 * facts.rows > 3 * kRowsInBoxes && route.selection.criterion != Criterion::folds &&
                      !facts.is_dependent));
  if (has_rates || plan.region_rows) {
    plan.low_rank = {has_rates ? newton_rank(facts) : std::min(kRankCap, affordable_rank(facts)),
                     *route.whole_span};
  }
  return plan;
}

bool guides_quantiles(const RegressionOptions& options, const KernelTraits& traits, Index observations) {
  const Projection& projection = options.projection;
  const bool is_automatic =
      projection.kind == ProjectionKind::automatic && !projection.landmarks && !projection.landmark_rows;
  return is_automatic && traits.tabular && options.n_blocks == 1 && observations >= kFewestGuidedRows;
}

RunningPlan plan_running(const FeatureOptions& options, const Facts& facts) {
  RunningPlan plan{plan_projection(options.projection, options.contamination, facts),
                   facts.noise ? kEnoughRowsToLearn : kEnoughRows};
  settle_for(kRunningRank, plan.projection, facts);
  return plan;
}

Projection projection_of_part(Projection whole) {
  if (whole.kind == ProjectionKind::basis) return {.tol = whole.tol, .sampler = whole.sampler};
  whole.subspace.reset();
  whole.function = nullptr;
  return whole;
}

ComponentOptions component_part(const PcaOptions& options) {
  return {options.n_components,   options.variance_share, options.choose_components, options.filter,
          options.regularization, options.steps,          options.false_alarms};
}

FilterOptions filter_part(const RegressionOptions& options) {
  return {options.filter,       options.regularization, options.alpha,     options.steps,
          options.n_components, options.folds,          options.fold_order};
}

}  // namespace gramian::detail
