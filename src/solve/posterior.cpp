#include "solve/posterior.hpp"

#include <algorithm>
#include <numeric>

#include "core/allocate.hpp"
#include "core/context.hpp"
#include "core/quantile.hpp"
#include "features/inputs.hpp"
#include "kernel/evaluate.hpp"
#include "kernel/learned.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

constexpr Index kMostPivots = 256;
constexpr Index kNearestPoints = 32;
constexpr Index kPointsForPatches = 4096;
constexpr Index kCountedRows = 512;  // they are dealt to the points
// Over the mean k(z, z): the least noise, which keeps the systems well within double precision; and the
// intercept's prior variance, which is as good as infinite.
constexpr double kLeastPosteriorNoise = 1e-8;
constexpr double kInterceptVariance = 100;
constexpr double kSamePoint = 1e-12;  // a squared distance in feature space, over k(x, x)

RowList evenly_spaced(Index most, Index all) {
  RowList chosen(std::min(most, all));
  for (Index k = 0; k < std::ssize(chosen); ++k) chosen[k] = k * all / std::ssize(chosen);
  return chosen;
}

Matrix kernel_between(const Kernel& kernel, const AnyRows& a, const AnyRows& b) {
  Matrix values(a.rows(), b.rows());
  evaluate_kernel(kernel, a, b, values);
  return values;
}

// The positions of the least distances, but for one that is left out.
RowList nearest_of(const Vector& distances, std::optional<Index> left_out) {
  RowList nearest(distances.size());
  std::iota(nearest.begin(), nearest.end(), 0);
  if (left_out) nearest.erase(nearest.begin() + *left_out);
  const Index count = std::min(kNearestPoints, std::ssize(nearest));
  std::ranges::partial_sort(nearest, nearest.begin() + count, {}, [&](Index j) { return distances(j); });
  nearest.resize(count);
  return nearest;
}

// They have the rows' mean and covariance, which is all that the linear kernel sees; and are no one's row.
RowMatrix sigma_points(const RowMatrix& rows) {
  const Eigen::RowVectorXd mean = rows.colwise().mean();
  Matrix root = linalg::qr_triangle(rows.rowwise() - mean);
  root *= std::sqrt(static_cast<double>(root.rows()) / static_cast<double>(rows.rows()));
  RowMatrix points(2 * root.rows(), rows.cols());
  points << root, -root;
  return points.rowwise() + mean;
}

// The share of the weight that is nearest to each point, among the rows that are not points themselves.
Vector shares_of_others(const Kernel& kernel, const AnyRows& points, const AnyRows& rows,
                        const Vector& weights) {
  const Vector energies = kernel_diagonal(kernel, points);
  const Vector own = kernel_diagonal(kernel, rows);
  RowList nearest(rows.rows());
  Vector counted = weights;
  parallel_ranges(rows.rows(), 32, [&](Range r) {
    const Matrix values = kernel_between(kernel, points, rows.middleRows(r.begin, r.size));
    for (Index i = r.begin; i < r.begin + r.size; ++i) {
      const double distance = own(i) + (energies - 2 * values.col(i - r.begin)).minCoeff(&nearest[i]);
      if (distance <= kSamePoint * own(i)) counted(i) = 0;
    }
  });
  Vector shares = Vector::Zero(points.rows());
  for (Index i = 0; i < rows.rows(); ++i) shares(nearest[i]) += counted(i);
  return shares / (shares.sum() + 1e-300);
}

}  // namespace

Design design_of(const FeatureMap& map, const Inputs& inputs, double observations) {
  const Sample& sample = inputs.sample;
  const bool is_linear = map.kernel.is<Linear>() || inputs.is_linear_in_span;
  if (map.kernel.is<Precomputed>() || map.raw_size() == 0 ||
      (is_linear && 2 * map.input_size() > kMostPivots)) {
    return {};
  }
  const auto drawn_inputs = [&](const RowList& drawn) {
    return map.stored_inputs(gather_stored(sample, inputs.x, drawn));
  };
  if (map.raw != FeatureMap::Raw::landmarks) {
    const Index count = is_linear ? kCountedRows : map.patches ? kPointsForPatches : kMostPivots;
    RowMatrix points = to_dense(drawn_inputs(sample.draw(count, Stream::pilot)));
    if (is_linear) points = sigma_points(points);
    const Index size = points.rows();
    return {std::move(points), Vector::Constant(size, observations / static_cast<double>(size))};
  }
  Design design{{}, Vector::Ones(map.raw_size())};
  const double others = observations - design.counts.sum();
  if (others < 0.5) return design;
  const RowList drawn = sample.draw(kCountedRows, Stream::pilot);
  design.counts += others * shares_of_others(map.kernel, map.landmark_points(), drawn_inputs(drawn),
                                             sample.gather(sample.weights(), drawn));
  return design;
}

