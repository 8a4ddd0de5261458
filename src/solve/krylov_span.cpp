#include "solve/krylov_span.hpp"

#include <algorithm>
#include <cmath>

#include "core/allocate.hpp"
#include "core/random.hpp"
#include "gram/moments.hpp"
#include "linalg/leading.hpp"
#include "linalg/linalg.hpp"
#include "operator/kernel_operator.hpp"

namespace gramian::detail {
namespace {

constexpr Index kWidth = KernelOperator::kWidth;
constexpr Index kFirstRows = 2000;
constexpr Index kMostExtraDirections = 128;
// The block reaches down to this share of the last wanted eigenvalue, if it can, so that a gap lies beyond
// it.
constexpr double kGapShare = 0.4;
// Of `tol`: for the subsample, whose error is only a mean; and for the iteration, which can cheaply do
// better.
constexpr double kSamplingShare = 0.3;
constexpr double kIterationShare = 0.02;
constexpr int kMostProducts = 60;
constexpr double kSingleNoise = 1e-6;  // of the energy: an eigenvalue below it is rounding

// One vector of each product is the mean's.
Index block_size(const Vector& eigenvalues, Index count) {
  const auto filled = [](Index size) { return (size / kWidth + 1) * kWidth - 1; };
  const Index least = filled(count + count / 4 + 6);
  if (eigenvalues.size() < count) return least;
  const Index above_gap = (eigenvalues.array() > kGapShare * eigenvalues(count - 1)).count();
  return above_gap < count + kMostExtraDirections ? std::max(least, filled(above_gap + 2)) : least + kWidth;
}

// An orthonormal basis of what `vectors` add to `known`. Twice is enough to make them orthogonal.
Matrix new_directions(Matrix vectors, const Matrix& known) {
  for (int pass = 0; pass < 2 && vectors.cols() > 0; ++pass) {
    for (auto column : vectors.colwise()) column.normalize();
    if (known.cols() > 0) vectors -= linalg::times(known, linalg::transpose_times(known, vectors));
    const Spectrum gram = linalg::symmetric_eigen(linalg::transpose_times(vectors, vectors));
    const Index kept = (gram.values.array() > 1e-12).count();
    vectors = linalg::times(vectors, gram.vectors.leftCols(kept) *
                                         gram.values.head(kept).cwiseSqrt().cwiseInverse().asDiagonal());
  }
  return vectors;
}

// Of the energy: the same for n rows in double precision.
double double_noise(Index n) { return 2e-15 * std::sqrt(static_cast<double>(n)); }

// A = D C K C' D, with D the root shares and C the centring.
Matrix weighted_kernel_matrix(const Pool& pool, const Vector& shares, bool centred) {
  Matrix matrix = pool.matrix();
  if (centred) {
    const Vector mean = linalg::times(matrix, shares);
    matrix.colwise() -= mean;
    matrix.rowwise() -= (mean.array() - shares.dot(mean)).matrix().transpose();
  }
  const Vector roots = shares.cwiseSqrt();
  return roots.asDiagonal() * matrix * roots.asDiagonal();
}

// Orthonormal functions sum_i c_i phi_i, and their values on the members.
struct Directions {
  Matrix coefficients;
  Matrix values;
};

// The leading eigenpairs of A on one subsample.
class SubsamplePca {
 public:
  SubsamplePca(const Inputs& inputs, Index size, const KrylovPlan& plan, const OperatorPlan& products = {})
      : rows(inputs.sample.draw(size, Stream::span)),
        pool(inputs, rows),
        product(pool, inputs.sample, products),
        plan_(plan),
        shares_(pool.weights() / pool.weights().sum()),
        roots_(shares_.cwiseSqrt()),
        noise_((products.prefers_single ? kSingleNoise : double_noise(size)) *
               shares_.dot(product.diagonal())),
        basis_(size, 0),
        kernel_times_(size, 0) {}

