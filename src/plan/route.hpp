// The planner: pure functions from the options and a few facts to the route that a fit takes. It reads no
// rows, and no stage chooses a route for itself.
#pragma once

#include "features/project.hpp"
#include "gramian/gram_operator.hpp"
#include "plan/stages.hpp"
#include "select/low_rank.hpp"
#include "select/span_selector.hpp"
#include "solve/krylov_span.hpp"

namespace gramian::detail {

// The same on every process.
struct Facts {
  Index rows;        // with a positive weight
  double dimension;  // of the feature space, at most
  KernelTraits traits;
  bool is_linear;
  double memory;                  // bytes
  bool hides_columns = false;     // see Inputs
  std::optional<double> noise{};  // a mean row's variance over the kernel's, if a metric was learned
  bool needs_held_out = false;
  bool needs_folds = false;
  bool has_classes = false;
  bool has_single_tiles = false;
  // The inputs of a tabular kernel, by which rows can be divided. None under any other kernel.
  Index places = 0;
  bool is_dependent = false;
  bool low_rank_suffices = false;  // even the largest rank may miss `tol`, but local solves promise no more
  Index targets = 1;
  double energy = 1;  // a typical k(x, x), which tells whether a lambda is tiny
};

[[nodiscard]] Facts facts_of(const Inputs& inputs);
// With those that only a regression needs.
[[nodiscard]] Facts facts_of(const Inputs& inputs, Index targets);

// Where `solver_tol` is unset and nothing speaks for a looser one.
inline constexpr double kSolverTol = 1e-10;

struct CovarianceRoute {
  ProjectionPlan projection;
  Stages stages;
};

struct PcaRoute {
  ProjectionPlan projection;
  Stages stages;
  // At most one of these, which takes over if the projection falls short.
  std::optional<KrylovPlan> krylov{};
  std::optional<KrylovPlan> lanczos{};
  bool skips_projection = false;  // and goes there at once
};

struct RegressionRoute {
  ProjectionPlan projection;
  Stages stages;
  std::optional<SpanPlan> whole_span{};  // if the projection falls short, all later stages run there
  bool skips_projection = false;         // and they do so at once
  Selection selection{};
  bool parts_targets = false;  // each has its own row weights or its own Sigma, so they cannot share a solve
};

// What a tabular kernel does in the place of one fit to all the rows. All are unset for any other.
struct LargePlan {
  std::optional<LowRankPlan> low_rank{};  // if that is expected to do as well, the rest does not apply
  bool chooses_on_boxes = false;          // lambda
  std::optional<Index> region_rows{};     // with a region's border
};

// For a fit in batches.
struct RunningPlan {
  ProjectionPlan projection;
  Index enough_rows;  // the kernel and the projection are final once they have seen so many
};

[[nodiscard]] ProjectionPlan plan_projection(const Projection& asked, std::optional<double> contamination,
                                             const Facts& facts);
[[nodiscard]] CovarianceRoute plan_covariance(const GramOptions& options, const Facts& facts);
[[nodiscard]] InputPlan plan_inputs(const PcaOptions& options);
[[nodiscard]] PcaRoute plan_pca(const PcaOptions& options, const Facts& facts);
// `strengths` has one for each target, unless they are still to be chosen.
[[nodiscard]] RegressionRoute plan_regression(const RegressionOptions& options, const Facts& facts,
                                              const std::vector<Strength>& strengths);
[[nodiscard]] LargePlan plan_large(const RegressionOptions& options, const Facts& facts,
                                   const std::vector<Strength>& strengths);
// Whether least squares first finds the location and the scale: see quantiles.cpp.
[[nodiscard]] bool guides_quantiles(const RegressionOptions& options, const KernelTraits& traits,
                                    Index observations);
[[nodiscard]] RunningPlan plan_running(const FeatureOptions& options, const Facts& facts);
[[nodiscard]] Stages regression_stages(const RegressionOptions& options, const KernelTraits& traits);
// The cheapest way to solve in the whole span: at a given lambda, or else choosing one. Nothing if none fits
// the memory, or if lambda is too small for the system to be definite in floating point. The kernel
// `may_have_low_rank` unless a projection is to show first that it has none.
[[nodiscard]] std::optional<SpanPlan> plan_whole_span(const Facts& facts,
                                                      std::optional<double> regularization,
                                                      bool may_have_low_rank = false);
[[nodiscard]] Selection plan_selection(const FilterOptions& options, const Stages& stages,
                                       const KernelTraits& traits);
// For some of the rows, given as the kernel sees them.
[[nodiscard]] Projection projection_of_part(Projection whole);
[[nodiscard]] ComponentOptions component_part(const PcaOptions& options);
[[nodiscard]] FilterOptions filter_part(const RegressionOptions& options);

}  // namespace gramian::detail
