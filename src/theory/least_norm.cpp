#include "theory/least_norm.hpp"

#include <Eigen/Jacobi>
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// Violations below this share of the largest end are left alone.
constexpr double kFeasibility = 1e-9;
// A constraint whose squared distance from the span of the active ones is below this lies in that span.
constexpr double kDependence = 1e-13;

double largest_finite(const Vector& ends) {
  return ends.array().isFinite().select(ends.cwiseAbs(), 0.0).maxCoeff();
}

void append_values(Vector& values, const Values& more) {
  values.conservativeResize(values.size() + more.size());
  values.tail(more.size()) = more;
}

[[noreturn]] void throw_infeasible(Index constraint) {
  throw DataError(fmt::format(
      "infeasible: no symmetric matrix meets the interval of direction {} together with the others; if they "
      "are certified intervals, the moment bounds are probably too small",
      constraint + 1));
}

}  // namespace

void LeastNorm::constrain(const Columns& directions, const Values& lower, const Values& upper) {
  const Index count = directions_.cols() + directions.cols();
  if (count == 0) return;
  const auto size = static_cast<double>(directions_.rows());
  const double most_active = std::min(static_cast<double>(count), size * (size + 1) / 2);
  require_memory(sizeof(double) * most_active * (static_cast<double>(count) + 4 * most_active),
                 "the least-norm problem", "use fewer directions");
  directions_.conservativeResize(Eigen::NoChange, count);
  directions_.rightCols(directions.cols()) = directions;
  append_values(lower_, lower);
  append_values(upper_, upper);
  for (Index i = 0; i < count; ++i) {
    if (lower_(i) > upper_(i)) throw_infeasible(i);
  }
  for (Active& active : active_) active.overlaps = overlaps_of(active.constraint);

  const double tolerance = kFeasibility * std::max(largest_finite(lower_), largest_finite(upper_));
  for (Index step = 0; step < 100 * count; ++step) {
    Vector values = Vector::Zero(count);
    for (const Active& active : active_) values += active.sign * active.multiplier * active.overlaps;
    Index worst = 0;
    const double violation = (lower_ - values).cwiseMax(values - upper_).maxCoeff(&worst);
    if (violation <= tolerance) return;
    activate(worst, values(worst) < lower_(worst) ? 1 : -1, violation);
    Context::poll();
  }
  throw NumericalError("the least-norm problem did not converge: its directions are too nearly parallel");
}

Matrix LeastNorm::matrix() const {
  Spectrum terms{Vector::Zero(std::ssize(active_) + 1),
                 Matrix::Zero(directions_.rows(), std::ssize(active_) + 1)};
  for (Index j = 0; j < std::ssize(active_); ++j) {
    terms.values(j) = active_[j].sign * active_[j].multiplier;
    terms.vectors.col(j) = directions_.col(active_[j].constraint);
  }
  return linalg::compose(terms);
}

Vector LeastNorm::overlaps_of(Index constraint) const {
  return linalg::transpose_times(directions_, directions_.col(constraint)).cwiseAbs2();
}

// Raises the new constraint's multiplier while the active ones stay tight, and releases each whose own
// multiplier falls to 0 on the way.
void LeastNorm::activate(Index constraint, double sign, double violation) {
  Active entering{constraint, sign, 0, overlaps_of(constraint)};
  const Index freedom = directions_.rows() * (directions_.rows() + 1) / 2;
  while (true) {
    const Index size = std::ssize(active_);
    Vector row(size);  // of the Cholesky factor
    for (Index j = 0; j < size; ++j) {
      row(j) = sign * active_[j].sign * entering.overlaps(active_[j].constraint);
    }
    if (size > 0) linalg::solve_lower(cholesky_.topLeftCorner(size, size), linalg::Op::plain, row);
    Vector fall = row;  // of each multiplier, for a unit rise of the new one
    if (size > 0) linalg::solve_lower(cholesky_.topLeftCorner(size, size), linalg::Op::transposed, fall);
    const double novelty = size < freedom ? std::max(1 - row.squaredNorm(), 0.0) : 0;

    double step = novelty > kDependence ? violation / novelty : HUGE_VAL;
    Index leaving = -1;
    for (Index j = 0; j < size; ++j) {
      if (fall(j) <= kFeasibility || active_[j].multiplier >= step * fall(j)) continue;
      step = active_[j].multiplier / fall(j);
      leaving = j;
    }
    if (std::isinf(step)) throw_infeasible(constraint);
    for (Index j = 0; j < size; ++j) {
      active_[j].multiplier = std::max(active_[j].multiplier - step * fall(j), 0.0);
    }
    entering.multiplier += step;
    violation -= step * novelty;
    if (leaving >= 0) {
      release(leaving);
      continue;
    }
    if (cholesky_.rows() == size) cholesky_.conservativeResizeLike(Matrix::Zero(2 * size + 1, 2 * size + 1));
    cholesky_.row(size).head(size) = row;
    cholesky_(size, size) = std::sqrt(novelty);
    active_.push_back(std::move(entering));
    return;
  }
}

// Deletes a row of the factor, and rotates neighbouring columns until it is triangular again.
void LeastNorm::release(Index position) {
  active_.erase(active_.begin() + position);
  const Index size = std::ssize(active_);
  for (Index i = position; i < size; ++i) cholesky_.row(i).head(i + 2) = cholesky_.row(i + 1).head(i + 2);
  for (Index j = position; j < size; ++j) {
    Eigen::JacobiRotation<double> rotation;
    rotation.makeGivens(cholesky_(j, j), cholesky_(j, j + 1));
    cholesky_.middleRows(j, size - j).applyOnTheRight(j, j + 1, rotation);
  }
}

}  // namespace gramian::detail
