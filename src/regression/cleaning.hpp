// The robust rules. None of them produces a model: each says which rows to set aside, how to weight
// the rest or what their targets should have been, and an ordinary filtered solve does the remainder.
// Targets come normalised, with median 0 if there is an intercept.
#pragma once

#include "regression/smoother.hpp"

namespace gramian::detail {

// An M-estimate of the bulk of the rows, with psi(r) = r / (1 + (r / c)^2) at the c of least variance.
struct Bulk {
  Vector target;  // whose ordinary fit it is
  SmoothFit fit;
  double gain = 1;  // the plain fit's variance over its own
};
[[nodiscard]] Bulk fit_bulk(const Smoother& smoother, const Observations& rows, const Vector& y,
                            SmoothFit plain, const Smoothing& smoothing);

// Method::automatic: y = bulk + tail. The tail, what the bulk left out, is paid back if it is
// significantly one-sided or depends on x, so the fit aims at the conditional mean.
struct CleanTarget {
  Vector target;
  Vector row_weights;     // the share of each row's residual that counted
  double robustness = 0;  // from 0, the plain fit, to 1
  double tail_paid = 0;   // from 0 to 1
};
[[nodiscard]] CleanTarget clean_for_mean(const Smoother& smoother, const Observations& rows, const Vector& y,
                                         const Smoothing& smoothing);

// Method::reweighted: weights psi(t) / t with t = residual * leverage / scale, iterated to a fixed point.
struct Reweighting {
  Vector row_weights;
  Vector target;  // whose ordinary Tikhonov fit is the weighted one
  double scale = 0;
  bool converged = false;
};
struct ReweightingPlan {
  double epsilon;
  bool sharp;    // the scale of the median residual, in place of the wide one that aims at the mean
  bool bounded;  // the kernel is, so the empirical Gram operator gives sound leverages
};
[[nodiscard]] Reweighting reweight(const Smoother& smoother, const Observations& rows, const Vector& y,
                                   const Smoothing& smoothing, const ReweightingPlan& plan);

// With contamination: 1 for each row to keep, else 0.
[[nodiscard]] Vector find_inliers(const Coordinates& z, const Vector& y, const Vector& held,
                                  double contamination, bool intercept, const Smoothing& smoothing);

}  // namespace gramian::detail