Posterior::Posterior(const FeatureMap& map, const Design& design, double regularization)
    : base_(map.base()),
      patches_(map.patches),
      points_(design.points.rows() > 0 ? AnyRows(RowMatrix(design.points)) : own_copy(map.landmark_points())),
      counts_(design.counts),
      energies_(kernel_diagonal(base_.kernel, points_)),
      noise_(std::max(regularization * counts_.sum(), kLeastPosteriorNoise * energies_.mean() + 1e-300)),
      pivots_(evenly_spaced(kMostPivots, points_.rows())),
      pivot_points_(take_stored(points_, pivots_)) {
  const Index m = points_.rows();
  require_memory(matrix_bytes(m, 2 * std::ssize(pivots_)), "the posterior variance", "lower rank");
  const AnyRows& pivots = pivot_points_;
  const Spectrum spectrum = linalg::symmetric_eigen(kernel_between(base_.kernel, pivots, pivots));
  const Index rank = (spectrum.values.array() > 1e-12 * std::abs(spectrum.values(0))).count();
  whitening_ =
      spectrum.vectors.leftCols(rank) * spectrum.values.head(rank).cwiseSqrt().cwiseInverse().asDiagonal();
  features_.resize(rank + 1, m);
  parallel_ranges(m, 512, [&](Range r) {
    features_.middleCols(r.begin, r.size) =
        smooth_features(kernel_between(base_.kernel, pivots, points_.middleRows(r.begin, r.size)));
  });
  noises_ = (energies_ - features_.topRows(rank).colwise().squaredNorm().transpose()).cwiseMax(0) +
            noise_ * counts_.cwiseInverse();

  // By QR, since the precision itself would square the condition number.
  Matrix stacked(m + rank + 1, rank + 1);
  stacked << noises_.cwiseSqrt().cwiseInverse().asDiagonal() * features_.transpose(),
      Matrix::Identity(rank + 1, rank + 1);
  root_.setIdentity(rank + 1, rank + 1);
  linalg::solve_lower(Matrix(linalg::qr_triangle(std::move(stacked)).transpose()), linalg::Op::plain, root_);
  // A pivot stands for many of the patches' points, and so cannot be left out. The point after it can.
  RowList typical = pivots_;
  for (Index& each : typical) each = patches_ ? (each + 1) % m : each;
  typical_ =
      variances_of_inputs(take_stored(points_, typical), true).dot(counts_(typical)) / counts_(typical).sum();
}

double Posterior::interpolation_error() const {
  const double share = noise_ / (energies_.mean() + 1e-300);
  return share < 2 * kLeastPosteriorNoise ? std::min(typical_ * share, 1.0) : 0;
}

Matrix Posterior::smooth_features(const Matrix& on_pivots) const {
  Matrix features(whitening_.cols() + 1, on_pivots.cols());
  features.topRows(whitening_.cols()) = linalg::transpose_times(whitening_, on_pivots);
  features.bottomRows(1).setConstant(std::sqrt(kInterceptVariance * energies_.mean()));
  return features;
}

// `values` is the kernel against each point. The pivots leave nothing local if they are all the points.
Posterior::Neighbourhood Posterior::among_points(const Vector& values, double energy, bool leaves_out) const {
  const Vector distances = energies_ - 2 * values;
  Index own = 0;
  const bool is_left_out =
      energy + distances.minCoeff(&own) <= kSamePoint * energy && leaves_out && counts_(own) == 1;
  const auto left_out = is_left_out ? std::optional(own) : std::nullopt;
  if (points_.rows() <= kMostPivots) return {.left_out = left_out};
  const RowList nearest = nearest_of(distances, left_out);
  return {take_stored(points_, nearest), values(nearest), features_(Eigen::indexing::all, nearest),
          counts_(nearest), left_out};
}

