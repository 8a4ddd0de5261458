// Method::catoni from end to end: the robust centre, then Giulini's estimator or the user's own.
#pragma once

#include "gram/moments.hpp"
#include "gramian/method.hpp"

namespace gramian::detail {

struct CatoniPlan {
  bool centred;
  double epsilon;
  int updates;
  GramEstimator estimator{};
};

struct CentredSpectrum {
  Vector centre;
  Spectrum spectrum;  // of the positive part
};

// `plain` holds the moments of z under the same weights.
[[nodiscard]] CentredSpectrum estimate_by_catoni(const Coordinates& z, const Vector& weights,
                                                 const Moments& plain, const CatoniPlan& plan);

}  // namespace gramian::detail
