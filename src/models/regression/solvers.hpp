// The last stage of regression: from a group of counted rows to its outputs, at a lambda that is given or
// chosen.
#pragma once

#include "loss/regularized.hpp"
#include "models/regression/fit.hpp"

namespace gramian::detail {

// Least squares on coordinates: any estimator of Sigma and gamma, then any filter.
[[nodiscard]] std::vector<OutputFit> solve_on_coordinates(const Problem& problem,
                                                          const RegressionRoute& route, const Coordinates& z,
                                                          TargetGroup& group, Diagnostics& diagnostics);
// Its last step, for a caller that has the operator and its solutions.
[[nodiscard]] std::vector<OutputFit> filtered_outputs(const std::shared_ptr<const FeatureMap>& map,
                                                      const std::shared_ptr<const LinearSystem>& system,
                                                      const Filter& filter, const CountedRows& rows,
                                                      const Stages& stages, std::vector<Filtered> fits);

// Ridge regression in the whole span, by conjugate gradients.
[[nodiscard]] std::vector<OutputFit> solve_in_span(const Problem& problem, const RegressionRoute& route,
                                                   WholeSpan& span, const TargetGroup& group,
                                                   Diagnostics& diagnostics);
// Its choice of lambda alone.
[[nodiscard]] std::vector<OutputFit> choose_in_span(const Problem& problem, const RegressionRoute& route,
                                                    WholeSpan& span, const TargetGroup& group,
                                                    Diagnostics& diagnostics);

// Any other loss, by Newton's method, for a group of one output. Its coefficients are on `z`'s map.
[[nodiscard]] OutputFit solve_by_newton(const Problem& problem, const PrincipalCoordinates& z,
                                        const TargetGroup& group, Diagnostics& diagnostics);
// The same for what a baseline leaves of a quantile, in this unit. Coordinates past those that have
// eigenvalues take the `fixed_penalty`. `predictors` gives any new rows' from the coefficients, for the path.
using Predictors = std::function<Matrix(const AnyRows& x, const Matrix& coefficients)>;
[[nodiscard]] OutputFit solve_correction(const Problem& problem, const PrincipalCoordinates& z, Index output,
                                         const Vector& left, double unit, double fixed_penalty,
                                         const Predictors& predictors, Diagnostics& diagnostics);

}  // namespace gramian::detail
