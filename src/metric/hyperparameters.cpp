#include "metric/hyperparameters.hpp"

#include "metric/constants.hpp"

namespace gramian::detail {

Hyperparameters::Hyperparameters(const LearningRows& rows)
    : inputs_(rows.inputs.cols()),
      terms_(rows.radial ? 1 : kBlendTerms),
      noises_(rows.noise_design.cols()),
      warps_(rows.warped_columns()) {
  all.setZero(inputs_ * terms_ + terms_ - 1 + noises_ + warps_ * Warp::kBends);
}

Blend Hyperparameters::blend() const {
  return {warps_, log_weights().array().exp(), log_variances().array().exp()};
}

double Hyperparameters::kernel_variance() const {
  if (terms_ == 1) return 1;
  return log_variances().array().exp().sum() + log_weights().col(kRadialTerms).array().exp().sum();
}

Vector Hyperparameters::noises(const Rows& design) const {
  const Vector variances = log_noises().array().exp();
  return design.lazyProduct(variances).array() + learning::kJitter * kernel_variance();
}

Hyperparameters prior_gradient(const LearningRows& rows, const Hyperparameters& at) {
  using namespace learning;
  Hyperparameters gradient(rows);
  const auto weights = at.log_weights();
  const double of_weights = rows.has_classes ? kClassWeightPrior : kWeightPrior;
  const double of_bends = rows.has_classes ? kClassBendPrior : kBendPrior;
  gradient.log_weights() = 2 * (weights.rowwise() - weights.colwise().mean()) / (of_weights * of_weights);
  gradient.bends() = 2 * at.bends() / (of_bends * of_bends);
  return gradient;
}

}  // namespace gramian::detail
