// What a regression predicts of its target, by the loss that it minimises.
#pragma once

namespace gramian {

/// The three in the middle fit the logarithm of the mean, so their predictions are positive and their effects
/// multiply. Each takes the variance to be in proportion to a power of the mean.
enum class Loss {
  squared,   ///< the mean
  poisson,   ///< the mean of a count: power 1
  gamma,     ///< the mean of a positive amount: power 2
  tweedie,   ///< the mean of an amount that is often 0: a power in between
  quantile,  ///< one or several quantiles, by the pinball loss
};

[[nodiscard]] constexpr bool has_log_link(Loss loss) {
  return loss != Loss::squared && loss != Loss::quantile;
}

}  // namespace gramian
