// Tikhonov fits of any target at any lambda from one decomposition: the workhorse of the robust rules,
// which refit changed targets instead of decomposing a changed matrix.
#pragma once

#include <optional>

#include "solve/normal_equations.hpp"
#include "solve/observations.hpp"

namespace gramian::detail {

struct SmoothFit {
  Vector fitted;
  Vector one_minus_leverage;  // a residual over this is the leave-one-out residual
  double regularization;
  double deviance;
  double evidence;  // by how much the deviance beats that of a constant

  [[nodiscard]] Vector held_out(const Vector& target) const {
    return target - (target - fitted).cwiseQuotient(one_minus_leverage);
  }
};

// Which lambda a fit takes. Unless it is fixed, the one of least deviance.
struct Smoothing {
  std::optional<double> fixed{};

  double head_start = 0;  // the deviance that a fit must gain over a constant
};

class Smoother {
 public:
  Smoother(const Coordinates& z, const Vector& weights, bool intercept);

  [[nodiscard]] bool has_intercept() const { return intercept_; }
  [[nodiscard]] const Vector& eigenvalues() const { return equations_.values; }
  [[nodiscard]] const Matrix& eigenvectors() const { return equations_.vectors; }

  // `rows` must have the smoother's weights, up to a factor.
  [[nodiscard]] NormalEquations equations(const Observations& rows, const Columns& targets) const;
  [[nodiscard]] SmoothFit fit(const Observations& rows, const Vector& target,
                              const Smoothing& smoothing) const;
  // The fitted values alone, at a given lambda.
  [[nodiscard]] Vector fitted(const Observations& rows, const Vector& target, double regularization) const;

  // Each row's leverage for a unit share of the weight: 1 + z' (Sigma + lambda)^-1 z, with z centred. Its
  // mean stands in if the rows are too many for it to matter.
  [[nodiscard]] Vector unit_leverages(double regularization) const;
  // The coordinates in the eigenbasis, times a matrix; and whether there are so few that they are kept.
  [[nodiscard]] Coordinates rotated(const Columns& mixing) const;
  [[nodiscard]] bool is_small() const { return rotated_.has_value(); }

 private:
  [[nodiscard]] NormalEquations project(const Observations& rows, const Columns& targets) const;
  [[nodiscard]] Vector predict(const NormalEquations& projected, double regularization) const;

  const Coordinates& z_;
  bool intercept_;
  NormalEquations equations_;
  std::optional<Coordinates> rotated_;  // kept when each row's own leverage is affordable
};

}  // namespace gramian::detail
