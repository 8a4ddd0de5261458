#include "pca/folded.hpp"

#include <algorithm>
#include <cmath>

#include "gram/moments.hpp"
#include "gram/screen.hpp"
#include "kernel/evaluate.hpp"
#include "kernel/traits.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

constexpr double kLeastWork = 2e9;   // rows times rank squared; a smaller Gram matrix takes no time
constexpr double kMostScores = 4e6;  // rows times directions, which are held in memory

// Rows of equal energy, and pivots drawn by what is left of it, are what makes the first coordinates count.
bool is_graded(const Problem& problem) {
  const Projection& projection = problem.options.projection;
  return is_shift_invariant(problem.base.kernel) && problem.report.text("projection") == "nystrom" &&
         projection.sampler == Sampler::pivoted && !projection.rank && !projection.landmarks &&
         !projection.landmark_rows;
}

// After m random pivots, no direction keeps much over 1 / m of the energy that is left. With q that amount
// over the least wanted eigenvalue, the first coordinates miss a share of about q of it, and folding q^3.
bool is_enough(const Problem& problem, const Coordinates& head, const Moments& moments, double least_wanted) {
  const FeatureMap& map = head.map();
  const double energy = kernel_diagonal(map.kernel, map.landmarks.topRows(1))(0);
  const double left = energy - moments.second.trace() - moments.mean.squaredNorm();
  const double limit = std::min(std::cbrt(problem.options.projection.tol / 100), 0.05);
  return left / static_cast<double>(head.rank()) < limit * least_wanted;
}

}  // namespace

std::optional<Directions> folded_directions(Problem& problem, const Coordinates& z, Index count,
                                            bool centred) {
  const Sample& sample = problem.sample;
  const Vector& weights = sample.weights();
  const Index k = z.rank();
  const Index first = std::max(k / 4, 12 * count);
  const Index folds = count + kSpareDirections;
  const auto n = static_cast<double>(sample.total_rows());
  if (!is_graded(problem) || 2 * (first + folds) > k || n * static_cast<double>(k * k) < kLeastWork ||
      n * static_cast<double>(folds) > kMostScores) {
    return std::nullopt;
  }
  const Coordinates head = z.head(first);
  const Moments rough = moments_of(head, weights, Matrix(), centred);
  const Spectrum start = leading_of(rough, first, folds);
  if (!is_enough(problem, head, rough, start.values(count - 1))) return std::nullopt;
  problem.report.set("folded_rank", std::int64_t{first + folds});

  // The covariance of every coordinate with each starting direction's score, and with 1 for the mean.
  Matrix scores(sample.rows(), folds + 1);
  scores << head.times(start.vectors).rowwise() - linalg::transpose_times(rough.mean, start.vectors).row(0),
      Vector::Ones(sample.rows());
  const Matrix sums = z.transpose_times((weights / sample.total_weight()).asDiagonal() * scores);
  Matrix folding = Matrix::Zero(k, folds);
  folding.bottomRows(k - first) = linalg::qr_basis(sums.bottomLeftCorner(k - first, folds));

  const Spectrum within =
      leading_of(moments_of(head, weights, z.times(folding), centred), first + folds, count);
  Matrix vectors = linalg::times(folding, within.vectors.bottomRows(folds));
  vectors.topRows(first) = within.vectors.topRows(first);
  return Directions{centred ? Vector(sums.col(folds)) : Vector::Zero(k),
                    {within.values, std::move(vectors)},
                    Vector::Ones(sample.rows())};
}

}  // namespace gramian::detail
