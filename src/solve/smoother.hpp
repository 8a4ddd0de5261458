// Tikhonov fits of any target at fixed row weights: the workhorse of the robust rules, which refit changed
// targets instead of factorising a changed matrix.
#pragma once

#include <functional>
#include <memory>
#include <optional>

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
  virtual ~Smoother() = default;

  [[nodiscard]] virtual bool has_intercept() const = 0;
  // `rows` must have the smoother's weights, up to a factor.
  [[nodiscard]] virtual SmoothFit fit(const Observations& rows, const Vector& target,
                                      const Smoothing& smoothing) const = 0;
  // Each row's leverage for a unit share of the weight.
  [[nodiscard]] virtual Vector unit_leverages(double regularization) const = 0;
};

// Gives one for any row weights.
using SmootherSource = std::function<std::shared_ptr<const Smoother>(const Vector& weights)>;

}  // namespace gramian::detail
