// A Gaussian process on a few hundred rows, which stands in for the one on all of them.
#pragma once

#include "core/random.hpp"
#include "metric/family.hpp"

namespace gramian::detail {

// What is learned. The scale of the whole covariance is not among them: it is profiled out.
struct Hyperparameters {
  Vector kernel;      // the family's theta
  Vector log_noises;  // one for each column of the noise design
};

// Under a log link, the noise's share of a row's variance; else 0. A block of rare claims says little, so the
// more noise, the more it is drawn at random, the shorter the descent, and the more the prior on the kernel's
// form counts.
[[nodiscard]] double caution(const LearningRows& rows, const KernelFamily& family, const Hyperparameters& at);

// A block costs the cube of its rows: a few milliseconds at the first size. The second lowers the error of
// least squares by 2%, and is taken once the solve is the dearer part.
[[nodiscard]] inline Index block_rows(const LearningRows& rows) {
  return rows.size() <= 8000 || rows.has_log_link() ? 272 : 368;
}

struct Block {
  RowList rows;
  Index near = 0;    // the first rows are neighbourhoods, and the others were drawn at random
  Index target = 0;  // under a log link each has its own covariance, so a block takes one
  // If the rows are dependent: what each goes out with, or NaN if it stays in.
  Vector units{};
};

// From the first `available` rows: all of them if they are few. A block that `seeks_features` has some of its
// neighbourhoods about large targets, so that a feature on few rows is seen.
[[nodiscard]] Block draw_block(const LearningRows& rows, const KernelFamily& family,
                               const Hyperparameters& at, Index available, bool seeks_features,
                               Random& random);

// From all the rows. Of a series, the validation rows are forecast together.
[[nodiscard]] Block validation_block(const LearningRows& rows, const KernelFamily& family,
                                     const Hyperparameters& at, Random& random);

// With C = K + noise, and P its inverse with the mean projected out, a = P u are the dual coefficients and
// a_i / P_ii the leave-one-out residuals; those of a unit B of dependent rows are (P_BB)^-1 a_B. Each loss is
// least squares on its own working response u: Newton's under a log link, and otherwise the
// pseudo-observations of a quantile or of an M-estimate.
class BlockFit {
 public:
  // A `rough` fit keeps u where it starts, so that kernels can be compared by their deviance. Throws
  // NumericalError if C cannot be factorised.
  BlockFit(const LearningRows& rows, const KernelFamily& family, const Block& block,
           const Hyperparameters& at, bool is_rough = false);

  // -2 log of the restricted likelihood, at the best scale.
  [[nodiscard]] double deviance() const;
  // For each row and target.
  [[nodiscard]] Matrix held_out_residuals() const;
  // Of a mixture of the deviance and the leave-one-out loss.
  [[nodiscard]] Hyperparameters gradient() const;

 private:
  void invert(const Matrix& kernel);
  void invert_units();
  void fit_rates(const Matrix& kernel, int steps);
  void fit_pseudo_observations(Index target);
  [[nodiscard]] Matrix without_units(const Matrix& values) const;
  [[nodiscard]] Matrix held_out_slopes(const Matrix& residuals) const;
  [[nodiscard]] Matrix objective_by_covariance() const;

  const LearningRows& rows_;
  const KernelFamily& family_;
  const Block& block_;
  const Hyperparameters& at_;
  RowMatrix design_;  // of the noise, over the loss's curvature
  Matrix y_;
  Matrix working_;
  Matrix precision_;
  double log_determinant_ = 0;
  Matrix dual_;
  // Of dependent rows: those that go out together, and the inverse of their block of P.
  std::vector<std::pair<RowList, Matrix>> units_;
};

}  // namespace gramian::detail
