// One regression model: project, let the method clean or weight each target, and solve.
#include <fmt/core.h>

#include <cmath>

#include "core/allocate.hpp"
#include "core/quantile.hpp"
#include "gram/screen.hpp"
#include "kernel/traits.hpp"
#include "projection/project.hpp"
#include "regression/cleaning.hpp"
#include "regression/exact.hpp"
#include "regression/fit.hpp"
#include "regression/solve.hpp"

namespace gramian::detail {
namespace {

class WholeFit {
 public:
  WholeFit(Problem& problem, const Columns& y, const RegressionOptions& options,
           const std::vector<Strength>& fixed)
      : problem_(problem),
        sample_(problem.sample),
        options_(options),
        fixed_(fixed),
        targets_(sample_, y, options.fit_intercept),
        shown_weights_(Matrix::Ones(y.rows(), y.cols())),
        solutions_(static_cast<std::size_t>(y.cols())),
        robustness_(Vector::Zero(y.cols())),
        tail_paid_(Vector::Zero(y.cols())),
        scales_(Vector::Zero(y.cols())) {}

  RegressionFit run() {
    const bool has_exact_route = std::holds_alternative<Tikhonov>(options_.filter) &&
                                 options_.method != Method::catoni && !problem_.base.kernel.is<Linear>() &&
                                 feature_dimension(problem_.base.kernel, problem_.x.cols()) >=
                                     static_cast<double>(sample_.live_rows()) &&
                                 (fixed_.empty() || fixed_.front().regularization > 0);
    if (has_exact_route && options_.projection.kind == ProjectionKind::exact &&
        options_.method == Method::empirical && !fixed_.empty()) {
      for (Index t = 0; t < target_count(); ++t) solutions_[t].strength = fixed_[t];
      if (auto map = finish_exactly(nullptr)) return assemble(*map);
    }
    const Fallback fallback = !has_exact_route ? Fallback::none
                              : fixed_.empty() ? Fallback::exact_finish
                                               : Fallback::exact;
    Projected projected = project(problem_, fallback, Fineness::finer_if_cheap);
    Coordinates z = within_span(std::move(projected.z));
    require_square_memory(z.rank());
    fit_on(z);
    if (projected.needs_exact) {
      if (auto map = finish_exactly(&z)) return assemble(*map);
      warn_of_lost_energy(problem_);
    }
    return assemble(z.map());
  }

 private:
  [[nodiscard]] Index target_count() const { return targets_.normalised.cols(); }
  [[nodiscard]] bool has_own_weights() const { return fit_weights_.size() > 0; }

  // The lambda at which the robust rules smooth a target: the user's, if it is given as one.
  [[nodiscard]] Smoothing smoothing_for(Index t) const {
    if (fixed_.empty() || fixed_[t].steps > 0 || fixed_[t].leading > 0 ||
        std::holds_alternative<ConjugateGradient>(options_.filter))
      return {};
    return {fixed_[t].regularization};
  }

  void fit_on(Coordinates& z) {
    const bool plain = options_.method == Method::empirical;
    const double contamination = options_.contamination.value_or(0);
    if (!plain) z.keep();
    const Matrix held =
        plain && !fixed_.empty() ? Matrix() : held_out_weights(problem_.x, targets_.normalised, sample_);
    if (fixed_.empty()) observations_ = observation_numbers(problem_.x, targets_.normalised, sample_);
    if (contamination > 0 || options_.method == Method::reweighted) {
      fit_weights_.resize(sample_.rows(), target_count());
      for (Index t = 0; t < target_count(); ++t) fit_alone(z, t, held.col(t), contamination);
    } else {
      fit_together(z, held);
    }
    if (options_.method == Method::automatic) {
      report_targets(problem_.report, "robustness", robustness_);
      report_targets(problem_.report, "tail_paid", tail_paid_);
    }
    if (options_.method == Method::reweighted)
      report_targets(problem_.report, "residual_scale", scales_.cwiseProduct(targets_.unit));
    if (contamination > 0) {
      report_screen(problem_.report, sample_, shown_weights_.rowwise().minCoeff(), true);
    } else if (!plain && !is_shift_invariant(problem_.base.kernel) &&
               is_dominated(sample_, squared_distances(z, z.mean(sample_.weights())), sample_.weights())) {
      problem_.report.warn(
          Warning::Kind::data,
          "a few rows dominate the fit, because they lie far out in x; set contamination if they are errors");
    }
  }

