#include "span/conjugate_gradients.hpp"

#include <cmath>
#include <utility>

#include "core/quantile.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

constexpr Index kMostSteps = 600;  // tens are usual
// A run in single precision gains about this much before its rounding shows.
constexpr double kGainOfRun = 1e-4;
constexpr Index kRemembered = 40;  // iterates

Vector column_dots(const Matrix& a, const Matrix& b) { return a.cwiseProduct(b).colwise().sum(); }
Vector safe_ratios(const Vector& a, const Vector& b) {
  return (b.array() > 0).select(a.cwiseQuotient(b), 0.0);
}

// The iterates minimise an energy, and their residuals swing widely on the way. The affine combination of the
// last ones that has the least residual predicts as well as an iterate that takes twice the steps.
class LeastResidual {
 public:
  explicit LeastResidual(const Vector& shares)
      : roots_(shares.cwiseSqrt()),
        solutions_(shares.size() + 1, kRemembered),
        residuals_(shares.size(), kRemembered) {}

  // Returns the least residual so far.
  double add(const Iterated& iterate, const Values& residual) {
    const Index slot = added_++ % kRemembered;
    const Index count = std::min(added_, kRemembered);
    solutions_.col(slot) << iterate.dual.col(0), iterate.intercept(0);
    residuals_.col(slot) = roots_.cwiseProduct(residual);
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
    result.dual.col(0) = solution.head(roots_.size());
    result.intercept(0) = solution(roots_.size());
  }

 private:
  Vector roots_;
  Matrix solutions_;  // with the intercept last
  Matrix residuals_;
  Matrix gram_{kRemembered, kRemembered};
  Vector mixture_;
  Index added_ = 0;
};

class Iteration {
 public:
  Iteration(const RidgeSystem& system, const Columns& y)
      : result{Matrix::Zero(y.rows(), y.cols()), Vector::Zero(y.cols()), 0, 0},
        system_(system),
        y_(y),
        residual_(y) {
    measure();
  }

  // It leaves the vector of residuals stale, so another run must start with refine().
  void run(const Goal& goal, bool is_exact) {
    Matrix direction = system_.preconditioner.times(residual_);
    Vector alignment = column_dots(residual_, direction);
    LeastResidual least(system_.shares);
    const double start = least.add(result, residual_.col(0));
    const auto wanted = [&] {
      return std::max(0.9 * goal.after(result.steps), is_exact ? 0 : kGainOfRun * start);
    };
    while (result.residual > wanted() && result.steps < kMostSteps && alignment(0) > 0) {
      const Matrix image = apply(direction, is_exact);
      const Vector length = safe_ratios(alignment, column_dots(direction, image));
      if (length(0) == 0) break;
      ++result.steps;
      result.dual += direction * length.asDiagonal();
      residual_ -= image * length.asDiagonal();
      measure();
      result.residual = least.add(result, residual_.col(0));
      const Matrix smoothed = system_.preconditioner.times(residual_);
      const Vector previous = std::exchange(alignment, column_dots(residual_, smoothed));
      direction = smoothed + direction * safe_ratios(alignment, previous).asDiagonal();
    }
    least.write_to(result);
  }

  void refine() {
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

  void measure() {
    if (system_.intercept) {
      const Vector mean = linalg::transpose_times(residual_, system_.shares);
      result.intercept += mean;
      residual_.rowwise() -= mean.transpose();
    }
    result.residual = std::sqrt(system_.shares.dot(residual_.col(0).cwiseAbs2()));
  }

  const RidgeSystem& system_;
  const Columns& y_;
  Matrix residual_;
};

}  // namespace

Iterated conjugate_gradients(const RidgeSystem& system, const Columns& y, const Goal& goal) {
  Context::begin_stage("conjugate gradients");
  Iteration iteration(system, y);
  const Iterated& result = iteration.result;
  const auto is_reached = [&] { return result.residual <= goal.after(result.steps); };
  // Independent errors of the entries move the eigenvalues by about this much.
  const double perturbation = system.kernel.rounding() * std::sqrt(static_cast<double>(y.rows()));
  bool is_exact = perturbation > 2 * quantile(system.noises, system.shares, 0.1);
  while (!is_reached() && result.steps < kMostSteps) {
    const double before = result.residual;
    iteration.run(goal, is_exact);
    const double rounding = system.kernel.rounding() * result.dual.col(0).norm();
    if (is_reached() && rounding < goal.after(result.steps) / 2) break;
    iteration.refine();
    if (result.residual > before / 2 && std::exchange(is_exact, true)) break;
  }
  return std::move(iteration.result);
}

}  // namespace gramian::detail
