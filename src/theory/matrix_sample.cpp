#include "theory/matrix_sample.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/quantile.hpp"
#include "core/random.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// An asymmetry or an eigenvalue below this share of a matrix's size is taken for rounding.
constexpr double kMatrixRounding = 1e-10;
// Any upper bound on the kurtosis is valid, and the paper's finite bounds ask for at least this.
constexpr double kLeastKurtosis = 1.5;
constexpr Index kAscentStarts = 4;  // from axes, and as many from rows
constexpr int kAscentSteps = 30;

void require_sample_memory(double cells) {
  // The factors, and a whitened or rotated copy.
  require_memory(2 * cells * sizeof(double), "a copy of the sample", "use fewer rows or columns");
}

void check_sample(const Rows& x, Index least_rows) {
  if (x.rows() < least_rows || x.cols() < 1) {
    throw DataError(fmt::format("x has {} rows and {} columns; it needs at least {} rows and 1 column",
                                x.rows(), x.cols(), least_rows));
  }
  check_finite(x, "x");
  require_sample_memory(static_cast<double>(x.size()));
}

void check_symmetric(const Matrix& matrix, Index size, Index number) {
  if (size < 1 || matrix.rows() != size || matrix.cols() != size) {
    throw DataError(fmt::format("matrix {} is {} x {}; all must be square, not empty and of one size", number,
                                matrix.rows(), matrix.cols()));
  }
  check_finite_columns(matrix, fmt::format("matrix {}", number));
  if ((matrix - matrix.transpose()).cwiseAbs().maxCoeff() > kMatrixRounding * matrix.cwiseAbs().maxCoeff()) {
    throw DataError(fmt::format("matrix {} is not symmetric", number));
  }
}

// Drops the trailing rows that are zero in every F_i, so that matrices of low rank stay cheap.
void trim_rank(MatrixSample& sample) {
  const Index count = sample.count();
  while (sample.rank > 1 && sample.factors.middleRows((sample.rank - 1) * count, count).isZero(0)) {
    --sample.rank;
  }
  sample.factors.conservativeResize(sample.rank * count, Eigen::NoChange);
}

// The same sample in coordinates where its mean is the identity. Kurtosis does not depend on coordinates.
MatrixSample whitened(const MatrixSample& sample) {
  Vector scale = sample.factors.colwise().stableNorm();
  const double floor = kMatrixRounding * scale.maxCoeff();
  for (double& length : scale) length = length > floor ? 1 / length : 0;
  MatrixSample white{sample.factors * scale.asDiagonal(), sample.rank};
  Spectrum spectrum = linalg::symmetric_eigen(white.mean());
  const Index rank = (spectrum.values.array() > kMatrixRounding * spectrum.values(0)).count();
  for (Index j = 0; j < rank; ++j) spectrum.vectors.col(j) /= std::sqrt(spectrum.values(j));
  white.factors = linalg::times(white.factors, spectrum.vectors.leftCols(rank));
  return white;
}

std::vector<Index> largest_entries(const Vector& values, Index count) {
  std::vector<Index> order = ascending_order(-values);
  order.resize(std::min(count, values.size()));
  return order;
}

// The mean of (theta' A_i theta)^2 is convex in theta, so each step to its normalised gradient raises it.
double ascend_kurtosis(const MatrixSample& white, Vector direction) {
  double kurtosis = 0;
  for (int step = 0; step < kAscentSteps; ++step) {
    direction.normalize();
    Vector projections = linalg::times(white.factors, direction);
    const Vector squares = white.squares(projections);
    const double previous = kurtosis;
    kurtosis = squares.squaredNorm() / static_cast<double>(white.count());
    if (kurtosis <= previous * (1 + 1e-4)) break;
    projections.reshaped(white.count(), white.rank).array().colwise() *= squares.array();
    direction = linalg::transpose_times(white.factors, projections);
  }
  return kurtosis;
}

}  // namespace

Vector MatrixSample::squares(const Values& projections) const {
  Vector sums = Vector::Zero(count());
  for (Index r = 0; r < rank; ++r) sums += projections.segment(r * count(), count()).cwiseAbs2();
  return sums;
}

Matrix MatrixSample::mean() const {
  Matrix sum = linalg::transpose_times(factors, factors) / static_cast<double>(count());
  check_result(sum, "the mean square");
  return sum;
}