  // All targets keep the sample's weights, and so share one decomposition.
  void fit_together(const Coordinates& z, const Matrix& held) {
    std::optional<Smoother> smoother;
    std::vector<bool> is_clean;
    if (options_.method == Method::automatic) {
      smoother.emplace(z, sample_.weights(), options_.fit_intercept);
      for (Index t = 0; t < target_count(); ++t)
        is_clean.push_back(clean(*smoother, {sample_, sample_.weights(), held.col(t)}, t));
    }
    solutions_ = solve(z,
                       {sample_.weights(), targets_.normalised, held, observations_, fixed_, is_clean,
                        smoother ? &*smoother : nullptr},
                       options_, problem_.report);
  }

  void fit_alone(const Coordinates& z, Index t, Vector held, double contamination) {
    auto y = targets_.normalised.col(t);
    if (contamination > 0 && sample_.count() >= kFewestRobustRows) {
      shown_weights_.col(t) =
          find_inliers(z, y, held, contamination, options_.fit_intercept, smoothing_for(t));
      const bool tied = sample_.mean((y.array() == 0).cast<double>().matrix()) > 0.5;
      if (tied && sample_.mean(shown_weights_.col(t)) < 1 - 1e-12) {
        problem_.report.warn(Warning::Kind::data,
                             "most targets are equal, so others were set aside as errors; unset "
                             "contamination if they are real");
      }
      y.array() *= shown_weights_.col(t).array();
    }
    Vector weights = sample_.weights().cwiseProduct(shown_weights_.col(t));
    std::optional<Smoother> smoother;
    if (options_.method != Method::catoni) smoother.emplace(z, weights, options_.fit_intercept);
    const Observations rows(sample_, weights, held);
    const bool is_clean = options_.method == Method::automatic && clean(*smoother, rows, t);
    if (options_.method == Method::reweighted) {
      const Reweighting result =
          reweight(*smoother, rows, y, smoothing_for(t),
                   {options_.epsilon, contamination > 0, is_shift_invariant(problem_.base.kernel)});
      shown_weights_.col(t).array() *= result.row_weights.array();
      scales_(t) = result.scale;
      if (!result.converged) {
        problem_.report.warn(
            Warning::Kind::convergence,
            "the row weights did not settle; rows far out in x are the usual cause, so set contamination");
      }
      if (std::holds_alternative<Tikhonov>(options_.filter) && !fixed_.empty()) {
        y = result.target;
      } else {
        weights.array() *= result.row_weights.array();
        held.array() *= result.row_weights.array();
        smoother.reset();
      }
    }
    fit_weights_.col(t) = weights;
    LeastSquares data{weights, y, held, observations_, {}, {is_clean}, smoother ? &*smoother : nullptr};
    if (!fixed_.empty()) data.fixed = {fixed_[t]};
    solutions_[t] = solve(z, data, options_, problem_.report).front();
    if (contamination > 0 && fixed_.empty() && is_shift_invariant(problem_.base.kernel))
      tame(z, data, solutions_[t]);
  }

  // Nothing holds a local kernel's fit where rows were set aside, and at a tiny lambda it can swing there
  // to thousands of times any target. No held-out row sees that, so lambda is raised until it stops.
  void tame(const Coordinates& z, LeastSquares& data, Solution& solution) {
    const auto largest = [&](const Matrix& values) {
      return -sample_.least(values.size() > 0 ? -values.cwiseAbs().maxCoeff() : 0);
    };
    const double limit = 3 * largest((data.weights.array() > 0).select(data.y.col(0), 0.0));
    for (int step = 0;
         step < 20 && largest(z.times(solution.coefficients).array() + solution.intercept) > limit; ++step) {
      data.fixed = {{10 * solution.strength.regularization}};
      RegularizationPath path = std::move(solution.path);
      solution = solve(z, data, options_, problem_.report).front();
      solution.path = std::move(path);
      problem_.report.note("lambda was raised, to keep the fit within bounds where rows were set aside");
    }
  }

