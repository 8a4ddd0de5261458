// Where a regression is solved: on the projection's coordinates or, if those fall short, in the span of all
// the rows.
#pragma once

#include "models/regression/solvers.hpp"

namespace gramian::detail {

// The problem and the route must outlive it.
class FeatureSpace {
 public:
  FeatureSpace(const Problem& problem, const RegressionRoute& route, Diagnostics& diagnostics);

  void apply_row_policies(TargetGroup& group, Diagnostics& diagnostics);
  // By the solver that suits the loss and the space.
  [[nodiscard]] std::vector<OutputFit> solve(TargetGroup& group, Diagnostics& diagnostics);
  // The same, but in the span it stops once lambda is chosen.
  [[nodiscard]] std::vector<OutputFit> choose(TargetGroup& group, Diagnostics& diagnostics);
  void warn_of_far_rows(Diagnostics& diagnostics) const;
  // To the features that the solutions' coefficients multiply.
  [[nodiscard]] FeatureMap map() const;

 private:
  const Problem& problem_;
  const RegressionRoute& route_;
  std::optional<Coordinates> z_;  // beside the span, they serve the row policies
  std::optional<WholeSpan> span_;
  std::optional<PrincipalCoordinates> principal_;  // for Newton's method
};

}  // namespace gramian::detail
