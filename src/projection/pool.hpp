// Rows of the sample that every process holds, so that any of their kernel values can be had: the
// candidates for landmarks, or the whole sample on the exact route.
#pragma once

#include "core/context.hpp"
#include "projection/problem.hpp"

namespace gramian::detail {

class Pool {
 public:
  // Gathers the listed rows of every process.
  Pool(const Problem& problem, const RowList& rows);
  // The landmarks that the user gave.
  [[nodiscard]] static Pool of_landmarks(const Problem& problem);

  [[nodiscard]] Index size() const { return weights_.size(); }
  [[nodiscard]] const Vector& weights() const { return weights_; }
  [[nodiscard]] Pool subset(const RowList& members) const;
  void append(const Pool& other);

  // out(i, j) = k(member i of `range`, member j of `other_range` in `other`), on the calling thread.
  void tile(Range range, const Pool& other, Range other_range, Eigen::Ref<Matrix> out) const;
  // The whole kernel matrix, and its diagonal.
  [[nodiscard]] Matrix matrix() const;
  [[nodiscard]] Vector diagonal() const;
  // The map whose raw features are the kernel against each member.
  [[nodiscard]] FeatureMap as_landmarks() const;

 private:
  explicit Pool(const Problem& problem) : problem_(&problem) {}
  [[nodiscard]] bool is_precomputed() const { return problem_->base.kernel.is<Precomputed>(); }

  const Problem* problem_;
  RowMatrix inputs_;  // as the kernel sees them; none if it is precomputed
  RowList rows_;      // of the precomputed matrix; else none
  Vector weights_;
};

// Throws DataError unless the pool's kernel matrix is symmetric and positive semi-definite.
void check_positive_definite(const Pool& pool);
[[noreturn]] void refuse_indefinite_kernel();

}  // namespace gramian::detail
