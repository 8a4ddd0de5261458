// A smoother on coordinates, whose one decomposition serves every target and every lambda.
#pragma once

#include "solve/normal_equations.hpp"
#include "solve/smoother.hpp"

namespace gramian::detail {

class SpectralSmoother final : public Smoother {
 public:
  SpectralSmoother(const Coordinates& z, const Vector& weights, bool intercept);

  [[nodiscard]] bool has_intercept() const override { return intercept_; }
  [[nodiscard]] const Vector& eigenvalues() const { return equations_.values; }
  [[nodiscard]] const Matrix& eigenvectors() const { return equations_.vectors; }

  // `rows` must have the smoother's weights, up to a factor.
  [[nodiscard]] NormalEquations equations(const Observations& rows, const Columns& targets) const;
  [[nodiscard]] SmoothFit fit(const Observations& rows, const Vector& target,
                              const Smoothing& smoothing) const override;
  // The fitted values alone, at a given lambda.
  [[nodiscard]] Vector fitted(const Observations& rows, const Vector& target, double regularization) const;

  // 1 + z' (Sigma + lambda)^-1 z, with z centred. Its mean stands in if the rows are too many for it to
  // matter.
  [[nodiscard]] Vector unit_leverages(double regularization) const override;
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
