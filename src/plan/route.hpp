// The planner: pure functions from the options and a few facts to the route that a fit takes. It reads no
// rows, and no stage chooses a route for itself.
#pragma once

#include "features/project.hpp"
#include "gramian/gram_operator.hpp"
#include "plan/stages.hpp"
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
  bool has_classes = false;
  bool has_single_tiles = false;
};

[[nodiscard]] Facts facts_of(const Inputs& inputs);

// The exact route works on the whole kernel matrix, without coordinates.
enum class ExactRoute {
  never,
  if_needed,  // if the projection falls short of `tol`
  at_once,
};

struct CovarianceRoute {
  ProjectionPlan projection;
  Stages stages;
};

struct PcaRoute {
  ProjectionPlan projection;
  Stages stages;
  ExactRoute exact = ExactRoute::never;
  bool tries_ritz = false;             // see ritz_span()
  std::optional<KrylovPlan> krylov{};  // in place of both, if a small projection falls short
};

struct RegressionRoute {
  ProjectionPlan projection;
  Stages stages;
  ExactRoute exact = ExactRoute::never;
  std::optional<SpanPlan>
      whole_span{};  // in its place: if the projection falls short, all later stages run there
  Selection selection{};
  bool parts_targets = false;  // each has its own row weights or its own Sigma, so they cannot share a solve
};

[[nodiscard]] ProjectionPlan plan_projection(const Projection& asked, std::optional<double> contamination,
                                             const Facts& facts);
[[nodiscard]] CovarianceRoute plan_covariance(const GramOptions& options, const Facts& facts);
[[nodiscard]] PcaRoute plan_pca(const PcaOptions& options, const Facts& facts);
// `given` is the first target's strength, unless that is still to be chosen.
[[nodiscard]] RegressionRoute plan_regression(const RegressionOptions& options, const Facts& facts,
                                              const std::optional<Strength>& given);
// Under a loss other than the squared one, every step works on coordinates.
[[nodiscard]] ProjectionPlan plan_loss_projection(const RegressionOptions& options, const Facts& facts);
// For the kernel beside an additive model: a first small one, or one for a target that can fill more.
[[nodiscard]] ProjectionPlan plan_interactions(const Facts& facts, bool is_large);
// For a lambda that proved too small for the exact route: the route that lambda = 0 takes.
[[nodiscard]] RegressionRoute without_exact_route(RegressionRoute route);
[[nodiscard]] Selection plan_selection(const FilterOptions& options, const Stages& stages,
                                       const KernelTraits& traits);
// For some of the rows, given as the kernel sees them.
[[nodiscard]] Projection projection_of_part(Projection whole);
[[nodiscard]] ComponentOptions component_part(const PcaOptions& options);
[[nodiscard]] FilterOptions filter_part(const RegressionOptions& options);

}  // namespace gramian::detail
