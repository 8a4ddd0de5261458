// From a user's targets to the rows that the stages work on.
#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "models/regression/fit.hpp"
#include "models/regression/response.hpp"
#include "robust/rules.hpp"

namespace gramian::detail {

void check_targets(const AnyRows& x, const Columns& y) {
  if (y.rows() != x.rows()) throw DataError(fmt::format("x has {} rows, but y has {}", x.rows(), y.rows()));
  if (y.cols() == 0) throw DataError("y has no columns; at least 1 target is needed");
  check_finite_columns(y, "y");
}

std::vector<TargetGroup> group_targets(const Inputs& inputs, const Columns& y, const HeldOutPlan& plan,
                                       const Stages& stages, bool parts_targets,
                                       const std::vector<Strength>& given, bool may_use_span) {
  const bool is_classical = stages.is_classical();
  require_memory(matrix_bytes(y.rows(), 3 * y.cols() + (is_classical ? 2 : 16)),
                 fmt::format("keeping the weights and residuals of {} rows", y.rows()),
                 is_classical ? "spread the rows over several processes"
                              : "use method = empirical or several processes");
  const Index size = parts_targets ? 1 : y.cols();
  const Matrix leaving = is_classical && !given.empty() && !may_use_span ? Matrix() : plan.leaving_weights();
  std::vector<TargetGroup> groups;
  for (Index first = 0; first < y.cols(); first += size) {
    Targets targets =
        normalised_targets(inputs.sample, y.middleCols(first, size), stages.policy_settings.centred);
    Matrix held = leaving.cols() > 0 ? Matrix(leaving.middleCols(first, size)) : Matrix();
    groups.push_back({CountedRows(inputs.sample, std::move(targets), std::move(held)), {}, first});
    if (inputs.learned && !inputs.sample.everywhere(inputs.learned->gap_factors.size() == 0)) {
      groups.back().rows.weigh(inputs.learned->gap_factors);
    }
    if (!given.empty()) groups.back().given.assign(given.begin() + first, given.begin() + first + size);
  }
  return groups;
}

std::vector<TargetGroup> group_targets(const Problem& problem, const RegressionRoute& route,
                                       const std::vector<Strength>& given) {
  const auto& [inputs, y, options, held_out] = problem;
  const bool is_stabilised = has_log_link(options.loss) && options.contamination > 0;
  const Matrix screened = is_stabilised ? stabilised(inputs, y, options) : Matrix();
  return group_targets(inputs, is_stabilised ? Columns(screened) : y, held_out, route.stages,
                       route.parts_targets, given, route.whole_span.has_value());
}

std::vector<Smoothing> smoothing_for(const std::vector<Strength>& given, const RegressionOptions& options) {
  std::vector<Smoothing> smoothing;
  smoothing.reserve(given.size());
  for (const Strength& strength : given) {
    const bool is_lambda = strength.steps == 0 && strength.leading == 0 &&
                           definition_of(options.filter).is_linear() && options.loss == Loss::squared;
    smoothing.push_back({is_lambda ? std::optional(strength.regularization) : std::nullopt});
  }
  return smoothing;
}

void warn_of_far_rows(const Inputs& inputs, const Coordinates& z, const Stages& stages,
                      Diagnostics& diagnostics) {
  if (stages.is_classical() || inputs.traits.bounded ||
      stages.any_policy(&RowPolicyDefinition::sets_rows_aside)) {
    return;
  }
  const Vector& weights = inputs.sample.weights();
  if (!is_dominated(inputs.sample, squared_distances(z, z.mean(weights)), weights)) return;
  diagnostics.warn(
      Warning::Kind::data,
      "a few rows dominate the fit, because they lie far out in x; set contamination if they are errors");
}

}  // namespace gramian::detail
