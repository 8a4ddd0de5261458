#include "solve/conjugate_gradients.hpp"

#include <cmath>
#include <utility>

#include "core/quantile.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

constexpr Index kMostIterations = 600;  // tens are usual
// A run in single precision gains about this much before its rounding shows.
constexpr double kGainOfRun = 1e-4;
constexpr Index kRemembered = 40;  // iterates, shared between the targets

Vector column_dots(const Matrix& a, const Matrix& b) { return a.cwiseProduct(b).colwise().sum(); }
Vector safe_ratios(const Vector& a, const Vector& b) {
  return (b.array() > 0).select(a.cwiseQuotient(b), 0.0);
}

// The iterates minimise an energy, and their residuals swing widely on the way. The affine combination of the
// last ones that has the least residual predicts as well as an iterate that takes twice the steps.
class LeastResidual {
 public:
  LeastResidual(const Vector& shares, Index column, Index remembered)
      : column_(column),
        roots_(shares.cwiseSqrt()),
        solutions_(shares.size() + 1, remembered),
        residuals_(shares.size(), remembered),
        gram_(remembered, remembered) {}

  // Returns the least residual so far.
  double add(const Iterated& iterate, const Matrix& residual) {
    const Index slot = added_++ % gram_.rows();
    const Index count = std::min(added_, gram_.rows());
    solutions_.col(slot) << iterate.dual.col(column_), iterate.intercept(column_);
    residuals_.col(slot) = roots_.cwiseProduct(residual.col(column_));
    const Vector products = linalg::transpose_times(residuals_.leftCols(count), residuals_.col(slot));
    gram_.col(slot).head(count) = gram_.row(slot).head(count).transpose() = products;

    Matrix gram = gram_.topLeftCorner(count, count);
    gram.diagonal() *= 1 + 1e-10;
    mixture_.setOnes(count);
    if (linalg::cholesky_in_place(gram)) {
      linalg::solve_cholesky(gram, mixture_);
    } else {
      mixture_ = Vector::Unit(count, slot);
    }
    mixture_ /= mixture_.sum();
    return linalg::times(residuals_.leftCols(count), mixture_).norm();
  }

  void write_to(Iterated& result) const {
    const Vector solution = linalg::times(solutions_.leftCols(mixture_.size()), mixture_);
    result.dual.col(column_) = solution.head(roots_.size());
    result.intercept(column_) = solution(roots_.size());
  }

 private:
  Index column_;
  Vector roots_;
  Matrix solutions_;  // with the intercept last
  Matrix residuals_;
  Matrix gram_;
  Vector mixture_;
  Index added_ = 0;
};

class Iteration {
 public:
  Iteration(const RidgeSystem& system, const Columns& y, const Goal& goal)
      : result{Matrix::Zero(y.rows(), y.cols()), Vector::Zero(y.cols())},
        system_(system),
        y_(y),
        goal_(goal),
        residual_(y),
        refined_(result.dual) {
    measure();
  }

  // It leaves the residuals stale, so another run must start with refine().
  void run(bool is_exact) {
    const Index judged = goal_.units.size();
    std::vector<LeastResidual> least;
    for (Index t = 0; t < judged; ++t) {
      least.emplace_back(system_.shares, t, std::max<Index>(kRemembered / judged, 2)).add(result, residual_);
    }
    const double floor = is_exact ? 0 : kGainOfRun * result.residual;
    Matrix direction = Matrix::Zero(y_.rows(), y_.cols());
    Vector alignment = Vector::Zero(y_.cols());
    while (result.residual > std::max(0.9 * goal_.after(result.steps), floor) &&
           result.steps < kMostIterations) {
      const Matrix smoothed = system_.preconditioner(residual_);
      const Vector previous = std::exchange(alignment, column_dots(residual_, smoothed));
      direction = smoothed + direction * safe_ratios(alignment, previous).asDiagonal();
      const Matrix image = apply(direction, is_exact);
      const Vector length = safe_ratios(alignment, column_dots(direction, image)).cwiseMax(0);
      if (!(length.head(judged).array() > 0).any()) break;
      ++result.steps;
      result.dual += direction * length.asDiagonal();
      residual_ -= image * length.asDiagonal();
      measure();
      result.residual = largest([&](Index t) { return least[t].add(result, residual_); });
    }
    for (const LeastResidual& each : least) each.write_to(result);
  }

  // The residual that errors of this size in the kernel's entries would hide.
  [[nodiscard]] double hidden_by(double rounding) const {
    return largest([&](Index t) { return rounding * result.dual.col(t).norm(); });
  }

  // The same for the steps since the residual was last computed afresh.
  [[nodiscard]] double hidden_in_run(double rounding) const {
    return largest([&](Index t) { return rounding * (result.dual.col(t) - refined_.col(t)).norm(); });
  }

  void refine() {
    refined_ = result.dual;
    residual_ = y_ - apply(result.dual, true);
    result.intercept.setZero();
    measure();
  }

  Iterated result;

 private:
  [[nodiscard]] Matrix apply(const Matrix& v, bool is_exact) const {
    return (is_exact ? system_.kernel.exact_times(v) : system_.kernel.times(v)) +
           system_.noises.asDiagonal() * v;
  }

  // Over the judged columns, in the goal's units.
  [[nodiscard]] double largest(const std::function<double(Index)>& of_column) const {
    Vector values(goal_.units.size());
    for (Index t = 0; t < values.size(); ++t) values(t) = of_column(t) / goal_.units(t);
    return values.maxCoeff<Eigen::PropagateNaN>();
  }

  void measure() {
    if (system_.intercept) {
      const Vector mean = linalg::transpose_times(residual_, system_.shares);
      result.intercept += mean;
      residual_.rowwise() -= mean.transpose();
    }
    result.residual =
        largest([&](Index t) { return std::sqrt(system_.shares.dot(residual_.col(t).cwiseAbs2())); });
  }

  const RidgeSystem& system_;
  const Columns& y_;
  const Goal& goal_;
  Matrix residual_;
  Matrix refined_;  // the coefficients at the last refinement
};

}  // namespace

Iterated conjugate_gradients(const RidgeSystem& system, const Columns& y, const Goal& goal) {
  Context::begin_stage("conjugate gradients");
  Iteration iteration(system, y, goal);
  Iterated& result = iteration.result;
  const auto is_reached = [&] { return result.residual <= goal.after(result.steps); };
  const double rounding = system.kernel.rounding(y.cols());
  // Independent errors of the entries move the eigenvalues by about sqrt(n) times their size.
  bool is_exact =
      rounding == system.kernel.exact_rounding() ||
      rounding * std::sqrt(static_cast<double>(y.rows())) > 2 * quantile(system.noises, system.shares, 0.1);
  while (!is_reached() && result.steps < kMostIterations) {
    const double before = result.residual;
    iteration.run(is_exact);
    const double hidden =
        iteration.hidden_in_run(rounding) + iteration.hidden_by(system.kernel.exact_rounding());
    if (is_reached() && hidden < goal.after(result.steps) / 2) break;
    iteration.refine();
    result.rounding = iteration.hidden_by(system.kernel.exact_rounding());
    if (result.residual <= result.rounding) break;
    if (!(result.residual <= before / 2) && std::exchange(is_exact, true)) break;
  }
  return std::move(result);
}

}  // namespace gramian::detail
