#include "regression/exact.hpp"

#include <fmt/core.h>

#include "core/allocate.hpp"
#include "linalg/linalg.hpp"
#include "projection/pivoted_cholesky.hpp"

namespace gramian::detail {
namespace {

using linalg::Op;

constexpr Index kDirectRows = 1500;  // up to here a Cholesky factorisation takes hundredths of a second

Pool whole_pool(const Problem& problem, const RowList& rows) {
  KernelTiles::require_room(problem.sample);
  return {problem, rows};
}

}  // namespace

// (P D K D P + lambda) u = P D y, with D the root shares of the weight and P the centring. Then alpha = D P
// u.
struct ExactRidge::System {
  Vector roots;
  double regularization;
  bool centred;

  [[nodiscard]] Matrix centre(Matrix v) const {
    if (centred) {
      linalg::multiply_into(v, roots, Op::plain, linalg::transpose_times(roots, v), Op::plain, -1, 1);
    }
    return v;
  }
  [[nodiscard]] Matrix inward(const Columns& values) const { return centre(roots.asDiagonal() * values); }
  [[nodiscard]] Matrix outward(const Matrix& u) const { return roots.asDiagonal() * centre(u); }
};

ExactRidge::ExactRidge(Problem& problem, bool intercept, double solver_tol, const Coordinates* rough)
    : problem_(problem),
      intercept_(intercept),
      solver_tol_(solver_tol),
      rows_(problem.sample.live()),
      pool_(whole_pool(problem, rows_)),
      kernel_(pool_) {
  if (rough != nullptr) factor_ = rough->gather(rows_);
}

// A factor that leaves a trace of 100 lambda makes the condition number small; more does not repay its cost.
void ExactRidge::prepare_factor(double regularization) {
  if (factor_.size() > 0) return;
  Context::begin_stage("preconditioner");
  const Index n = pool_.size();
  const auto room = static_cast<Index>(problem_.sample.shared_memory() / matrix_bytes(n, 8));
  const double tol = std::min(100 * regularization / pool_.diagonal().mean(), 0.1);
  PivotedCholesky cholesky(pool_, {n, std::clamp<Index>(room, 1, n / 8 + 1)}, problem_.sample.seed());
  while (cholesky.lost() > tol && cholesky.grow(tol)) Context::poll();
  factor_ = cholesky.take_coordinates();
}

bool ExactRidge::solve_directly(const System& system, Matrix& right) const {
  Context::begin_stage("Cholesky factorisation");
  Matrix matrix = system.inward(pool_.matrix());
  matrix.transposeInPlace();
  matrix = system.inward(matrix);
  // The centring leaves the direction of the roots with lambda alone; the answer has no part along it.
  if (system.centred) {
    linalg::multiply_into(matrix, system.roots, Op::plain, system.roots, Op::transposed,
                          matrix.diagonal().mean(), 1);
  }
  matrix.diagonal().array() += system.regularization;
  if (!linalg::cholesky_in_place(matrix)) return false;
  linalg::solve_cholesky(matrix, right);
  return true;
}

// Returns the relative residual reached. A residual bounds the error of the fitted values.
double ExactRidge::solve_iteratively(const System& system, Matrix& right, Index most_steps) {
  prepare_factor(system.regularization);
  Matrix inward = allocate(factor_.rows(), factor_.cols());
  Vector captured(factor_.cols());
  parallel_ranges(factor_.cols(), 8, [&](Range r) {
    const auto columns = factor_.middleCols(r.begin, r.size);
    inward.middleCols(r.begin, r.size) = system.inward(columns);
    captured.segment(r.begin, r.size) = (system.roots.asDiagonal() * columns).colwise().squaredNorm();
  });
  const double left_out = std::max(system.roots.cwiseAbs2().dot(pool_.diagonal()) - captured.sum(), 0.0);
  const double shift = system.regularization + left_out / static_cast<double>(pool_.size());
  const Sample rows(pool_.size());
  const Coordinates factor(std::move(inward), rows);
  Matrix inner = factor.gram(rows.weights(), Matrix());
  inner.diagonal().array() += shift;
  if (!linalg::cholesky_in_place(inner)) return 1;
  const auto precondition = [&](const Matrix& v) -> Matrix {  // (F F' + shift)^-1, by Woodbury's identity
    Matrix small = factor.transpose_times(v);
    linalg::solve_cholesky(inner, small);
    return (v - factor.times(small)) / shift;
  };
  const auto apply = [&](const Matrix& v) -> Matrix {
    return system.inward(kernel_.times(system.outward(v))) + system.regularization * v;
  };
  const auto dots = [](const Matrix& a, const Matrix& b) -> Vector {
    return a.cwiseProduct(b).colwise().sum();
  };
  const auto ratios = [](const Vector& a, const Vector& b) -> Vector {
    return (b.array() > 0).select(a.cwiseQuotient(b), 0.0);
  };
  const auto worst = [&](const Matrix& residual) {
    return std::sqrt(ratios(dots(residual, residual), dots(right, right)).maxCoeff());
  };

  Context::begin_stage("conjugate gradients");
  Matrix solution = Matrix::Zero(right.rows(), right.cols());
  Matrix residual = right;
  Matrix direction = precondition(residual);
  Vector alignment = dots(residual, direction);
  // The residual bounds the mean error; a twentieth of the tolerance covers the worst row as well.
  for (Index step = 0; step < most_steps && worst(residual) > solver_tol_ / 20; ++step) {
    const Matrix image = apply(direction);
    const Vector length = ratios(alignment, dots(direction, image));
    solution += direction * length.asDiagonal();
    residual -= image * length.asDiagonal();
    const Matrix smoothed = precondition(residual);
    const Vector previous = std::exchange(alignment, dots(residual, smoothed));
    direction = smoothed + direction * ratios(alignment, previous).asDiagonal();
  }
  const double reached = worst(right - apply(solution));
  right = std::move(solution);
  return reached;
}

std::optional<ExactRidge::Fit> ExactRidge::solve(const Vector& weights, const Columns& y,
                                                 double regularization) {
  const Sample& sample = problem_.sample;
  const Index n = pool_.size();
  Vector shares = sample.gather(weights, rows_);
  shares /= shares.sum();
  if (regularization < 1e-13 * shares.dot(pool_.diagonal())) return std::nullopt;
  const System system{shares.cwiseSqrt(), regularization, intercept_};
  const Matrix targets = sample.gather(y, rows_);
  const Matrix right = system.inward(targets);

  const bool has_room = matrix_bytes(n, 3 * n) <= sample.shared_memory();
  const Index affordable_steps = n / (20 + y.cols());  // about the cost of the factorisation
  Matrix solution = right;
  const bool iterates = !has_room || (n > kDirectRows && affordable_steps >= 30);
  const double reached =
      iterates ? solve_iteratively(system, solution, has_room ? affordable_steps : 2000) : 1;
  if (has_room && !(iterates && reached <= solver_tol_)) {
    solution = right;
    if (!solve_directly(system, solution)) return std::nullopt;
  } else if (!(reached <= solver_tol_)) {
    problem_.report.warn(
        Warning::Kind::convergence,
        fmt::format("conjugate gradients stopped at a residual of {:.3g}, above solver_tol = {}; raise "
                    "regularization, solver_tol or memory",
                    reached, solver_tol_));
  }
  Fit fit{system.outward(solution), Vector::Zero(y.cols())};
  if (intercept_) fit.intercept = linalg::transpose_times(targets - kernel_.times(fit.dual), shares);
  return fit;
}

}  // namespace gramian::detail
