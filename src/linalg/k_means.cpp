#include "linalg/k_means.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/context.hpp"
#include "core/random.hpp"
#include "linalg/linalg.hpp"

namespace gramian::linalg {
namespace {

struct WeightedPoints {
  const Matrix& values;
  Vector shares;
  Vector norms;

  // A column for each centre.
  [[nodiscard]] Matrix squares_to(const Matrix& centres) const {
    Matrix squares = times_transpose(values, centres);
    for (Index c = 0; c < centres.rows(); ++c) {
      squares.col(c) = ((norms - 2 * squares.col(c)).array() + centres.row(c).squaredNorm()).max(0);
    }
    return squares;
  }
};

// Each centre is the best of a few points, which are drawn by their squared distance from the earlier ones.
Matrix starting_centres(const WeightedPoints& points, Index count, detail::Random& random) {
  const auto trials = 2 + static_cast<Index>(std::log(static_cast<double>(count)));
  const double largest = 4 * points.norms.maxCoeff();
  Vector nearest = Vector::Constant(points.shares.size(), largest + 1e-300);
  std::vector<double> sums(nearest.size());
  detail::RowList chosen;
  do {
    const Vector chances = nearest.cwiseProduct(points.shares);
    std::partial_sum(chances.begin(), chances.end(), sums.begin());
    detail::RowList drawn(trials);
    for (Index& row : drawn) {
      row = std::ranges::lower_bound(sums, random.uniform() * sums.back()) - sums.begin();
    }
    Matrix squares = points.squares_to(detail::take(points.values, drawn));
    for (auto column : squares.colwise()) column = column.cwiseMin(nearest);
    Index best = 0;
    Vector(transpose_times(squares, points.shares)).minCoeff(&best);
    chosen.push_back(drawn[best]);
    nearest = squares.col(best);
  } while (std::ssize(chosen) < count && nearest.maxCoeff() > 1e-13 * largest);
  return detail::take(points.values, chosen);
}

// Returns whether any label changed.
bool lloyd_step(const WeightedPoints& points, Centroids& fit) {
  const Matrix squares = points.squares_to(fit.centres);
  Vector least = Vector::Constant(squares.rows(), std::numeric_limits<double>::infinity());
  detail::RowList labels(squares.rows());
  for (Index c = 0; c < squares.cols(); ++c) {
    for (Index i = 0; i < squares.rows(); ++i) {
      labels[i] = squares(i, c) < least(i) ? c : labels[i];
      least(i) = std::min(least(i), squares(i, c));
    }
  }
  fit.error = points.shares.dot(least);
  fit.shares.setZero(squares.cols());
  for (Index i = 0; i < least.size(); ++i) fit.shares(labels[i]) += points.shares(i);
  for (Index j = 0; j < fit.centres.cols(); ++j) {
    Vector sums = Vector::Zero(squares.cols());
    for (Index i = 0; i < least.size(); ++i) sums(labels[i]) += points.shares(i) * points.values(i, j);
    fit.centres.col(j) = (fit.shares.array() > 0).select(sums.cwiseQuotient(fit.shares), fit.centres.col(j));
  }
  return std::exchange(fit.labels, labels) != labels;
}

}  // namespace

Centroids k_means(const Matrix& points, const Vector& weights, const KMeansPlan& plan) {
  const WeightedPoints weighted{points, weights / weights.sum(), points.rowwise().squaredNorm()};
  std::vector<Centroids> fits(plan.starts);
  detail::parallel_for(plan.starts, [&](Index start) {
    detail::Random random(plan.seed, static_cast<std::uint64_t>(start));
    fits[start].centres = starting_centres(weighted, plan.count, random);
    for (int step = 0; step < plan.most_steps && lloyd_step(weighted, fits[start]); ++step) {
      detail::Context::poll();
    }
  });
  return std::ranges::min(fits, {}, &Centroids::error);
}

}  // namespace gramian::linalg
