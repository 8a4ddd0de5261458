// The solver of every loss but the squared one, between Newton's method and the user's units.
#include "core/allocate.hpp"
#include "core/quantile.hpp"
#include "loss/evidence.hpp"
#include "models/regression/response.hpp"
#include "models/regression/solvers.hpp"

namespace gramian::detail {
namespace {

// One output as Newton's method sees it. Its linear predictor is origin + unit * that of the problem.
struct Normalised {
  LossProblem problem;
  double origin;
  double unit;
  double loss_unit;  // of a mean deviance, or of a mean pinball loss

  // `centre` is what the coordinates' map gives where they are 0.
  [[nodiscard]] Solution solution(const Iterate& at, const Strength& strength, const Vector& centre) const {
    const Vector coefficients = unit * at.beta();
    return {coefficients,
            problem.fits_intercept ? origin + unit * at.intercept() - centre.dot(coefficients) : 0, strength};
  }
};

Normalised as_rates(LossProblem problem, Index output, Index outputs) {
  const double mean = problem.mean(problem.y);
  if (mean == 0) {
    throw DataError(fmt::format("y{} is 0 in every row that counts, so it has no rate to fit",
                                outputs > 1 ? fmt::format("'s column {}", output + 1) : ""));
  }
  problem.y /= mean;
  problem.first_intercept = problem.fits_intercept ? 0 : -std::log(mean);
  const double power = std::get<Deviance>(problem.loss).power;
  return {std::move(problem), std::log(mean), 1, 2 * std::pow(mean, 2 - power)};
}

double quantile_of(const LossProblem& problem, const Vector& values) {
  const Sample& sample = problem.z.sample();
  return quantile(sample.on_pilot(values), sample.on_pilot(problem.shares),
                  std::get<Pinball>(problem.loss).level);
}

Normalised as_quantile(LossProblem problem, double unit) {
  const double origin = problem.fits_intercept ? quantile_of(problem, problem.y) : 0;
  problem.y = (problem.y.array() - origin) / unit;
  return {std::move(problem), origin, unit, unit};
}

// The shift of the intercept after which the fitted total is the target's, or the held-out residuals are
// below 0 as often as the level says.
double balancing_shift(const LossProblem& problem, const Vector& predictor, const Vector& held_out) {
  if (!problem.fits_intercept) return 0;
  if (std::holds_alternative<Pinball>(problem.loss)) return quantile_of(problem, problem.y - held_out);
  return std::log(problem.mean(problem.y) / problem.mean(means_of(predictor)));
}

void warn_of(Convergence convergence, Diagnostics& diagnostics) {
  if (convergence == Convergence::unfinished) {
    diagnostics.warn(Warning::Kind::convergence,
                     "Newton's method did not converge; raise regularization or solver_tol");
  } else if (convergence == Convergence::unbounded) {
    diagnostics.warn(
        Warning::Kind::convergence,
        "without a penalty this fit has no minimum: some rows, such as a level with no claims, are all 0, "
        "so their rate is nearly 0 and its coefficients are arbitrary; leave regularization unset");
  }
}

Strength by_evidence(const Problem& whole, Index column, const Normalised& output, double energy, Iterate& at,
                     Diagnostics& diagnostics) {
  const LossProblem& problem = output.problem;
  const Sample& sample = whole.inputs.sample;
  const Sample each_once = sample.reweighted((sample.weights().array() > 0).cast<double>());
  const Vector copies = HeldOutPlan(whole.inputs.x, whole.y.col(column), each_once).leaving_weights();
  const Evidenced found = maximise_evidence(problem, copies, energy, at);
  at.shift(balancing_shift(problem, at.predictor, {}));

  const auto n = static_cast<double>(sample.live_rows());
  const double freedom = found.freedom + (problem.fits_intercept ? 1 : 0);
  const double exposure = diagnostics.loss.total_exposure.value_or(sample.total_weight()) / n;
  const double squares =
      problem.mean(pearson_squares(std::get<Deviance>(problem.loss), problem.y, at.predictor));
  diagnostics.filter.selection = "marginal likelihood";
  diagnostics.loss.degrees_of_freedom.push_back(freedom);
  diagnostics.loss.dispersion.push_back(squares * n / std::max(n - freedom, 1.0) * exposure *
                                        output.loss_unit / 2);
  return {found.regularization};
}

Strength on_folds(const Problem& whole, const Normalised& output, const Regularizer& regularizer, Iterate& at,
                  OutputFit& fit, Diagnostics& diagnostics) {
  const auto* listed = std::get_if<std::vector<double>>(&whole.options.regularization);
  const Index count = fold_count(whole.inputs.sample, whole.options.folds);
  const ChosenStrength chosen =
      choose_on_folds(output.problem, regularizer, listed != nullptr ? *listed : std::vector<double>(),
                      whole.held_out.folds(count), count);
  LossProblem problem = output.problem;
  problem.loss = chosen.loss;
  regularizer.solve(problem, chosen.strength, at);
  at.shift(balancing_shift(problem, at.predictor, chosen.held_out));
  diagnostics.filter.selection = name_of(Criterion::folds);
  fit.losses = {chosen.path.regularization, output.loss_unit * chosen.path.error};
  fit.held_out = HeldOutLoss{{0, output.loss_unit * chosen.held_out_loss}, {}, 0};
  return chosen.strength;
}

// Every lambda is solved for anew, on a copy of all processes' rows and the map from those to the
// coordinates.
SolutionPath newton_path(const Normalised& output, const Regularizer& regularizer, const AnyRows& rows,
                         const FeatureMap& map, const Vector& centre, const Predictors& predictors) {
  const LossProblem& problem = output.problem;
  const Sample& whole = problem.z.sample();
  const double bytes = whole.sum(bytes_of(rows));
  SolutionPath path =
      bytes > whole.least(largest_path_bytes()) ? path_too_large(bytes) : SolutionPath{.bytes = bytes};
  path.spectrum = [values = regularizer.eigenvalues] { return values; };
  path.has_cheap_spectrum = true;
  if (!path.missing.empty()) return path;
  const RowList live = rows_with_weight(problem.shares);
  path.predict = [=, x = gather_stored(whole, rows, live), y = Vector(whole.gather(problem.y, live)),
                  shares = Vector(whole.gather(problem.shares, live)), loss = problem.loss,
                  fits_intercept = problem.fits_intercept, first = problem.first_intercept,
                  origin = output.origin,
                  unit = output.unit](const AnyRows& fresh, const Values& regularizations) {
    const Sample sample(y.size(), shares);
    Coordinates z = Coordinates(x, sample, map).rebased(centre, Matrix::Identity(map.rank(), map.rank()));
    z.keep();
    const Normalised again{{z, loss, y, shares, fits_intercept, first}, origin, unit, 1};
    Matrix coefficients(z.rank(), regularizations.size());
    Vector intercepts(regularizations.size());
    for (Index j = 0; j < regularizations.size(); ++j) {
      Iterate at(again.problem);
      solve_unrounded(again.problem, regularizer,
                      resolved({regularizations(j)}, regularizer.filter, regularizer.eigenvalues), at);
      if (at.convergence == Convergence::unfinished) {
        throw NumericalError("Newton's method did not converge; raise regularization");
      }
      const Solution solution = again.solution(at, {}, centre);
      coefficients.col(j) = solution.coefficients;
      intercepts(j) = solution.intercept;
    }
    return Matrix(predictors(fresh, coefficients).rowwise() + intercepts.transpose());
  };
  return path;
}

// Without its path and its rows' influence.
OutputFit solve(const Problem& whole, Index column, const Normalised& output, const Regularizer& regularizer,
                const Vector& centre, const std::optional<Strength>& given, Diagnostics& diagnostics) {
  const RegressionOptions& options = whole.options;
  const bool takes_evidence = has_log_link(options.loss) && definition_of(options.filter).is_ridge &&
                              !options.folds && options.regularization.index() == 0 &&
                              options.fold_order == FoldOrder::random && !given && !whole.needs_folds();
  OutputFit fit;
  Iterate at(output.problem);
  const Strength strength =
      given            ? resolved(*given, options.filter, regularizer.eigenvalues)
      : takes_evidence ? by_evidence(whole, column, output, regularizer.eigenvalues.sum(), at, diagnostics)
                       : on_folds(whole, output, regularizer, at, fit, diagnostics);
  if (given) solve_unrounded(output.problem, regularizer, strength, at);
  fit.solution = output.solution(at, strength, centre);
  diagnostics.filter.solver =
      regularizer.is_descent(output.problem, strength) ? "gradient descent" : "Newton's method";
  diagnostics.filter.solver_steps = std::max(diagnostics.filter.solver_steps.value_or(0), at.steps);
  warn_of(at.convergence, diagnostics);
  return fit;
}

LossProblem loss_problem(const Problem& whole, const Coordinates& z, Index output, const Vector& y,
                         const Vector& weights) {
  // A row without weight may hold anything.
  return {z, losses_of(response_of(whole.options), whole.y.cols()).at(output),
          (weights.array() > 0).select(y, 1.0), weights / z.sample().sum(weights.sum()),
          whole.options.fit_intercept};
}

}  // namespace

OutputFit solve_by_newton(const Problem& problem, const PrincipalCoordinates& z, const TargetGroup& group,
                          Diagnostics& diagnostics) {
  const RegressionOptions& options = problem.options;
  LossProblem posed =
      loss_problem(problem, z.z, group.first, problem.y.col(group.first), group.rows.weights());
  const Normalised output = has_log_link(options.loss)
                                ? as_rates(std::move(posed), group.first, problem.y.cols())
                                : as_quantile(std::move(posed), group.rows.targets.unit(0));
  const Regularizer regularizer{options.filter, z.eigenvalues, options.solver_tol.value_or(kSolverTol)};
  OutputFit fit = solve(problem, group.first, output, regularizer, z.origin,
                        group.given.empty() ? std::nullopt : std::optional(group.given.front()), diagnostics);
  fit.influence = group.rows.influence.col(0);
  fit.path = newton_path(output, regularizer, problem.inputs.x, z.z.map(), z.origin,
                         [map = z.z.shared_map()](const AnyRows& x, const Matrix& coefficients) {
                           return map->then(coefficients).apply(x);
                         });
  return fit;
}

OutputFit solve_correction(const Problem& problem, const PrincipalCoordinates& z, Index output,
                           const Vector& left, double unit, double fixed_penalty,
                           const Predictors& predictors, Diagnostics& diagnostics) {
  const RegressionOptions& options = problem.options;
  const Sample& sample = problem.inputs.sample;
  const Normalised posed = as_quantile(loss_problem(problem, z.z, output, left, sample.weights()), unit);
  const Regularizer regularizer{options.filter, z.eigenvalues, options.solver_tol.value_or(kSolverTol),
                                fixed_penalty};
  OutputFit fit = solve(problem, output, posed, regularizer, z.origin,
                        given_strength(filter_part(options), sample.total_weight()), diagnostics);
  const Coordinates given(z.z.gather(sample.live()).rowwise() + z.origin.transpose(), sample);
  fit.path = newton_path(posed, regularizer, RowMatrix(given.gather(sample.live())), given.map(), z.origin,
                         predictors);
  return fit;
}

}  // namespace gramian::detail
