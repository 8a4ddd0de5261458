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

// Orthonormal combinations of the coordinates beyond `head`, which span their mean and their covariances
// with the head's scores along `directions`.
Matrix fold_directions(const Coordinates& z, const Coordinates& head, const Matrix& directions,
                       const Vector& mean) {
  const Sample& sample = z.sample();
  Matrix scores(sample.rows(), directions.cols() + 1);
  scores << head.times(directions).rowwise() - linalg::transpose_times(mean, directions).row(0),
      Vector::Ones(sample.rows());
  scores.array().colwise() *= sample.weights().array() / sample.total_weight();
  const Index rest = z.rank() - head.rank();
  Matrix folding = Matrix::Zero(z.rank(), scores.cols());
  folding.bottomRows(rest) = linalg::qr_basis(z.transpose_times(scores).bottomRows(rest));
  return folding;
}

}  // namespace

std::optional<Coordinates> folded_coordinates(Problem& problem, const Coordinates& z, Index count,
                                              bool centred) {
  const Sample& sample = problem.sample;
  const Index k = z.rank();
  const Index first = std::max(k / 4, 12 * count);
  const Index folds = count + kSpareDirections;
  const auto n = static_cast<double>(sample.total_rows());
  if (!is_graded(problem) || 2 * (first + folds) > k || n * static_cast<double>(k * k) < kLeastWork ||
      n * static_cast<double>(folds) > kMostScores) {
    return std::nullopt;
  }
  const Coordinates head = z.head(first);
  const Moments rough = moments_of(head, sample.weights(), Matrix(), centred);
  const Spectrum start = leading_of(rough, first, folds);
  if (!is_enough(problem, head, rough, start.values(count - 1))) return std::nullopt;

  const Matrix folding = fold_directions(z, head, start.vectors, rough.mean);
  const Matrix folded = z.times(folding);
  const Moments moments = moments_of(head, sample.weights(), folded, centred);
  Matrix wanted(moments.mean.size(), count + 1);
  wanted << leading_of(moments, wanted.rows(), count).vectors, moments.mean;
  const Matrix basis = linalg::qr_basis(std::move(wanted));
  problem.report.set("folded_rank", std::int64_t{basis.rows()});

  const auto on_head = basis.topRows(first);
  const auto on_folds = basis.bottomRows(folding.cols());
  Matrix on_all = linalg::times(folding, on_folds);
  on_all.topRows(first) = on_head;
  return Coordinates(problem.x, sample, z.map().then(on_all),
                     head.times(on_head) + linalg::times(folded, on_folds));
}

}  // namespace gramian::detail
