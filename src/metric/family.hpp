// A kernel on the learning rows, as a function of a vector theta that an optimiser can move.
#pragma once

#include <memory>

#include "metric/learning_rows.hpp"
#include "metric/ripples.hpp"

namespace gramian::detail {

// Each column's length is exp(-(common + own) / 2) times the median distance between rows.
struct Lengths {
  double common = 0;
  Vector own{};  // may be empty
  // Of the target's variance, in the structure that `own` is for. A kernel of several terms gives it one of
  // them.
  double share = 1;
};

class KernelFamily {
 public:
  virtual ~KernelFamily() = default;

  // The inputs that have a length of their own, in the units of `at_lengths`.
  [[nodiscard]] virtual Rows columns() const = 0;
  [[nodiscard]] virtual std::vector<Ripple> ripples(const LearningRows& rows) const {
    return find_ripples(rows, columns());
  }
  [[nodiscard]] virtual Vector at_lengths(const Lengths& lengths) const = 0;
  // The inverse squared length that `common` = 0 stands for.
  [[nodiscard]] virtual double median_weight() const = 0;

  // Its variance is of order 1. Only the lower triangle need be set.
  [[nodiscard]] virtual Matrix matrix(const Vector& theta, const RowList& rows) const = 0;
  // Of the sum of m_ij k(x_i, x_j), for a symmetric m.
  [[nodiscard]] virtual Vector gradient(const Vector& theta, const RowList& rows, const Matrix& m) const = 0;
  // Of -2 log of the prior.
  [[nodiscard]] virtual Vector prior_gradient(const Vector& theta, double done) const = 0;
  // The same for a prior on the kernel's overall form, which a block's few rows cannot tell under heavy
  // noise.
  [[nodiscard]] virtual Vector form_gradient(const Vector& theta) const { return Vector::Zero(theta.size()); }
  // How far each entry may move in one step.
  [[nodiscard]] virtual Vector rates() const = 0;
  // From each of the first `count` rows to each anchor, in any unit.
  [[nodiscard]] virtual Matrix distances(const Vector& theta, Index count, const RowList& anchors) const = 0;

  // Another family, if the descent has shrunk a term that this one keeps for a column's effect: the other
  // columns then explain that effect, and the term is better spent on them.
  [[nodiscard]] virtual std::unique_ptr<KernelFamily> without_idle_effects(const Vector& /*theta*/) const {
    return nullptr;
  }

  // The steps from a user's rows to the kernel, and the mean of k(x, x) in `matrix`.
  [[nodiscard]] virtual FeatureMap map(const Vector& theta) const = 0;
  [[nodiscard]] virtual double variance(const Vector& theta) const = 0;
};

// Both keep a reference to the rows. The first is for the Learned kernel, and is null if no column varies.
[[nodiscard]] std::unique_ptr<KernelFamily> learned_family(const FeatureMap& base, const LearningRows& rows);
[[nodiscard]] std::unique_ptr<KernelFamily> named_family(const FeatureMap& base, const LearningRows& rows);

// The variance of the prior on logarithmic weights, given their mean square about their common value.
[[nodiscard]] double weight_variance(const LearningRows& rows, double mean_square, double done);

}  // namespace gramian::detail
