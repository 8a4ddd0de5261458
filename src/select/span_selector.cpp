#include "select/span_selector.hpp"

#include <cmath>
#include <map>
#include <numeric>

namespace gramian::detail {
namespace {

// A solve's residual, over the root mean square held-out error; each step adds the second. Errors add in
// squares, so an easy solve costs the fit nothing, and the hardest 2% at most.
constexpr double kEnough = 0.02;
constexpr double kAllowance = 0.006;
// The residual bounds the mean error; this share of `solver_tol` covers the worst row as well.
constexpr double kShareOfTol = 0.2;

class SpanSelector {
 public:
  SpanSelector(WholeSpan& span, const CountedRows& rows, const HeldOutPlan& plan,
               const FilterOptions& options, const Selection& selection)
      : span_(span),
        smoother_(span.smoother(rows.weights())),
        rows_(rows),
        y_(rows.targets.values),
        plan_(plan),
        options_(options),
        selection_(selection) {}

  // The solution has only its strength so far.
  [[nodiscard]] Filtered choose(Index t) {
    const Observations observations = rows_.observations(t);
    std::map<double, HeldOutError, std::greater<>> path;
    const auto loss = [&](double each) {
      if (!path.contains(each)) {
        path[each] = errors_of(has_folds() ? Vector(out_of_fold(each).col(t)) : left_out(t, each), t);
      }
      return path[each].fitted;
    };
    double best = least([&](double each) { return observations.count * std::log(loss(each) + 1e-300); }, t);
    if (const Scoring scoring = scoring_of(selection_.criterion, rows_, t, observations.count);
        scoring.of_deviance > 0) {
      const double least_loss = loss(best);
      best = least(
          [&](double each) {
            return scoring(loss(each), smoother_->fit(observations, y_.col(t), {each}).deviance, least_loss);
          },
          t);
    }

    Filtered fit{{Vector(), 0, {best}}, {Vector(std::ssize(path)), Vector(std::ssize(path))}};
    for (Index j = 0; const auto& [candidate, errors] : path) {
      fit.path.regularization(j) = candidate;
      fit.path.error(j++) = errors.raw;
    }
    const Vector of_mean =
        y_.col(t).array() - deviations(t).array() / (1 - observations.held.array()).max(1e-9);
    fit.held_out = {path[best], errors_of(of_mean, t), observations.count};
    return fit;
  }

  // Completes the fits of these targets, which share a lambda.
  void solve(const RowList& targets, double regularization, std::vector<Filtered>& fits,
             Diagnostics& diagnostics) const {
    const std::optional<double>& solver_tol = span_.plan().solver_tol;
    // At a given lambda, a close solve leaves its held-out residuals to refits, as coordinates do.
    const bool leaves_out =
        !has_folds() && (fits.front().held_out || (selection_.gives_residuals && !solver_tol));
    std::vector<Observations> observations;
    for (const Index t : targets) {
      if (leaves_out) observations.push_back(rows_.observations(t));
    }

    const bool is_local = span_.takes_patches(smoother_->noises(regularization), [&] {
      const Index t = targets.front();
      return mean_square(deviations(t)) / (mean_square(y_.col(t) - left_out(t, regularization)) + 1e-300) - 1;
    });
    if (is_local) diagnostics.filter.solver = "patches";
    const auto [found, held_out] =
        is_local
            ? smoother_->solve_on_patches(y_(Eigen::indexing::all, targets), regularization, observations)
            : solve_exactly(targets, regularization, observations, diagnostics);
    for (Index j = 0; j < std::ssize(targets); ++j) {
      Filtered& fit = fits[targets[j]];
      fit.solution = {found.dual.col(j), found.intercept(j), {regularization}};
      if (leaves_out) enter_held_out(held_out.col(j), targets[j], fit);
    }
  }

 private:
  [[nodiscard]] SpanSmoother::Solved solve_exactly(const RowList& targets, double regularization,
                                                   const std::vector<Observations>& observations,
                                                   Diagnostics& diagnostics) const {
    const std::optional<double>& solver_tol = span_.plan().solver_tol;
    const Goal goal = goal_for(targets, regularization, solver_tol);
    auto solved = smoother_->solve(y_(Eigen::indexing::all, targets), regularization, goal, observations);
    const Iterated& found = solved.found;
    const bool is_direct = span_.plan().preconditioner.rank == 0;  // the steps then only refine
    diagnostics.filter.solver = is_direct ? "cholesky" : "conjugate gradients";
    std::optional<Index>& steps = diagnostics.filter.solver_steps;
    if (!is_direct) steps = std::max(steps.value_or(0), found.steps);
    const double limit = solver_tol.value_or(goal.after(found.steps));
    if (!(found.residual <= std::max(limit, found.rounding))) {
      diagnostics.warn(Warning::Kind::convergence,
                       "conjugate gradients stopped at a residual of {:.3g}, above {:.3g}; raise "
                       "regularization, solver_tol or memory",
                       found.residual, limit);
    }
    return solved;
  }

