// Choosing lambda: the candidates, and the three ways of judging them.
#pragma once

#include "gramian/regression.hpp"
#include "regression/normal_equations.hpp"

namespace gramian::detail {

// The one strength that the options fix without any data but the total weight, if they do.
[[nodiscard]] std::optional<Strength> fixed_strength(const RegressionOptions& options, double total_weight);
// The same with the lambda or the steps filled in that depend on the spectrum.
[[nodiscard]] Strength resolved(Strength strength, const Filter& filter, const NormalEquations& equations);
// The user's list, or else a grid that spans the spectrum; strongest first.
[[nodiscard]] std::vector<Strength> candidates_of(const RegressionOptions& options,
                                                  const NormalEquations& equations);

// The data behind the equations. Each function gives the held-out mean squared error, candidates x targets.
struct Evidence {
  const Coordinates& z;
  const Vector& weights;
  Columns y;
  bool intercept;
  const RowList& observations;  // see observation_numbers()
};

// Exact for Tikhonov's filter; taken over the pilot rows. `held` is the weight that leaves with each row.
[[nodiscard]] Matrix leave_one_out_errors(const Evidence& data, const Columns& held,
                                          const NormalEquations& equations,
                                          const std::vector<Strength>& candidates);
[[nodiscard]] Matrix fold_errors(const Evidence& data, const RegressionOptions& options,
                                 const NormalEquations& equations, const std::vector<Strength>& candidates);

// Lepski's rule: the strongest candidate whose fit is within the noise of every weaker one's.
[[nodiscard]] Index balanced_candidate(const NormalEquations& equations, Index target, const Filter& filter,
                                       const std::vector<Strength>& candidates, double count, bool intercept);

}  // namespace gramian::detail