  // From rough scores of its members. Later blocks are the residuals of the wanted pairs alone.
  void solve(const Matrix& scores) {
    const Index block = scores.cols();
    const Index later = std::min(block, (plan_.count + plan_.count / 4 + kWidth) / kWidth * kWidth);
    Matrix next = roots_.asDiagonal() * centred(scores);
    for (int taken = 0; taken < kMostProducts; ++taken) {
      next = new_directions(std::move(next), basis_);
      if (next.cols() == 0 && taken > 0) return;
      extend(next);
      if (basis_.cols() == 0) return;
      rotate(block + 3 * later);
      const Index open = std::min(later, basis_.cols());
      next =
          image(kernel_times_.leftCols(open)) - basis_.leftCols(open) * ritz_values_.head(open).asDiagonal();
      iteration_error = worst_error(next.colwise().squaredNorm(), block);
      if (iteration_error <= kIterationShare * plan_.tol) return;
    }
  }

  // In place of solve().
  void solve_by_lanczos() {
    const Index n = pool.size();
    const auto times = [&](const Columns& v) { return image(product.times(coefficients_of(v))); };
    const auto dense = [&] {
      require_memory(matrix_bytes(n, 5 * n), fmt::format("finding all eigenvectors for {} rows", n),
                     "lower n_components, or use projection = nystrom");
      return weighted_kernel_matrix(pool, shares_, plan_.centred);
    };
    Spectrum pairs = linalg::leading_eigenpairs({n, times, dense}, std::min(plan_.count, n), plan_.tol);
    ritz_values_ = std::move(pairs.values);
    basis_ = std::move(pairs.vectors);
    kernel_times_ = product.times(coefficients_of(basis_));
    kernel_mean_ = product.times(shares_);
  }

  // The first `block` eigenfunctions, and then the rest of the mean.
  [[nodiscard]] Directions directions(Index block) const {
    const Index found = found_among(block);
    const Vector norms = ritz_values_.head(found).cwiseSqrt().cwiseInverse();
    Directions all{Matrix(pool.size(), found + 1), Matrix(pool.size(), found + 1)};
    all.coefficients.leftCols(found) = coefficients_of(basis_.leftCols(found)) * norms.asDiagonal();
    all.values.leftCols(found) = kernel_times_.leftCols(found) * norms.asDiagonal();
    const Vector along = linalg::transpose_times(all.values.leftCols(found), shares_);
    const Vector rest = shares_ - linalg::times(all.coefficients.leftCols(found), along);
    const Vector values = kernel_mean_ - linalg::times(all.values.leftCols(found), along);
    const double left = rest.dot(values);
    const double unit = plan_.centred && left > noise_ ? 1 / std::sqrt(left) : 0;
    all.coefficients.col(found) = unit * rest;
    all.values.col(found) = unit * values;
    return all;
  }

  // The header's estimate, as if n were infinite.
  [[nodiscard]] double sampling_error(const Directions& directions) const {
    const Index found = directions.values.cols() - 1;
    const Vector outside = (product.diagonal() - directions.values.rowwise().squaredNorm()).cwiseMax(0);
    const Matrix squares = centred(directions.values.leftCols(std::min(found, plan_.count))).cwiseAbs2();
    return worst_error(linalg::transpose_times(squares, shares_.cwiseAbs2().cwiseProduct(outside)), found);
  }

  const RowList rows;  // this process's
  const Pool pool;
  const KernelOperator product;
  double iteration_error = 0;

 private:
  [[nodiscard]] Index found_among(Index count) const {
    return std::min<Index>(count, (ritz_values_.array() > noise_).count());
  }
  [[nodiscard]] Matrix centred(const Columns& values) const {
    if (!plan_.centred || values.cols() == 0) return values;
    return values.rowwise() - linalg::transpose_times(shares_, values).row(0);
  }
  [[nodiscard]] Matrix image(const Columns& values) const { return roots_.asDiagonal() * centred(values); }
  [[nodiscard]] Matrix coefficients_of(const Columns& v) const {
    Matrix coefficients = roots_.asDiagonal() * v;
    if (plan_.centred) coefficients -= linalg::times(shares_, coefficients.colwise().sum());
    return coefficients;
  }