  [[nodiscard]] bool has_folds() const { return selection_.criterion == Criterion::folds; }
  [[nodiscard]] double mean_of(const Vector& values, const Vector& weights) const {
    return span_.sample().sum((weights.array() > 0).select(weights.cwiseProduct(values), 0.0).sum()) /
           span_.sample().sum(weights.sum());
  }
  [[nodiscard]] double mean_square(const Vector& values) const {
    return mean_of(values.cwiseAbs2(), rows_.weights());
  }
  [[nodiscard]] Vector deviations(Index t) const {
    return y_.col(t).array() - (smoother_->has_intercept() ? mean_of(y_.col(t), rows_.weights()) : 0);
  }
  [[nodiscard]] HeldOutError errors_of(const Vector& held_out, Index t) const {
    return {mean_square(y_.col(t) - held_out),
            mean_of((rows_.raw.col(t) - held_out).cwiseAbs2(), rows_.scored_weights())};
  }

  [[nodiscard]] Goal goal_for(const RowList& targets, double regularization,
                              std::optional<double> solver_tol) const {
    Vector units(std::ssize(targets));
    for (Index j = 0; const Index t : targets) {
      const double spread = std::sqrt(mean_square(deviations(t)));
      const double error =
          solver_tol ? spread : std::sqrt(mean_square(y_.col(t) - left_out(t, regularization)));
      units(j++) = spread > 0 ? std::clamp(error, 1e-8 * spread, spread) : 1;
    }
    return solver_tol ? Goal{units, kShareOfTol * *solver_tol} : Goal{units, kEnough, kAllowance};
  }

  // Each row's prediction without itself, in Vecchia's approximation.
  [[nodiscard]] Vector left_out(Index t, double regularization) const {
    return smoother_->fit(rows_.observations(t), y_.col(t), {regularization}).held_out(y_.col(t));
  }
  // And without its fold, for all the targets. These are solved for: at rows without weight the approximation
  // alone can have twice the squared error, the more the smaller lambda is.
  const Matrix& out_of_fold(double regularization) {
    const auto [entry, is_new] = out_of_fold_.try_emplace(regularization, Matrix::Zero(y_.rows(), y_.cols()));
    if (!is_new) return entry->second;
    const Sample& sample = span_.sample();
    const Index folds = fold_count(sample, options_.folds);
    const Vector numbers = plan_.folds(folds);
    RowList targets(y_.cols());
    std::iota(targets.begin(), targets.end(), 0);
    const Goal goal = goal_for(targets, regularization, std::nullopt);
    for (Index fold = 0; fold < folds; ++fold) {
      const Vector is_out = (numbers.array() == static_cast<double>(fold)).cast<double>();
      const Vector weights = rows_.weights().array() * (1 - is_out.array());
      if (sample.sum(weights.sum()) == 0) continue;
      const SpanSmoother rest(span_, weights);
      entry->second += is_out.asDiagonal() * rest.predictions(rest.solve(y_, regularization, goal).found);
    }
    return entry->second;
  }

  // Among the user's list, or else on the span's own grid.
  [[nodiscard]] double least(const std::function<double(double)>& score, Index t) const {
    const auto* list = std::get_if<std::vector<double>>(&options_.regularization);
    if (list == nullptr) return span_.search(score, WholeSpan::indifference(rows_.observations(t)));
    std::pair best{std::numeric_limits<double>::infinity(), -list->front()};  // the strongest of equals
    for (const double each : *list) best = std::min(best, {score(each), -each});
    return -best.second;
  }

  // The exact solve's leave-one-out error replaces the approximate one, and calibrates the path.
  void enter_held_out(const Vector& held_out, Index t, Filtered& fit) const {
    fit.residuals = rows_.raw.col(t) - held_out;
    if (!fit.held_out) return;
    const double approximate = std::exchange(fit.held_out->of_fit, errors_of(held_out, t)).raw;
    if (approximate > 0) fit.path.error *= fit.held_out->of_fit.raw / approximate;
  }

  WholeSpan& span_;
  std::shared_ptr<const SpanSmoother> smoother_;
  const CountedRows& rows_;
  const Matrix& y_;
  const HeldOutPlan& plan_;
  const FilterOptions& options_;
  const Selection& selection_;
  std::map<double, Matrix> out_of_fold_;
};

}  // namespace

std::vector<Filtered> select_in_span(WholeSpan& span, const CountedRows& rows, const HeldOutPlan& plan,
                                     const FilterOptions& options, const Selection& selection,
                                     Diagnostics& diagnostics) {
  Context::begin_stage("choosing lambda");
  diagnostics.filter.selection = name_of(selection.criterion);
  SpanSelector selector(span, rows, plan, options, selection);
  std::vector<Filtered> fits;
  for (Index t = 0; t < rows.targets.count(); ++t) fits.push_back(selector.choose(t));
  return fits;
}

std::vector<Filtered> select_and_solve(WholeSpan& span, const CountedRows& rows, const HeldOutPlan& plan,
                                       const FilterOptions& options, const Selection& selection,
                                       const std::vector<Strength>& given, Diagnostics& diagnostics) {
  std::vector<Filtered> fits;
  if (given.empty()) fits = select_in_span(span, rows, plan, options, selection, diagnostics);
  for (const Strength& each : given) fits.push_back({{Vector(), 0, each}});
  std::map<double, RowList> targets_at;
  for (Index t = 0; t < std::ssize(fits); ++t) {
    targets_at[fits[t].solution.strength.regularization].push_back(t);
  }
  const SpanSelector selector(span, rows, plan, options, selection);
  for (const auto& [regularization, targets] : targets_at) {
    selector.solve(targets, regularization, fits, diagnostics);
  }
  return fits;
}

}  // namespace gramian::detail
