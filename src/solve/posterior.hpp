// The posterior variance of the Gaussian process whose mean is the ridge fit, in units of a row's noise:
//
//     q(x) = (k(x, x) - k' (K + D)^-1 k) / (n lambda),    D = n lambda / counts
//
// The training rows are stood for by a design of weighted points. A few hundred pivots among them give the
// smooth part of the kernel, which all points inform. What they leave is local, and is informed by the
// nearest points alone. So a row costs its kernel values against the points, as its prediction does, and a
// fixed amount more. Up to 256 points, the result is exact. Under a map of patches the design is a subsample,
// and the nearest points are sought among the members of a row's patch.
#pragma once

#include <map>
#include <mutex>

#include "features/feature_map.hpp"

namespace gramian::detail {

struct Inputs;

struct Design {
  RowMatrix points{};       // as the kernel sees them; none if they are the landmarks of the model's map
  Vector counts{};          // the observations that each stands for; empty if there is no design
  Vector regularization{};  // of each output, as Tikhonov's filter would have it
};

// For a map that was fitted to so many observations. There is none under a precomputed kernel, which does not
// give k(x, x); nor under the linear one on many columns, where rows differ little in q.
[[nodiscard]] Design design_of(const FeatureMap& map, const Inputs& inputs, double observations);

class Posterior {
 public:
  // The design must have counts. It costs 0.3 million operations for each point.
  Posterior(const FeatureMap& map, const Design& design, double regularization);

  // Of a user's rows, which have been checked. A training row gets it as if it had been left out if asked.
  [[nodiscard]] Vector variances(const AnyRows& x, bool leaves_out = false) const;
  // The mean over the points, each left out: what a new row like them has.
  [[nodiscard]] double typical() const { return typical_; }
  // If there is no noise, that variance over the prior's; else 0.
  [[nodiscard]] double interpolation_error() const;

 private:
  [[nodiscard]] Matrix smooth_features(const Matrix& on_pivots) const;
  [[nodiscard]] Vector variances_of_inputs(const AnyRows& inputs, bool leaves_out) const;

  // The points nearest to a row, which inform the local part.
  struct Neighbourhood {
    AnyRows points{};
    Vector values{};    // the kernel between them and the row
    Matrix features{};  // a column for each
    Vector counts{};
    std::optional<Index> left_out{};  // of the design's points
  };
  [[nodiscard]] Neighbourhood among_points(const Vector& values, double energy, bool leaves_out) const;
  [[nodiscard]] Neighbourhood within_patch(const Rows& input, double energy, bool leaves_out) const;
  [[nodiscard]] double variance(const Neighbourhood& near, double energy, Vector features) const;

  FeatureMap base_;
  std::shared_ptr<const Patches> patches_;
  AnyRows points_;
  Vector counts_;
  Vector energies_;  // k(z, z) of each point
  double noise_;     // n lambda
  RowList pivots_;
  AnyRows pivot_points_;
  Matrix whitening_;  // from the kernel against the pivots to the smooth features
  Matrix features_;   // a column for each point; the last row is the intercept's
  Vector noises_;     // each point's, with the energy that its features leave
  Matrix root_;       // R, where R' R is the posterior covariance of the features' coefficients
  double typical_ = 0;
};

// Those of one model, each made when it is first needed. Safe to share between threads.
class Posteriors {
 public:
  [[nodiscard]] std::shared_ptr<const Posterior> at(const FeatureMap& map, const Design& design,
                                                    double regularization);

 private:
  std::mutex mutex_;
  std::map<double, std::shared_ptr<const Posterior>> known_;
};

}  // namespace gramian::detail
