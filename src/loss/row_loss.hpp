// The loss of one row, as a convex function of its linear predictor eta.
#pragma once

#include <variant>

#include "gramian/types.hpp"

namespace gramian::detail {

// Half of Tweedie's deviance between y and mu = exp(eta), for a power from 1 to 2.
struct Deviance {
  double power;
};

// The pinball loss of r = y - eta, rounded at its corner: (level - 1/2) r + sqrt(r^2 + width^2) / 2.
struct Pinball {
  double level;
  double width = 0;
};

using RowLoss = std::variant<Deviance, Pinball>;

struct Slopes {
  Vector first;
  Vector second;
};

[[nodiscard]] Vector loss_values(const RowLoss& loss, const Vector& y, const Vector& predictor);
// By eta. A pinball loss needs a width.
[[nodiscard]] Slopes loss_slopes(const RowLoss& loss, const Vector& y, const Vector& predictor);
// (y - mu)^2 / mu^power
[[nodiscard]] Vector pearson_squares(const Deviance& loss, const Vector& y, const Vector& predictor);
// mu, kept so far from overflow and from 0 that a trial step has a finite loss.
[[nodiscard]] Vector means_of(const Vector& predictor);

}  // namespace gramian::detail
