#include "regression/solve.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/allocate.hpp"
#include "filter/filter_rules.hpp"
#include "gram/catoni.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// A fixed, shared lambda under Tikhonov's filter needs only a Cholesky factorisation, at a tenth of the cost.
std::optional<std::vector<Solution>> solve_ridge(const Moments& moments, Index rank,
                                                 const std::vector<Strength>& fixed) {
  const Strength& strength = fixed.front();
  const auto differs = [&](const Strength& other) { return other.regularization != strength.regularization; };
  if (moments.root.size() > 0 || strength.regularization < 1e3 * moments.noise ||
      std::any_of(fixed.begin(), fixed.end(), differs)) {
    return std::nullopt;
  }
  Matrix system = moments.second.topLeftCorner(rank, rank);
  system.diagonal().array() += strength.regularization;
  if (!linalg::cholesky_in_place(system)) return std::nullopt;
  Matrix beta = moments.second.topRightCorner(rank, std::ssize(fixed));
  linalg::solve_cholesky(system, beta);
  std::vector<Solution> solutions;
  for (Index t = 0; t < beta.cols(); ++t) {
    solutions.push_back(
        {beta.col(t), moments.mean(rank + t) - moments.mean.head(rank).dot(beta.col(t)), strength});
  }
  return solutions;
}

// Sigma and gamma as blocks of the robust Gram matrix of (z, y), whose errors then cancel as they do in
// least squares. The target is first given the energy of z, so that its units do not matter.
NormalEquations joint_equations(const Coordinates& z, const Vector& weights, const Values& y,
                                const NormalEquations& plain, Index target,
                                const RegressionOptions& options) {
  const Index k = z.rank();
  require_memory(matrix_bytes(y.size(), 3 * (k + 1)), fmt::format("method = catoni at rank {}", k),
                 "use method = auto or a lower rank");
  const double energy = plain.y_energy(target);
  const double factor =
      energy > 0 && plain.values.size() > 0 ? std::sqrt(plain.values.sum()) / std::sqrt(energy) : 1;
  Matrix columns = allocate(y.size(), k + 1);
  z.for_each_block([&](Range r, const Columns& block) { columns.block(r.begin, 0, r.size, k) = block; });
  columns.col(k) = factor * y;
  const Coordinates joint(std::move(columns), z.sample());
  Moments moments = moments_of(joint, weights, Matrix(), options.fit_intercept);
  const CentredSpectrum robust = estimate_by_catoni(
      joint, weights, moments, {options.fit_intercept, options.epsilon, options.updates, options.estimator});
  moments.mean = robust.centre;
  moments.second = linalg::compose(robust.spectrum);
  moments.mean(k) /= factor;
  moments.second.col(k) /= factor;
  moments.second.row(k) /= factor;
  return decompose(moments, k);
}

// Iterations never reach, and a robust Gram matrix cannot resolve, eigenvalues this far below the largest.
void warn_of_unequal_columns(const Coordinates& z, const NormalEquations& equations,
                             const RegressionOptions& options, Report& report) {
  if (!z.map().kernel.is<Linear>() || equations.values.size() == 0) return;
  if (options.method != Method::catoni && !is_iterative(options.filter)) return;
  if (equations.values.minCoeff() > 1e-12 * equations.largest()) return;
  report.warn(
      Warning::Kind::data,
      "the columns differ over a millionfold in scale, or are nearly dependent, and this method or filter "
      "may miss the small ones; set scale = standard");
}

// Fills in each solution's strength and path.
void choose_strengths(const Coordinates& z, const LeastSquares& data, const NormalEquations& equations,
                      const RegressionOptions& options, std::vector<Solution>& solutions, Report& report) {
  const std::vector<Strength> candidates = candidates_of(options, equations);
  Vector values(std::ssize(candidates));
  for (Index j = 0; j < values.size(); ++j) values(j) = candidates[j].regularization;
  const Evidence evidence{z, data.weights, data.y, options.fit_intercept, data.observations};
  const bool balances = std::holds_alternative<Lepski>(options.regularization);
  const bool by_rows = std::holds_alternative<Tikhonov>(options.filter) && !options.folds &&
                       options.fold_order == FoldOrder::random;
  const bool by_likelihood = by_rows && options.method == Method::automatic;
  const Matrix errors = balances  ? Matrix()
                        : by_rows ? leave_one_out_errors(evidence, data.held, equations, candidates)
                                  : fold_errors(evidence, options, equations, candidates);
  report.set("selection", balances        ? "lepski"
                          : by_likelihood ? "marginal likelihood and leave-one-out"
                          : by_rows       ? "leave-one-out"
                                          : "folds");

  for (Index t = 0; t < data.y.cols(); ++t) {
    const Observations rows(z.sample(), data.weights, data.held.col(t));
    if (balances) {
      solutions[t].strength = candidates[balanced_candidate(equations, t, options.filter, candidates,
                                                            rows.count, options.fit_intercept)];
      continue;
    }
    Vector scores = (errors.col(t).array() + 1e-300).log();
    if (by_likelihood) {
      // The likelihood alone oversmooths a little if the kernel is too wide; leave-one-out alone is erratic.
      const double judged = data.is_clean[t] ? 0 : rows.count * z.sample().on_pilot(rows.shares).sum();
      scores = judged * scores + deviances(equations, t, values, rows.count, options.fit_intercept);
    }
    // The strongest of those that only rounding tells apart.
    const double good = scores.minCoeff() + 1e-10;
    const Index best =
        std::find_if(scores.begin(), scores.end() - 1, [&](double score) { return score <= good; }) -
        scores.begin();
    solutions[t].strength = candidates[best];
    solutions[t].path = {values, errors.col(t)};
  }
}

}  // namespace

std::vector<Solution> solve(const Coordinates& z, const LeastSquares& data, const RegressionOptions& options,
                            Report& report) {
  NormalEquations equations;
  if (data.smoother != nullptr) {
    equations = data.smoother->equations(Observations(z.sample(), data.weights, data.held.col(0)), data.y);
  } else {
    const Moments moments = moments_of(z, data.weights, data.y, options.fit_intercept, Precision::roots);
    if (!data.fixed.empty() && std::holds_alternative<Tikhonov>(options.filter) &&
        options.method != Method::catoni) {
      if (auto solutions = solve_ridge(moments, z.rank(), data.fixed)) return std::move(*solutions);
    }
    equations = decompose(moments, z.rank());
  }
  std::vector<Solution> solutions(static_cast<std::size_t>(data.y.cols()));
  warn_of_unequal_columns(z, equations, options, report);
  if (data.fixed.empty()) choose_strengths(z, data, equations, options, solutions, report);

  for (Index t = 0; t < data.y.cols(); ++t) {
    const bool joint = options.method == Method::catoni;
    const NormalEquations robust =
        joint ? joint_equations(z, data.weights, data.y.col(t), equations, t, options) : NormalEquations();
    const NormalEquations& used = joint ? robust : equations;
    const Index column = joint ? 0 : t;
    Solution& solution = solutions[t];
    solution.strength =
        resolved(data.fixed.empty() ? solution.strength : data.fixed[t], options.filter, used);
    solution.coefficients = linalg::times(
        used.vectors,
        filtered_coefficients(used.values, used.moments.col(column), options.filter, {solution.strength}));
    solution.intercept = used.y_mean(column) - used.z_mean.dot(solution.coefficients);
  }
  return solutions;
}

}  // namespace gramian::detail
