// Weighted rows as a number of independent observations.
#pragma once

#include "data/rows.hpp"

namespace gramian::detail {

// Rows as the regression sees them for one target.
struct Observations {
  Observations(const Sample& whole, Vector row_weights, Vector held_weights);

  [[nodiscard]] double mean(const Values& values) const;
  [[nodiscard]] double quantile(const Values& values, double share) const;
  // The likelihood takes a row's noise variance to be one over its weight. Where uneven weights do not mean
  // that, the sample is worth fewer observations: the variance of one over that of the weighted mean.
  [[nodiscard]] double likelihood_count(const Values& target) const;
  // The mean over its standard error. Self-normalised, so about N(0, 1) for any symmetric law.
  [[nodiscard]] double z_score(const Values& values) const;

  const Sample& sample;
  Vector shares;  // the weights over their total
  Vector held;    // the share that leaves with each row
  double count;   // of independent observations
};

}  // namespace gramian::detail
