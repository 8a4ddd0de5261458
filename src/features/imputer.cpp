// The precision is that of the filled rows, with a ridge. The ridge starts large and falls, with the gaps
// filled again at each step, for as long as observed cells are predicted better from the rest of their row.
// A row takes no part in its own precision, or a wide table would only repeat its first guesses.
#include "features/imputer.hpp"

#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/quantile.hpp"
#include "kernel/bandwidth.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

constexpr Index kImputerRows = 5000;   // correlations are then within 0.015
constexpr Index kJointColumns = 1000;  // a step takes about a second at this width
constexpr double kLinearPart = 4;      // robust standard deviations, within which v is nearly linear in x
constexpr int kRidgeSteps = 30;        // each halves the ridge, from the variance down to a billionth of it

RowList gaps_of(const double* row, const Vector& spread) {
  RowList gaps;
  for (Index j = 0; j < spread.size(); ++j) {
    if (std::isnan(row[j]) && spread(j) > 0) gaps.push_back(j);
  }
  return gaps;
}

// v - mean, and 0 in the gaps.
Vector offsets_of(const Imputer& imputer, const double* row) {
  return Vector::NullaryExpr(imputer.centre.size(), [&](Index j) {
    if (std::isnan(row[j]) || imputer.spread(j) == 0) return 0.0;
    return std::asinh((row[j] - imputer.centre(j)) / imputer.spread(j)) - imputer.mean(j);
  });
}

// P_MM^-1 b
Vector solve_on_gaps(const Matrix& precision, const RowList& gaps, Vector b) {
  Matrix block = precision(gaps, gaps);
  if (!linalg::cholesky_in_place(block)) return Vector::Zero(b.size());
  linalg::solve_cholesky(block, b);
  return b;
}

// Refills the gaps of each column of `offsets`, a row of the table, and returns each cell's squared error as
// predicted from the others. The rows have been scaled so that the precision is (offsets offsets' +
// ridge)^-1; without row v it is P + q q', with q = P v / sqrt(1 - v' P v).
Matrix refill(Matrix& offsets, const std::vector<RowList>& gaps, const Matrix& precision) {
  Matrix errors = linalg::times(precision, offsets);
  parallel_for(offsets.cols(), [&](Index i) {
    const RowList& own = gaps[i];
    Vector pull = errors.col(i);
    const double rest = std::max(1 - pull.dot(offsets.col(i)), 1e-12);
    const Vector q = pull / std::sqrt(rest);
    pull /= rest;
    if (!own.empty()) {
      const Vector along = solve_on_gaps(precision, own, q(own));
      const Vector step = -along / std::sqrt(rest) / (1 + along.dot(q(own)));
      offsets(own, i) += step;
      pull += precision(Eigen::all, own).lazyProduct(step) + q * q(own).dot(step);
    }
    errors.col(i) = pull.cwiseQuotient(precision.diagonal() + q.cwiseAbs2()).cwiseAbs2();
  });
  return errors;
}

void fit_precision(Imputer& imputer, const RowMatrix& rows, const Vector& shares) {
  Matrix offsets(rows.cols(), rows.rows());
  std::vector<RowList> gaps;
  for (Index i = 0; i < rows.rows(); ++i) {
    offsets.col(i) = std::sqrt(shares(i)) * offsets_of(imputer, rows.row(i).data());
    gaps.push_back(gaps_of(rows.row(i).data(), imputer.spread));
  }
  const Eigen::ArrayXd variances = offsets.rowwise().squaredNorm().array() + 1e-100;
  double least = std::numeric_limits<double>::infinity();
  for (int step = 0; step < kRidgeSteps; ++step) {
    Matrix precision = linalg::times_transpose(offsets, offsets);
    precision.diagonal().array() += std::exp2(-step) * variances;
    if (!linalg::invert_in_place(precision)) break;
    const Eigen::ArrayXd errors = refill(offsets, gaps, precision).rowwise().sum();
    const double score = (errors / variances + 1e-12).log().mean();
    if (score > least - 1e-3) break;
    least = score;
    imputer.precision = std::move(precision);
  }
}

}  // namespace

RowMatrix Imputer::filled(RowMatrix x) const {
  for (Index i = 0; i < x.rows(); ++i) {
    const RowList gaps = gaps_of(x.row(i).data(), spread);
    if (gaps.empty()) continue;
    Vector v = mean(gaps);
    if (precision.size() > 0) {
      const Vector offsets = offsets_of(*this, x.row(i).data());
      v -= solve_on_gaps(precision, gaps, precision(Eigen::all, gaps).transpose().lazyProduct(offsets));
    }
    for (Index g = 0; g < v.size(); ++g) {
      const Index j = gaps[g];
      x(i, j) = std::clamp(centre(j) + spread(j) * std::sinh(v(g)), low(j), high(j));
    }
  }
  return x;
}

Imputer fit_imputer(const Rows& x, const Sample& sample, const RowList& categorical) {
  Context::begin_stage("imputation");
  const RowList drawn = sample.draw(kImputerRows, Stream::pilot);
  const RowMatrix rows = sample.gather_rows(x, drawn);
  const Vector weights = sample.gather(sample.weights(), drawn);
  const Vector zeros = Vector::Zero(x.cols());
  Imputer imputer{zeros, zeros, zeros, zeros, zeros, {}};
  for (Index j = 0; j < x.cols(); ++j) {
    if (std::ranges::count(categorical, j) > 0) continue;
    RowList seen = rows_with_weight((!rows.col(j).array().isNaN()).cast<double>());
    Vector values = rows(seen, j);
    Vector counts = weights(seen);
    if (seen.empty()) {  // its few values may all lie outside the subsample
      seen = rows_with_weight(x.col(j).array().isNaN().select(0.0, sample.weights()));
      values = sample.gather(x.col(j), seen);
      counts = sample.gather(sample.weights(), seen);
    }
    if (values.size() == 0) {
      throw DataError(fmt::format("column {} of x has no value to impute from; leave it out", j + 1));
    }
    const double centre = imputer.centre(j) = median(values, counts);
    const double spread = imputer.spread(j) = kLinearPart * robust_scale(values, counts);
    imputer.low(j) = values.minCoeff();
    imputer.high(j) = values.maxCoeff();
    imputer.mean(j) = ((values.array() - centre) / spread).asinh().matrix().dot(counts) / counts.sum();
  }
  if (x.cols() <= kJointColumns) fit_precision(imputer, rows, weights / weights.sum());
  return imputer;
}

}  // namespace gramian::detail
