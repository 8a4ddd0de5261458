#pragma once

#include "core/sample.hpp"

namespace gramian::detail {

inline constexpr Index kLimitFolds = 10;  // of dependent rows, where a fit is cheap

// Weights as numbers of observations. Where all are below 1, the largest counts as one.
[[nodiscard]] Vector observation_counts(const Vector& weights);

// Scores that run alike within a group, or for a while, are fewer draws than rows: by (1 - rho) / (1 + rho),
// with rho the correlation of their ranks between neighbours. Every process holds the sample whole.
[[nodiscard]] double share_of_draws(const Vector& scores, const Sample& sample);

// The score that a new row like these passes with this chance. It assumes no law: a new row is equally likely
// to take any rank among them. If the rows are too few for that chance, their tail is continued as a power
// law, and widened for the error in its exponent.
[[nodiscard]] double alarm_limit(const Vector& scores, const Vector& counts, double chance);

}  // namespace gramian::detail