MatrixSample sample_of_rows(const Rows& x) {
  check_sample(x, 2);
  return {x, 1};
}

MatrixSample sample_of_blocks(const Rows& x, Index block_size, std::uint64_t seed) {
  check_option(block_size >= 2 && block_size <= std::max<Index>(x.rows(), 2), "block_size", block_size,
               "must be between 2 and the number of rows");
  check_sample(x, 2 * block_size);
  const Index count = x.rows() / block_size;
  const Index rank = block_size - 1;
  const std::vector<Index> order = Random(seed).permutation(x.rows());
  MatrixSample sample{Matrix(count * rank, x.cols()), rank};
  // Helmert's contrasts, of each row with the mean of those before it, factor a block's covariance.
  Vector mean(x.cols());
  Vector contrast(x.cols());
  for (Index i = 0; i < count; ++i) {
    mean = x.row(order[i * block_size]);
    for (Index r = 1; r < block_size; ++r) {
      const auto before = static_cast<double>(r);
      contrast = x.row(order[i * block_size + r]).transpose() - mean;
      sample.factors.row((r - 1) * count + i) =
          contrast * std::sqrt(before / ((before + 1) * static_cast<double>(rank)));
      mean += contrast / (before + 1);
    }
  }
  return sample;
}

std::vector<MatrixSample> sample_of_parts(const std::vector<Matrix>& matrices, bool semidefinite) {
  const Index count = std::ssize(matrices);
  if (count < 2) throw DataError(fmt::format("there are {} matrices; at least 2 are needed", count));
  const Index size = matrices[0].rows();
  for (Index i = 0; i < count; ++i) check_symmetric(matrices[i], size, i + 1);
  require_sample_memory(2 * static_cast<double>(count * size * size));
  std::vector<MatrixSample> parts(semidefinite ? 1 : 2, {Matrix::Zero(count * size, size), size});
  parallel_for(count, [&](Index i) {
    const Spectrum spectrum = linalg::symmetric_eigen(matrices[i]);
    const double floor = kMatrixRounding * spectrum.values.cwiseAbs().maxCoeff();
    for (Index j = 0; j < size; ++j) {
      const double value = spectrum.values(j);
      if (std::abs(value) <= floor) continue;
      if (value < 0 && semidefinite) {
        throw DataError(
            fmt::format("matrix {} has the eigenvalue {:.6g}; set semidefinite to false", i + 1, value));
      }
      const Index row = (value > 0 ? j : size - 1 - j) * count + i;
      parts[value > 0 ? 0 : 1].factors.row(row) = spectrum.vectors.col(j) * std::sqrt(std::abs(value));
    }
  });
  for (MatrixSample& part : parts) trim_rank(part);
  return parts;
}

// The rows of each F_i are orthogonal, so their squared lengths are the eigenvalues of A_i. That is not so
// for blocks, whose moments come from the rows instead.
theory::MomentBounds sample_norms(const MatrixSample& sample) {
  const Vector eigenvalues = sample.factors.rowwise().squaredNorm();
  check_result(eigenvalues, "a squared norm");
  const auto count = static_cast<double>(sample.count());
  const auto fourth_root = [&](const Values& part) {
    return std::sqrt(part.stableNorm() / std::sqrt(count));
  };
  return {.s4 = fourth_root(eigenvalues.head(sample.count())),
          .trace = (eigenvalues / count).sum(),
          .frobenius_s4 = fourth_root(eigenvalues)};
}

double sample_kurtosis(const MatrixSample& sample) {
  if (sample.factors.isZero(0)) return kLeastKurtosis;
  const MatrixSample white = whitened(sample);
  const Index size = white.factors.cols();
  Vector along_axes(size);
  for (Index j = 0; j < size; ++j) along_axes(j) = white.squares(white.factors.col(j)).squaredNorm();
  std::vector<Vector> starts;
  for (const Index j : largest_entries(along_axes, kAscentStarts)) starts.emplace_back(Vector::Unit(size, j));
  for (const Index i : largest_entries(white.factors.rowwise().squaredNorm(), kAscentStarts)) {
    starts.emplace_back(white.factors.row(i));
  }
  Vector found(std::ssize(starts));
  parallel_for(found.size(), [&](Index i) { found(i) = ascend_kurtosis(white, starts[i]); });
  return std::max(found.maxCoeff(), kLeastKurtosis);
}

}  // namespace gramian::detail
