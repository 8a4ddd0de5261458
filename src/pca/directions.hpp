// The principal directions under each method, in the coordinates of the projection.
#pragma once

#include "gramian/pca.hpp"
#include "gramian/spectrum.hpp"
#include "projection/coordinates.hpp"

namespace gramian::detail {

struct Directions {
  Vector centre;
  Spectrum spectrum;
  Vector row_weights;  // how much each row counted, from 0 to 1
  // The weights that found the directions also shrank their variances, which must be measured afresh.
  bool needs_variances = false;
};

// Whether the options ask for classical PCA. Under a bounded kernel no row can be gross and the tails are
// light, so Method::automatic has nothing to be robust to.
[[nodiscard]] bool is_plain(const PcaOptions& options);

// For rows with these weights, the gross ones having none. `count` is at most the rank.
[[nodiscard]] Directions find_directions(const Coordinates& z, const Vector& weights, Index count,
                                         const PcaOptions& options, Report& report);

// Plain PCA if the tails are light. Otherwise weights 1 / (1 + e / c) on the rows, e being a squared
// Mahalanobis distance over its median, at the least c whose bias held-out rows cannot detect.
[[nodiscard]] Directions automatic_directions(const Coordinates& z, const Vector& weights, Index count,
                                              bool centred, Report& report);

}  // namespace gramian::detail
