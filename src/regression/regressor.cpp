// fit_regression's checks and report, and what a fitted Regressor can do.
#include <cmath>

#include "core/checks.hpp"
#include "filter/filter_rules.hpp"
#include "gram/method_options.hpp"
#include "kernel/bandwidth.hpp"
#include "kernel/traits.hpp"
#include "linalg/linalg.hpp"
#include "regression/fit.hpp"
#include "regression/selection.hpp"
#include "regression/targets.hpp"

namespace gramian {
namespace {

using namespace detail;

// With fewer rows the likelihood cannot tell bandwidths apart.
constexpr double kFewestSearchRows = 50;

void validate_strength(const RegressionOptions& options) {
  validate_filter(options.filter);
  validate_regularization(options.regularization);
  std::vector<const char*> ways;
  if (options.regularization.index() != 0) ways.push_back("regularization");
  if (options.alpha) ways.push_back("alpha");
  if (options.steps) ways.push_back("steps");
  if (options.n_components) ways.push_back("n_components");
  if (ways.size() > 1) {
    throw OptionError(fmt::format("{} and {} are two ways of giving lambda; give one", ways[0], ways[1]));
  }
  if (options.alpha) check_not_negative("alpha", *options.alpha);
  if (options.steps) validate_steps(options.filter, *options.steps);
  if (const auto count = options.n_components) {
    check_count("n_components", *count);
    check_option(std::holds_alternative<Cutoff>(options.filter), "n_components", *count,
                 "in regression it is for filter = cutoff");
  }
  check_option(!(std::holds_alternative<Lepski>(options.regularization) &&
                 std::holds_alternative<ConjugateGradient>(options.filter)),
               "regularization", "lepski", "it needs a linear filter, and cg depends on y");
}

void validate_regression(const Rows& x, const Columns& y, const RegressionOptions& options) {
  check_option(options.method != Method::spherical, "method", "spherical",
               "it is for PCA; regression takes auto, empirical, catoni or reweighted");
  validate_method(options.method, options.epsilon, options.updates, options.contamination,
                  static_cast<bool>(options.estimator));
  validate_strength(options);
  if (options.folds) check_option(*options.folds >= 2, "folds", *options.folds, "must be at least 2");
  check_positive("solver_tol", options.solver_tol);
  check_count("n_blocks", options.n_blocks);
  if (y.rows() != x.rows()) throw DataError(fmt::format("x has {} rows, but y has {}", x.rows(), y.rows()));
  if (y.cols() == 0) throw DataError("y has no columns; at least 1 target is needed");
  check_finite_columns(y, "y");
}

// The sum of the fitted values over that of the targets: 1 for a classical fit with an intercept, and a
// measure of what robustness left unpaid otherwise.
void report_totals(Problem& problem, const Columns& y, const RegressionFit& fit,
                   const RegressionOptions& options) {
  const Sample& sample = problem.sample;
  Vector ratios = Vector::Ones(y.cols());
  if (options.method != Method::empirical || options.n_blocks > 1) {
    Vector fitted = fit.fitted_means;
    if (fitted.size() == 0) {
      fitted = Coordinates(problem.x, sample, fit.state.map).mean(sample.weights()) + fit.state.intercept;
    }
    for (Index t = 0; t < y.cols(); ++t) ratios(t) = fitted(t) / sample.mean(y.col(t));
  } else if (!options.fit_intercept) {
    return;
  }
  if (ratios.allFinite()) report_targets(problem.report, "total_ratio", ratios);
}

}  // namespace

Regressor fit_regression(const Rows& x, const Columns& y, const RegressionOptions& options) {
  const Context context(options.resources);
  validate_regression(x, y, options);
  Problem problem(x, feature_part(options));
  Report& report = problem.report;
  if (options.method == Method::automatic && has_gamma(options.kernel) && needs_gamma(options.kernel) &&
      is_shift_invariant(options.kernel) &&
      static_cast<double>(problem.sample.live_rows()) >= kFewestSearchRows) {
    search_bandwidth(problem, y, options);
  }
  report_method(report, options.method, options.epsilon, options.updates, options.contamination);
  std::vector<Strength> fixed;
  if (const auto strength = fixed_strength(options, problem.sample.total_weight())) {
    fixed.assign(y.cols(), *strength);
  }
  RegressionFit fit =
      options.n_blocks > 1 ? fit_blocks(problem, y, options, fixed) : fit_whole(problem, y, options, fixed);
  check_result(fit.state.map.mixing, "the fit");
  check_result(fit.state.intercept, "the fit");

  report.set("fit_intercept", options.fit_intercept);
  report.set("filter", filter_name(options.filter));
  report_targets(report, "regularization", fit.state.regularization);
  if (std::holds_alternative<Tikhonov>(options.filter)) {
    report_targets(report, "alpha", fit.state.regularization * problem.sample.total_weight());
  }
  if (fit.strengths.front().steps > 0) {
    std::vector<double> steps;
    for (const Strength& strength : fit.strengths) steps.push_back(static_cast<double>(strength.steps));
    report.set("steps", y.cols() == 1 ? Report::Value(fit.strengths.front().steps) : steps);
  }
  report_totals(problem, y, fit, options);
  fit.state.report = std::move(report);
  return Regressor(std::make_shared<const Regressor::State>(std::move(fit.state)));
}

Matrix Regressor::predict(const Rows& x, const Resources& resources) const {
  const Context context(resources);
  Matrix predictions = state_->map.apply(x);
  predictions.rowwise() += state_->intercept.transpose();
  return predictions;
}

Matrix Regressor::coef() const {
  const Context context({});
  return state_->map.linear_form();
}

const RowMatrix& Regressor::landmarks() const { return state_->map.landmarks; }

const Matrix& Regressor::dual_coef() const {
  check_option(state_->map.raw == FeatureMap::Raw::landmarks, "kernel", kernel().name(),
               "this model has no landmarks: it works on the columns or on Fourier features");
  return state_->map.mixing;
}

Index Regressor::n_columns() const { return state_->map.n_columns(); }
Index Regressor::n_targets() const { return state_->intercept.size(); }
const Vector& Regressor::regularization() const { return state_->regularization; }
const std::vector<RegularizationPath>& Regressor::paths() const { return state_->paths; }
const Matrix& Regressor::weights() const { return state_->weights; }
const Vector& Regressor::intercept() const { return state_->intercept; }
const Kernel& Regressor::kernel() const { return state_->map.kernel; }
const Report& Regressor::report() const { return state_->report; }

}  // namespace gramian
