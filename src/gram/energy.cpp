#include "gramian/energy.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "gram/polarization.hpp"
#include "gram/root_search.hpp"
#include "linalg/linalg.hpp"

namespace gramian {
namespace {

void check_squares(const Values& squares) {
  if (squares.size() == 0) throw DataError("an energy needs at least 1 square");
  if (squares.allFinite() && squares.minCoeff() >= 0) return;
  detail::check_finite_columns(squares, "squares");
  Index row = 0;
  const double least = squares.minCoeff(&row);
  throw DataError(fmt::format("squares is {} at row {}; a square cannot be negative", least, row + 1));
}

}  // namespace

double psi(double t) {
  const double size = std::min(std::abs(t), 1.0);
  return std::copysign(std::log1p(size * (size / 2 - 1)), t);
}

double energy(const Values& squares, double sharpness) {
  check_squares(squares);
  detail::check_positive("sharpness", sharpness);
  return detail::exact_energy(squares.data(), nullptr, squares.size(), sharpness);
}

double tuned_energy(const Values& squares, double epsilon) {
  check_squares(squares);
  detail::check_probability("epsilon", epsilon);
  const double mean = squares.mean();
  if (mean == 0 || squares.size() == 1) return mean;
  const auto n = static_cast<double>(squares.size());
  const double variation = std::sqrt((squares.array() / mean - 1).square().sum() / (n - 1));
  if (variation <= 1e-12) return mean;
  const detail::SearchSetting setting{n, n, epsilon, true};
  return detail::exact_energy(squares.data(), nullptr, squares.size(), setting.sharpness(variation));
}

double directional_energy(const Rows& x, const Values& direction, double epsilon) {
  const detail::Context context({});
  if (direction.size() != x.cols()) {
    throw DataError(
        fmt::format("the direction has {} entries, but x has {} columns", direction.size(), x.cols()));
  }
  detail::check_finite(x, "x");
  detail::check_finite_columns(direction, "the direction");
  return tuned_energy(linalg::transpose_times(x.transpose(), direction).col(0).cwiseAbs2(), epsilon);
}

Matrix polarize(const Rows& w, double epsilon, const Resources& resources) {
  const detail::Context context(resources);
  detail::check_probability("epsilon", epsilon);
  detail::check_finite(w, "w");
  const detail::Sample sample(w.rows(), {}, 0, resources.cluster);
  const detail::Coordinates columns(w, sample);
  const Matrix empirical = columns.gram(sample.weights(), Matrix()) / sample.total_weight();
  return detail::polarize(columns, empirical, {sample.weights(), epsilon});
}

}  // namespace gramian