  // Replaces a target by its cleaned version. True if that differs from the plain one in earnest.
  bool clean(const Smoother& smoother, const Observations& rows, Index t) {
    if (rows.count < kFewestRobustRows) return false;
    auto y = targets_.normalised.col(t);
    const CleanTarget cleaned = clean_for_mean(smoother, rows, y, smoothing_for(t));
    const double size = rows.mean((y.array() + targets_.origin(t) / targets_.unit(t)).abs().matrix());
    if (!options_.contamination && std::abs(rows.mean(y - cleaned.target)) > 0.1 * size &&
        is_dominated(sample_, y.cwiseAbs2(), sample_.weights())) {
      problem_.report.warn(
          Warning::Kind::data,
          "a few rows dominate the total of y, and were weighted down: see total_ratio. If they are real, "
          "method = empirical counts them in full; if they are errors, set contamination");
    }
    y = cleaned.target;
    shown_weights_.col(t).array() *= cleaned.row_weights.array();
    robustness_(t) = cleaned.robustness;
    tail_paid_(t) = cleaned.tail_paid;
    return cleaned.robustness >= 0.5;
  }

  // Solves again in the whole span, with the targets, weights and lambda found so far.
  std::optional<FeatureMap> finish_exactly(const Coordinates* rough) {
    ExactRidge ridge(problem_, options_.fit_intercept, options_.solver_tol, rough);
    std::vector<Solution> exact = solutions_;
    for (Index first = 0, end = 1; first < target_count(); first = end++) {
      const double regularization = exact[first].strength.regularization;
      while (!has_own_weights() && end < target_count() &&
             exact[end].strength.regularization == regularization)
        ++end;
      const auto fit = ridge.solve(has_own_weights() ? Vector(fit_weights_.col(first)) : sample_.weights(),
                                   targets_.normalised.middleCols(first, end - first), regularization);
      if (!fit) return std::nullopt;
      for (Index t = first; t < end; ++t) {
        exact[t].coefficients = fit->dual.col(t - first);
        exact[t].intercept = fit->intercept(t - first);
      }
    }
    solutions_ = std::move(exact);
    report_exact_route(problem_);
    return ridge.map();
  }

  RegressionFit assemble(const FeatureMap& map) {
    RegressionFit fit;
    Matrix coefficients(map.rank(), target_count());
    fit.state.intercept.resize(target_count());
    fit.state.regularization.resize(target_count());
    for (Index t = 0; t < target_count(); ++t) {
      Solution& solution = solutions_[t];
      const double unit = targets_.unit(t);
      coefficients.col(t) = unit * solution.coefficients;
      fit.state.intercept(t) = unit * solution.intercept + targets_.origin(t);
      fit.state.regularization(t) = solution.strength.regularization;
      solution.path.error = (solution.path.error * unit * unit).cwiseMin(std::numeric_limits<double>::max());
      fit.state.paths.push_back(std::move(solution.path));
      fit.strengths.push_back(solution.strength);
    }
    fit.state.map = map.then(coefficients);
    fit.state.weights = std::move(shown_weights_);
    return fit;
  }

  Problem& problem_;
  const Sample& sample_;
  const RegressionOptions& options_;
  const std::vector<Strength>& fixed_;
  TargetUnits targets_;   // cleaned in place
  Matrix shown_weights_;  // for the user
  Matrix fit_weights_;    // for the solver, if they are not the sample's
  RowList observations_;
  std::vector<Solution> solutions_;
  Vector robustness_;
  Vector tail_paid_;
  Vector scales_;
};

}  // namespace

TargetUnits::TargetUnits(const Sample& sample, const Columns& y, bool intercept)
    : origin(Vector::Zero(y.cols())), unit(y.cols()), normalised(y.rows(), y.cols()) {
  const Vector weights = sample.on_pilot(sample.weights());
  for (Index t = 0; t < y.cols(); ++t) {
    const Vector values = sample.on_pilot(y.col(t));
    if (intercept) origin(t) = median(values, weights);
    const double typical = positive_median((values.array() - origin(t)).abs().matrix(), weights);
    unit(t) = typical > 0 ? typical : 1;
    normalised.col(t) = (sample.weights().array() > 0).select((y.col(t).array() - origin(t)) / unit(t), 0.0);
  }
}

RegressionFit fit_whole(Problem& problem, const Columns& y, const RegressionOptions& options,
                        const std::vector<Strength>& fixed) {
  const bool plain = options.method == Method::empirical;
  require_memory(
      matrix_bytes(y.rows(), 3 * y.cols() + (plain ? 2 : 16)),
      fmt::format("keeping the weights and residuals of {} rows", y.rows()),
      plain ? "spread the rows over several processes" : "use method = empirical or several processes");
  return WholeFit(problem, y, options, fixed).run();
}

}  // namespace gramian::detail
