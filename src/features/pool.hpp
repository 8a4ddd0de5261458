// Rows of the sample that every process holds, so that any of their kernel values can be had: the
// candidates for landmarks, or the whole sample under a KernelOperator.
#pragma once

#include "core/context.hpp"
#include "features/inputs.hpp"

namespace gramian::detail {

class Pool {
 public:
  // Gathers the listed rows of every process.
  Pool(const Inputs& inputs, const RowList& rows);
  // The landmarks that the user gave.
  [[nodiscard]] static Pool of_landmarks(const Inputs& inputs, const Projection& projection);

  [[nodiscard]] Index size() const { return weights_.size(); }
  [[nodiscard]] const Vector& weights() const { return weights_; }
  [[nodiscard]] const FeatureMap& base() const { return *base_; }  // from a user's rows to the inputs
  [[nodiscard]] const Kernel& kernel() const { return base_->kernel; }
  [[nodiscard]] const AnyRows& inputs() const { return inputs_; }
  [[nodiscard]] Pool subset(const RowList& members) const;
  void append(const Pool& other);
  // The same members, no longer reading the rows of the fit. That copies a precomputed kernel.
  [[nodiscard]] Pool detached() const;
  [[nodiscard]] double detached_bytes() const;

  // out(i, j) = k(member i of `range`, member j of `other_range` in `other`), on the calling thread.
  void tile(Range range, const Pool& other, Range other_range, Eigen::Ref<Matrix> out) const;
  // The whole kernel matrix, and its diagonal.
  [[nodiscard]] Matrix matrix() const;
  [[nodiscard]] Vector diagonal() const;
  // The map whose raw features are the kernel against each member.
  [[nodiscard]] FeatureMap as_landmarks() const;

 private:
  Pool() = default;
  [[nodiscard]] bool is_precomputed() const { return base_->kernel.is<Precomputed>(); }

  std::shared_ptr<const FeatureMap> base_;
  AnyRows values_;  // of a precomputed kernel
  AnyRows inputs_;  // as the kernel sees them; none if it is precomputed
  RowList rows_;    // of the precomputed matrix; else none
  Vector weights_;
};

[[noreturn]] void refuse_indefinite_kernel();

}  // namespace gramian::detail
