#include "regression/methods.hpp"

#include <cmath>

#include "gram/screen.hpp"
#include "kernel/traits.hpp"
#include "regression/cleaning.hpp"

namespace gramian::detail {
namespace {

class TargetFitter {
 public:
  TargetFitter(Problem& problem, const Coordinates& z, TargetUnits& targets, const RegressionOptions& options,
               const std::vector<Strength>& fixed)
      : problem_(problem),
        sample_(problem.sample),
        z_(z),
        targets_(targets),
        options_(options),
        fixed_(fixed),
        contamination_(options.contamination.value_or(0)),
        is_bounded_(is_shift_invariant(problem.base.kernel)),
        fits_{std::vector<Solution>(target_count()), Matrix::Ones(sample_.rows(), target_count())},
        kept_by_all_(Vector::Ones(contamination_ > 0 ? sample_.rows() : 0)),
        robustness_(Vector::Zero(target_count())),
        tail_paid_(Vector::Zero(target_count())),
        scales_(Vector::Zero(target_count())) {}

  TargetFits run() && {
    const bool holds_out = options_.method != Method::empirical || fixed_.empty();
    const Matrix held = holds_out ? held_out_weights(problem_.x, targets_.normalised, sample_) : Matrix();
    if (fixed_.empty()) observations_ = observation_numbers(problem_.x, targets_.normalised, sample_);
    if (contamination_ > 0 || options_.method == Method::reweighted) {
      fits_.solver_weights.resize(sample_.rows(), target_count());
      for (Index t = 0; t < target_count(); ++t) fit_alone(t, held.col(t));
    } else {
      fit_together(held);
    }
    report_robustness();
    return std::move(fits_);
  }

 private:
  [[nodiscard]] Index target_count() const { return targets_.normalised.cols(); }
  void warn(const char* message) { problem_.report.warn(Warning::Kind::data, message); }

  // The lambda at which the robust rules smooth a target: the user's, if it is given as one.
  [[nodiscard]] Smoothing smoothing_for(Index t) const {
    if (fixed_.empty() || fixed_[t].steps > 0 || fixed_[t].leading > 0 ||
        std::holds_alternative<ConjugateGradient>(options_.filter)) {
      return {};
    }
    return {fixed_[t].regularization};
  }

  // All targets keep the sample's weights, and so share one decomposition.
  void fit_together(const Matrix& held) {
    std::optional<Smoother> smoother;
    LeastSquares data{sample_.weights(), targets_.normalised, held, observations_, fixed_};
    if (options_.method == Method::automatic) {
      data.smoother = &smoother.emplace(z_, sample_.weights(), options_.fit_intercept);
      for (Index t = 0; t < target_count(); ++t) {
        data.is_clean.push_back(clean(*smoother, {sample_, sample_.weights(), held.col(t)}, t));
      }
    }
    fits_.solutions = solve(z_, data, options_, problem_.report);
  }

  void fit_alone(Index t, Vector held) {
    if (contamination_ > 0 && sample_.count() >= kFewestRobustRows) set_gross_rows_aside(t, held);
    auto y = targets_.normalised.col(t);
    Vector weights = sample_.weights().cwiseProduct(fits_.shown_weights.col(t));
    std::optional<Smoother> smoother;
    if (options_.method != Method::catoni) smoother.emplace(z_, weights, options_.fit_intercept);
    const Observations rows(sample_, weights, held);
    const bool is_clean = options_.method == Method::automatic && clean(*smoother, rows, t);
    if (options_.method == Method::reweighted) {
      const Reweighting result = weight_rows(*smoother, rows, t);
      if (std::holds_alternative<Tikhonov>(options_.filter) && !fixed_.empty()) {
        y = result.target;  // whose plain fit is the weighted one, so the decomposition still serves
      } else {
        weights.array() *= result.row_weights.array();
        held.array() *= result.row_weights.array();
        smoother.reset();
      }
    }
    fits_.solver_weights.col(t) = weights;
    LeastSquares data{weights, y, held, observations_, {}, {is_clean}, smoother ? &*smoother : nullptr};
    if (!fixed_.empty()) data.fixed = {fixed_[t]};
    fits_.solutions[t] = solve(z_, data, options_, problem_.report).front();
    if (contamination_ > 0 && fixed_.empty() && is_bounded_) tame(data, fits_.solutions[t]);
  }