// A member is taken to be one observation. One that is also a pivot is listed twice.
Posterior::Neighbourhood Posterior::within_patch(const Rows& input, double energy, bool leaves_out) const {
  const Index patch = patches_->patch_of(input);
  const RowMatrix members = patches_->points_at(patches_->members_of(patch));
  const Vector values = kernel_between(base_.kernel, members, input);
  Vector distances = (kernel_diagonal(base_.kernel, members) - 2 * values).array() + energy;
  if (leaves_out) distances = (distances.array() > kSamePoint * energy).select(distances, HUGE_VAL);
  RowList nearest = nearest_of(distances, std::nullopt);
  std::erase_if(nearest, [&](Index j) { return std::isinf(distances(j)); });
  if (nearest.empty()) return {};
  const AnyRows near = take_stored(members, nearest);
  return {near, values(nearest), smooth_features(kernel_between(base_.kernel, pivot_points_, near)),
          Vector::Ones(near.rows())};
}

// With r what the features leave of the kernel, and A = (r_NN + D)^-1 r_N on the nearest points, the variance
// is r(x, x) - r_N' A, and that of the coefficients along features - F_N A.
double Posterior::variance(const Neighbourhood& near, double energy, Vector features) const {
  const Index rank = whitening_.cols();
  double local = energy - features.head(rank).squaredNorm();
  if (near.counts.size() > 0 && local > kSamePoint * energy) {
    const auto known = near.features.topRows(rank);
    Matrix block =
        kernel_between(base_.kernel, near.points, near.points) - linalg::transpose_times(known, known);
    block.diagonal() += noise_ * near.counts.cwiseInverse();
    if (linalg::cholesky_in_place(block)) {
      const Vector cross = near.values - linalg::transpose_times(known, features.head(rank));
      Vector weights = cross;
      linalg::solve_cholesky(block, weights);
      local -= cross.dot(weights);
      features -= linalg::times(near.features, weights);
    }
  }
  const Vector whitened = linalg::times(root_, features);
  double smooth = whitened.squaredNorm();
  if (near.left_out) {  // by Sherman and Morrison's formula
    const Index own = *near.left_out;
    const Vector of_own = linalg::times(root_, features_.col(own));
    smooth += std::pow(whitened.dot(of_own), 2) /
              std::max(noises_(own) - of_own.squaredNorm(), 1e-12 * noises_(own));
  }
  return (std::max(local, 0.0) + smooth) / noise_;
}

Vector Posterior::variances_of_inputs(const AnyRows& inputs, bool leaves_out) const {
  Vector found(inputs.rows());
  parallel_ranges(inputs.rows(), 32, [&](Range r) {
    const AnyRows block = inputs.middleRows(r.begin, r.size);
    const Matrix values = kernel_between(base_.kernel, patches_ ? pivot_points_ : points_, block);
    const Matrix features = smooth_features(patches_ ? values : take(values, pivots_));
    const Vector energies = kernel_diagonal(base_.kernel, block);
    for (Index i = 0; i < r.size; ++i) {
      const Neighbourhood near = patches_
                                     ? within_patch(to_dense(block.middleRows(i, 1)), energies(i), leaves_out)
                                     : among_points(values.col(i), energies(i), leaves_out);
      found(r.begin + i) = variance(near, energies(i), features.col(i));
    }
  });
  return found;
}

// Where each point stands for many rows, being close to one says no more than being close to any row.
Vector Posterior::variances(const AnyRows& x, bool leaves_out) const {
  const double least = typical_ * (1 - static_cast<double>(counts_.size()) / counts_.sum());
  Vector found(x.rows());
  for (Index first = 0; first < x.rows(); first += 4096) {
    const Index size = std::min<Index>(4096, x.rows() - first);
    found.segment(first, size) =
        variances_of_inputs(base_.stored_inputs(x.middleRows(first, size)), leaves_out);
  }
  return base_.kernel.is<Linear>() || patches_ ? found : found.cwiseMax(least);
}

// No lock is held while one is made, since a user's kernel may wait for a lock of its own.
std::shared_ptr<const Posterior> Posteriors::at(const FeatureMap& map, const Design& design,
                                                double regularization) {
  constexpr double kMostBytes = 2e8;
  if (const std::scoped_lock lock(mutex_); known_.contains(regularization)) return known_.at(regularization);
  auto made = std::make_shared<const Posterior>(map, design, regularization);
  const std::scoped_lock lock(mutex_);
  if (matrix_bytes(std::ssize(known_) * (design.counts.size() + 2 * kMostPivots), kMostPivots) > kMostBytes) {
    known_.clear();
  }
  known_.emplace(regularization, made);
  return made;
}

}  // namespace gramian::detail
