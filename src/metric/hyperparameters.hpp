// What is learned, as one vector that an optimiser can move, and the kernel and noise that it stands for.
#pragma once

#include "kernel/blend.hpp"
#include "metric/learning_rows.hpp"

namespace gramian::detail {

// Under a radial kernel there is one term and no bend, and a column is multiplied by the root of its weight.
// The scale of the whole covariance is not among them: it is profiled out.
class Hyperparameters {
 public:
  explicit Hyperparameters(const LearningRows& rows);  // all 0

  Vector all;

  [[nodiscard]] Eigen::Map<RowMatrix> log_weights() { return {all.data(), inputs_, terms_}; }
  [[nodiscard]] Eigen::Map<const RowMatrix> log_weights() const { return {all.data(), inputs_, terms_}; }
  [[nodiscard]] auto log_variances() { return all.segment(inputs_ * terms_, terms_ - 1); }
  [[nodiscard]] auto log_variances() const { return all.segment(inputs_ * terms_, terms_ - 1); }
  [[nodiscard]] auto log_noises() { return all.segment(first_bend() - noises_, noises_); }
  [[nodiscard]] auto log_noises() const { return all.segment(first_bend() - noises_, noises_); }
  [[nodiscard]] Eigen::Map<RowMatrix> bends() { return {all.data() + first_bend(), warps_, Warp::kBends}; }
  [[nodiscard]] Eigen::Map<const RowMatrix> bends() const {
    return {all.data() + first_bend(), warps_, Warp::kBends};
  }

  [[nodiscard]] Blend blend() const;
  // About the mean of k(x, x).
  [[nodiscard]] double kernel_variance() const;
  // Each row's noise variance, from its row of the design.
  [[nodiscard]] Vector noises(const Rows& design) const;

 private:
  [[nodiscard]] Index first_bend() const { return all.size() - warps_ * Warp::kBends; }

  Index inputs_;
  Index terms_;
  Index noises_;
  Index warps_;
};

// The gradient of -2 log of the prior: weights stay near those of their term's other columns, and warps near
// their start.
[[nodiscard]] Hyperparameters prior_gradient(const LearningRows& rows, const Hyperparameters& at);

}  // namespace gramian::detail