  void set_gross_rows_aside(Index t, const Vector& held) {
    auto y = targets_.normalised.col(t);
    const Vector kept = find_inliers(z_, y, held, contamination_, options_.fit_intercept, smoothing_for(t));
    const bool tied = sample_.mean((y.array() == 0).cast<double>().matrix()) > 0.5;
    if (tied && sample_.mean(kept) < 1 - 1e-12) {
      warn(
          "most targets are equal, so others were set aside as errors; unset contamination if they are real");
    }
    y.array() *= kept.array();
    fits_.shown_weights.col(t) = kept;
    kept_by_all_ = kept_by_all_.cwiseMin(kept);
  }

  // Replaces a target by its cleaned version. True if that differs from the plain one in earnest.
  bool clean(const Smoother& smoother, const Observations& rows, Index t) {
    if (rows.count < kFewestRobustRows) return false;
    auto y = targets_.normalised.col(t);
    const CleanTarget cleaned = clean_for_mean(smoother, rows, y, smoothing_for(t));
    const double size = rows.mean((y.array() + targets_.origin(t) / targets_.unit(t)).abs().matrix());
    if (!options_.contamination && std::abs(rows.mean(y - cleaned.target)) > 0.1 * size &&
        is_dominated(sample_, y.cwiseAbs2(), sample_.weights())) {
      warn(
          "a few rows dominate the total of y, and were weighted down: see total_ratio. If they are real, "
          "method = empirical counts them in full; if they are errors, set contamination");
    }
    y = cleaned.target;
    fits_.shown_weights.col(t).array() *= cleaned.row_weights.array();
    robustness_(t) = cleaned.robustness;
    tail_paid_(t) = cleaned.tail_paid;
    return cleaned.robustness >= 0.5;
  }

  Reweighting weight_rows(const Smoother& smoother, const Observations& rows, Index t) {
    Reweighting result = reweight(smoother, rows, targets_.normalised.col(t), smoothing_for(t),
                                  {options_.epsilon, contamination_ > 0, is_bounded_});
    fits_.shown_weights.col(t).array() *= result.row_weights.array();
    scales_(t) = result.scale;
    if (!result.converged) {
      problem_.report.warn(
          Warning::Kind::convergence,
          "the row weights did not settle; rows far out in x are the usual cause, so set contamination");
    }
    return result;
  }

  // Nothing holds a local kernel's fit where rows were set aside, and at a tiny lambda it can swing there
  // to thousands of times any target. No held-out row sees that, so lambda is raised until it stops.
  void tame(LeastSquares& data, Solution& solution) {
    const double limit = 3 * sample_.largest_size((data.weights.array() > 0).select(data.y.col(0), 0.0));
    for (int step = 0; step < 20; ++step) {
      const Vector fitted = z_.times(solution.coefficients).array() + solution.intercept;
      if (sample_.largest_size(fitted) <= limit) return;
      data.fixed = {{10 * solution.strength.regularization}};
      RegularizationPath path = std::move(solution.path);
      solution = solve(z_, data, options_, problem_.report).front();
      solution.path = std::move(path);
      problem_.report.note("lambda was raised, to keep the fit within bounds where rows were set aside");
    }
  }

  void report_robustness() {
    Report& report = problem_.report;
    if (options_.method == Method::automatic) {
      report_targets(report, "robustness", robustness_);
      report_targets(report, "tail_paid", tail_paid_);
    }
    if (options_.method == Method::reweighted) {
      report_targets(report, "residual_scale", scales_.cwiseProduct(targets_.unit));
    }
    if (contamination_ > 0) {
      report_screen(report, sample_, kept_by_all_, true);
    } else if (options_.method != Method::empirical && !is_bounded_ &&
               is_dominated(sample_, squared_distances(z_, z_.mean(sample_.weights())), sample_.weights())) {
      warn(
          "a few rows dominate the fit, because they lie far out in x; set contamination if they are errors");
    }
  }

  Problem& problem_;
  const Sample& sample_;
  const Coordinates& z_;
  TargetUnits& targets_;
  const RegressionOptions& options_;
  const std::vector<Strength>& fixed_;
  double contamination_;
  bool is_bounded_;  // the kernel is
  TargetFits fits_;
  RowList observations_;
  Vector kept_by_all_;  // 0 where any target set the row aside
  Vector robustness_;
  Vector tail_paid_;
  Vector scales_;
};

}  // namespace

TargetFits fit_targets(Problem& problem, Coordinates& z, TargetUnits& targets,
                       const RegressionOptions& options, const std::vector<Strength>& fixed) {
  if (options.method != Method::empirical) z.keep();
  return TargetFitter(problem, z, targets, options, fixed).run();
}

}  // namespace gramian::detail