  // A perturbation of squared size r lowers an eigenvalue by about r over its gap to those outside the block.
  [[nodiscard]] double worst_error(const Vector& squares, Index block) const {
    const Index found = found_among(block);
    double worst = 0;
    for (Index k = 0; k < std::min(found, plan_.count); ++k) {
      const double value = ritz_values_(k);
      const double gap = found > plan_.count ? value - ritz_values_(found - 1) : value;
      worst = std::max(worst, squares(k) / (value * std::max(gap, std::sqrt(squares(k)) + 1e-300)));
    }
    return worst;
  }

  void extend(const Matrix& vectors) {
    const Index added = vectors.cols();
    const bool needs_mean = kernel_mean_.size() == 0;
    Matrix right(pool.size(), added + (needs_mean ? 1 : 0));
    right.leftCols(added) = coefficients_of(vectors);
    if (needs_mean) right.col(added) = shares_;
    const Matrix values = product.times(right);
    if (needs_mean) kernel_mean_ = values.col(added);
    basis_.conservativeResize(Eigen::NoChange, basis_.cols() + added);
    kernel_times_.conservativeResize(Eigen::NoChange, basis_.cols());
    basis_.rightCols(added) = vectors;
    kernel_times_.rightCols(added) = values.leftCols(added);
    // Among the earlier vectors, A is diagonal.
    projected_ = Matrix::Zero(basis_.cols(), basis_.cols());
    projected_.diagonal().head(ritz_values_.size()) = ritz_values_;
    projected_.bottomRows(added) = linalg::transpose_times(image(values.leftCols(added)), basis_);
  }

  // To the leading Ritz vectors.
  void rotate(Index most) {
    const Spectrum ritz = linalg::symmetric_eigen(projected_);
    const Index kept = std::min(most, ritz.values.size());
    ritz_values_ = ritz.values.head(kept);
    basis_ = linalg::times(basis_, ritz.vectors.leftCols(kept));
    kernel_times_ = linalg::times(kernel_times_, ritz.vectors.leftCols(kept));
  }

