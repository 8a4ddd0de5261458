// Robust centres and energies. Each centre is a mean with weights min(1, radius / distance), so it turns with
// the data.
#pragma once

#include "features/coordinates.hpp"

namespace gramian::detail {

// With half the rows inside the radius: nearly the spatial median, which half the rows cannot break,
// but without its kink at a data point. With a small share inside, it is the spatial median.
[[nodiscard]] Vector median_centre(const Matrix& z, const Vector& weights, double share_inside = 0.5);

// With a radius that clips about ten rows' worth. It grows like sqrt(n), so this aims at the mean
// however skewed the law, and ignores as many huge rows as Giulini's estimator does.
[[nodiscard]] Vector robust_mean(const Coordinates& z, const Vector& weights, Vector plain_mean);

// Whether the two are within one standard error, as the rows measure it once they are clipped.
[[nodiscard]] bool means_agree(const Coordinates& z, const Vector& weights, const Vector& mean,
                               const Vector& clipped_mean);

// The clipped mean of squares of each column, given their plain ones: E min(q, L) at L = sqrt(n E q^2 / 5).
[[nodiscard]] Vector clipped_energies(const Coordinates& w, const Vector& weights, const Vector& plain);

// The level L with sum w min(square / L, 1) = clipped; 0 if too few squares are positive.
[[nodiscard]] double clipping_level(const Sample& sample, const Vector& squares, const Vector& weights,
                                    double clipped);

// Each row's value over the median of the positive ones; 0 in rows without weight.
[[nodiscard]] Vector over_median(const Sample& sample, const Vector& values, const Vector& weights);

[[nodiscard]] Vector weighted_mean(const Matrix& z, const Vector& weights);

}  // namespace gramian::detail
