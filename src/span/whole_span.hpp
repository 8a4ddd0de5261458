// Kernel ridge regression in the span of all the rows, without its coordinates.
//
// Rows that are equal in x share a cell, which has their weight and their mean target. With s the cells'
// shares of the weight, the fit is K a + b, where (K + lambda / s) a + b = y. Every process holds all cells.
#pragma once

#include <map>
#include <memory>

#include "features/coordinates.hpp"
#include "solve/smoother.hpp"
#include "span/conjugate_gradients.hpp"

namespace gramian::detail {

struct SpanPlan {
  Index rank;              // of the preconditioner
  Index neighbours;        // of each cluster, in the approximate fits
  Index solve_neighbours;  // and in the solve, where a closer preconditioner saves dear products
  double store_bytes;
  // Of a solve's residual, over the target's spread. Unset: a small part of the held-out error will do.
  std::optional<double> solver_tol;
};

class SpanSmoother;

class WholeSpan {
 public:
  // `z` are Nystrom coordinates of the inputs, which must outlive it.
  WholeSpan(const Inputs& inputs, const Coordinates& z, const SpanPlan& plan, bool intercept);
  WholeSpan(const WholeSpan&) = delete;
  WholeSpan& operator=(const WholeSpan&) = delete;
  ~WholeSpan() = default;

  [[nodiscard]] const SpanPlan& plan() const { return plan_; }
  [[nodiscard]] const Pool& cells() const { return cells_.pool; }
  // The same one as last time, with all that it has factorised, if the weights are the same.
  [[nodiscard]] std::shared_ptr<const SpanSmoother> smoother(const Vector& weights);

 private:
  friend class SpanSmoother;
  struct Cells {
    Pool pool;       // in clustered_order()
    Matrix factor;   // their leading coordinates, one in each column
    RowList of_row;  // for this process's rows; 0 for one without weight
  };
  [[nodiscard]] static Cells find_cells(const Inputs& inputs, const Coordinates& z, Index rank);

  const Sample& sample_;
  SpanPlan plan_;
  bool intercept_;
  Cells cells_;
  KernelOperator kernel_;
  // Candidates for lambda are this times the powers of a fixed ratio. A search starts where the last one
  // ended.
  double ladder_origin_;
  int rung_ = 0;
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

  // Walks downhill over the candidates for lambda, for as long as a step gains more than `indifference`.
  [[nodiscard]] double least(const std::function<double(double regularization)>& score,
                             double indifference) const;

  // For a deviance, or the observations times the logarithm of a loss: less does not repay a harder solve.
  [[nodiscard]] static double indifference(const Observations& rows) { return 1 + 0.002 * rows.count; }

  struct Solved {
    Vector dual;
    double intercept;
    SmoothFit fit;  // without a deviance
    double residual;
    Index steps;
  };
  [[nodiscard]] Solved solve(const Observations& rows, const Vector& target, double regularization,
                             const Goal& goal) const;

  [[nodiscard]] const Vector& row_weights() const { return weights_; }
  [[nodiscard]] const Vector& cell_shares() const { return shares_; }
  [[nodiscard]] Vector cell_means(const Vector& target) const;

 private:
  [[nodiscard]] Vector cell_sums(const Vector& values) const;
  [[nodiscard]] Vector at_rows(const Vector& of_cells) const { return of_cells(span_.cells_.of_row); }
  [[nodiscard]] const VecchiaInverse& inverse(double regularization) const;
  [[nodiscard]] Vector leverages_from(const Vector& diagonal, double regularization) const;
  [[nodiscard]] SmoothFit fit_at(const Observations& rows, const Vector& target, double regularization) const;

  WholeSpan& span_;
  Vector weights_;
  Vector totals_;  // of each cell's weight
  Vector shares_;
  mutable std::map<double, VecchiaInverse> inverses_;
};

}  // namespace gramian::detail