  KrylovPlan plan_;
  Vector shares_;
  Vector roots_;
  double noise_;  // an eigenvalue below it is rounding
  Matrix basis_;
  Matrix kernel_times_;  // K C' D times the basis
  Matrix projected_;
  Vector ritz_values_;
  Vector kernel_mean_;
};

// Where the projection has too few directions, random ones make up the block.
Matrix starting_scores(const Coordinates& start, const SubsamplePca& first, const KrylovPlan& plan) {
  const Sample members(first.pool.size(), first.pool.weights());
  const Coordinates z(start.gather(first.rows), members);
  const Spectrum rough =
      leading_of(moments_of(z, members.weights(), Matrix(), plan.centred), z.rank(), z.rank());
  Random random(start.sample().seed(), static_cast<std::uint64_t>(Stream::span));
  Matrix scores = Matrix::NullaryExpr(first.pool.size(), block_size(rough.values, plan.count),
                                      [&] { return random.uniform() - 0.5; });
  const Index known = std::min<Index>(scores.cols(), (rough.values.array() > 0).count());
  scores.leftCols(known) = z.times(rough.vectors.leftCols(known));
  return scores;
}

Coordinates along(Directions directions, const Inputs& inputs, const SubsamplePca& pca) {
  const Sample& sample = inputs.sample;
  FeatureMap map = pca.pool.as_landmarks();
  map.mixing = std::move(directions.coefficients);
  if (sample.cluster() != nullptr || pca.pool.size() < sample.rows()) {
    const bool fits = matrix_bytes(sample.rows(), map.rank()) <= Context::memory() / 4;
    directions.values = fits ? pca.product.at_rows(inputs.x, map.mixing) : Matrix();
  }
  return {inputs.x, sample, std::move(map), std::move(directions.values)};
}

// PCA of all the rows within some coordinates.
Coordinates on_all_rows(const Coordinates& z, const KrylovPlan& plan) {
  const Sample& sample = z.sample();
  const Moments moments = moments_of(z, sample.weights(), Matrix(), plan.centred);
  const Index count = std::min(plan.count, z.rank() - 1);
  Matrix wanted(z.rank(), count + 1);
  wanted << leading_of(moments, z.rank(), count).vectors, moments.mean;
  return z.rebased(Vector::Zero(z.rank()), linalg::qr_basis(std::move(wanted)));
}

}  // namespace

Coordinates krylov_span(const Inputs& inputs, const Coordinates& start, const KrylovPlan& plan,
                        Diagnostics& diagnostics) {
  Context::begin_stage("eigenvectors");
  const Index n = inputs.sample.live_rows();
  auto pca = std::make_unique<SubsamplePca>(inputs, std::min(n, kFirstRows), plan);
  Matrix scores = starting_scores(start, *pca, plan);
  const Index block = scores.cols();
  // The basis and its images, each in two forms.
  const auto affordable = static_cast<Index>(inputs.sample.shared_memory() /
                                             matrix_bytes(6 * (block + 4 * plan.count + 3 * kWidth), 1));
  const Index most = std::min({n, plan.most_rows, affordable});
  while (true) {
    pca->solve(scores);
    Directions directions = pca->directions(block);
    const auto size = static_cast<double>(pca->pool.size());
    const double unlimited = pca->sampling_error(directions);
    const double error = unlimited * (1 - size / static_cast<double>(n));
    if (error <= kSamplingShare * plan.tol || pca->pool.size() >= most) {
      diagnostics.projection = {
          .name = "krylov",
          .rank = pca->pool.size(),
          .lost_energy = pca->pool.size() == n ? 0 : diagnostics.projection.value().lost_energy,
          .ritz_rank = block + 1,
          .eigenvalue_error = error + pca->iteration_error};
      if (error + pca->iteration_error > plan.tol) {
        diagnostics.warn(
            Warning::Kind::convergence,
            "from {} rows, an eigenvalue may be low by {:.3g} of itself, above tol = {}; give a larger tol "
            "or memory, a smaller gamma, or projection = exact",
            pca->pool.size(), error + pca->iteration_error, plan.tol);
      }
      return on_all_rows(along(std::move(directions), inputs, *pca), plan);
    }
    // With a margin, so that one more round will do. Near n, all rows cost less than some and then a pass
    // over all.
    const double needed =
        1 / (0.8 * kSamplingShare * plan.tol / (unlimited * size) + 1 / static_cast<double>(n));
    auto larger =
        std::make_unique<SubsamplePca>(inputs,
                                       2 * needed > static_cast<double>(n)
                                           ? most
                                           : std::min(static_cast<Index>(std::max(needed, 1.5 * size)), most),
                                       plan);
    scores = pca->product.at_rows(gather_dense(inputs.sample, inputs.x, larger->rows),
                                  directions.coefficients.leftCols(directions.coefficients.cols() - 1));
    pca = std::move(larger);
  }
}

Coordinates lanczos_span(const Inputs& inputs, const KrylovPlan& plan) {
  const Index n = inputs.sample.live_rows();
  // It takes hundreds of products, so every tile is stored.
  const double bytes = KernelOperator::bytes_for(n);
  require_memory(bytes, fmt::format("projection = exact on {} rows", n), "use projection = auto or nystrom");
  SubsamplePca pca(inputs, n, plan, {bytes, false});
  Context::begin_stage("eigenvectors");
  pca.solve_by_lanczos();
  return along(pca.directions(plan.count), inputs, pca);
}

Vector exact_eigenvalues(const Pool& pool, const Vector& weights, bool centred) {
  const Index n = pool.size();
  require_memory(matrix_bytes(n, 2 * n), fmt::format("the spectrum of {} rows", n),
                 "use projection = nystrom");
  const Vector shares = weights / weights.sum();
  const Vector values = linalg::symmetric_eigenvalues(weighted_kernel_matrix(pool, shares, centred));
  return values.head((values.array() > double_noise(n) * shares.dot(pool.diagonal())).count());
}

}  // namespace gramian::detail
