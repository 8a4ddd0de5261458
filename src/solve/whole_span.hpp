// Kernel ridge regression in the span of all the rows, without its coordinates.
//
// Rows that are equal in x are merged, with their total weight and their mean target. With s the distinct
// rows' shares of the weight, the fit is K a + b, where (K + lambda / s) a + b = y. Every process holds all
// the distinct rows.
#pragma once

#include <map>
#include <memory>

#include "solve/conjugate_gradients.hpp"
#include "solve/patch_solve.hpp"
#include "solve/smoother.hpp"

namespace gramian::detail {

struct SpanPlan {
  VecchiaPlan preconditioner;
  OperatorPlan products;
  // Of a solve's residual, over the target's spread. Unset: a small part of the held-out error will do.
  std::optional<double> solver_tol;
  bool may_use_patches = false;  // for the last solve, if they come close to the exact one
};

struct DistinctRows {
  Pool pool;
  RowList of_row;  // the member that each of this process's rows equals; 0 for a row without weight
};
// Rows count as their `originals`, if there are any. A rough kernel could tell two roundings of a row apart,
// and they could then not be left out as one.
[[nodiscard]] DistinctRows distinct_rows(const Inputs& inputs, const RowList& originals);

class SpanSmoother;

class WholeSpan {
 public:
  // The sample must outlive it. A search for lambda starts at `first_guess`, if there is one.
  WholeSpan(DistinctRows rows, const Sample& sample, const SpanPlan& plan, bool intercept,
            std::optional<double> first_guess = {});
  WholeSpan(const Inputs& inputs, const SpanPlan& plan, bool intercept, const RowList& originals = {})
      : WholeSpan(distinct_rows(inputs, originals), inputs.sample, plan, intercept,
                  inputs.learned ? std::optional(inputs.learned->regularization) : std::nullopt) {}
  WholeSpan(const WholeSpan&) = delete;
  WholeSpan& operator=(const WholeSpan&) = delete;
  ~WholeSpan() = default;

  [[nodiscard]] const SpanPlan& plan() const { return plan_; }
  [[nodiscard]] const Sample& sample() const { return sample_; }
  [[nodiscard]] const Pool& pool() const { return rows_.pool; }
  // To the features that the last solve's coefficients multiply.
  [[nodiscard]] FeatureMap map() const;
  // The same one as last time, with all that it has factorised, if the weights are the same.
  [[nodiscard]] std::shared_ptr<const SpanSmoother> smoother(const Vector& weights);

  [[nodiscard]] SmootherSource smoothers();
  // Walks downhill over a geometric grid of lambdas, from where the last search ended, for as long as a step
  // gains more than `indifference`.
  [[nodiscard]] double search(const std::function<double(double regularization)>& score, double indifference);
  // For a deviance, or the observations times the logarithm of a loss: less does not repay a harder solve.
  [[nodiscard]] static double indifference(const Observations& rows) { return 1 + 0.002 * rows.count; }
  // Whether the fit's last solves are on patches. The first call settles it for all targets, and may ask for
  // what sufficient_border() needs.
  [[nodiscard]] bool takes_patches(const Vector& noises, const std::function<double()>& explained);

 private:
  friend class SpanSmoother;

  [[nodiscard]] const KernelOperator& kernel();

  const Sample& sample_;
  SpanPlan plan_;
  bool intercept_;
  DistinctRows rows_;
  VecchiaPattern pattern_;
  std::optional<KernelOperator> kernel_;
  std::optional<PatchSolver> patches_;
  double unit_;  // the lambda at which a mean row's noise equals the kernel's variance
  double last_regularization_;
  std::shared_ptr<const SpanSmoother> last_;
};

// Its fits are those of Vecchia's approximation, which is enough to choose lambda and to find outliers.
// Only solve() is exact.
class SpanSmoother final : public Smoother {
 public:
  SpanSmoother(WholeSpan& span, Vector weights);

  [[nodiscard]] bool has_intercept() const override { return span_.intercept_; }
  [[nodiscard]] SmoothFit fit(const Observations& rows, const Vector& target,
                              const Smoothing& smoothing) const override;
  [[nodiscard]] Vector unit_leverages(double regularization) const override;

  struct Solved {
    Iterated found;   // on the kernel against each distinct row
    Matrix held_out;  // each row's prediction without it, if `observations` were given
  };
  // `observations` has an entry for each target, or none.
  [[nodiscard]] Solved solve(const Columns& targets, double regularization, const Goal& goal,
                             const std::vector<Observations>& observations = {}) const;
  // In place of solve(), and on the features of the patches.
  [[nodiscard]] Solved solve_on_patches(const Columns& targets, double regularization,
                                        const std::vector<Observations>& observations) const;
  // Of a solution, at every live row of the sample, whatever its weight here.
  [[nodiscard]] Matrix predictions(const Iterated& found) const;

  [[nodiscard]] const Vector& row_weights() const { return weights_; }
  // These have an entry for each distinct row.
  [[nodiscard]] const Vector& shares() const { return shares_; }
  [[nodiscard]] Vector noises(double regularization) const { return regularization * shares_.cwiseInverse(); }
  [[nodiscard]] Matrix merged_means(const Columns& targets) const;

 private:
  [[nodiscard]] Matrix merged_sums(const Columns& values) const;
  [[nodiscard]] Matrix at_rows(const Columns& merged) const { return take(merged, span_.rows_.of_row); }
  [[nodiscard]] const VecchiaInverse& inverse(double regularization) const;
  [[nodiscard]] Vector leverages_from(const Vector& diagonal, double regularization) const;
  [[nodiscard]] Matrix held_out_from(const Columns& targets, const Columns& dual, const Vector& diagonal,
                                     double regularization,
                                     const std::vector<Observations>& observations) const;
  [[nodiscard]] SmoothFit fit_at(const Observations& rows, const Vector& target, double regularization) const;

  WholeSpan& span_;
  Vector weights_;
  Vector totals_;  // of each distinct row's weight
  Vector shares_;
  mutable std::map<double, VecchiaInverse> inverses_;
};

}  // namespace gramian::detail
