// After each step, the correlations are reduced to factors and a diagonal: an eigenvalue mu becomes
// mu - tau^2 / mu, or 0. The threshold tau starts at the largest and is halved for as long as held-out cells
// are predicted better. So a narrow table gets its full matrix, and a wide one as many factors as it can
// bear.
#include "cells/gaussian_law.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "core/context.hpp"
#include "core/quantile.hpp"
#include "core/random.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// Of the cells of the column with most gaps; others lose fewer, since their errors matter less.
constexpr double kHeldShare = 0.15;
constexpr double kMostHeldInRow = 40;  // a row's cost is the cube of its gaps
constexpr int kMostThresholds = 24;
constexpr int kStepsAtThreshold = 2;
constexpr int kFinalSteps = 8;
constexpr double kClearlyWorse = 0.01;      // in the mean log error
constexpr std::array kRidgePowers{-24, 8};  // of 2
constexpr double kLeastVariance = 1e-12;

struct Scatter {
  Vector mean;
  Matrix matrix;
};

struct Thresholded {
  GaussianLaw law;
  Vector eigenvalues;  // of the correlations, before the threshold
};

Thresholded thresholded(const Scatter& scatter, double threshold) {
  const Vector per_scale = (scatter.matrix.diagonal().array() + kLeastVariance).rsqrt();
  const Spectrum pairs =
      linalg::symmetric_eigen(per_scale.asDiagonal() * scatter.matrix * per_scale.asDiagonal());
  const Eigen::ArrayXd kept = pairs.values.head((pairs.values.array() > threshold).count());
  Matrix model = Matrix::Zero(per_scale.size(), per_scale.size());
  if (kept.size() > 0) {
    model = linalg::compose({kept - threshold * threshold / kept, pairs.vectors.leftCols(kept.size())});
  }
  model.diagonal().fill(1 + 1e-9);
  if (!linalg::invert_in_place(model)) {
    throw NumericalError("the columns' correlations could not be inverted");
  }
  return {{scatter.mean, per_scale.asDiagonal() * model * per_scale.asDiagonal()}, pairs.values};
}

// What a law expects of some rows.
struct Expectation {
  Matrix rows;
  Scatter scatter;  // the next step's
};

Expectation expect(const GaussianLaw& law, const Matrix& rows, const std::vector<GapPattern>& patterns,
                   const Vector& counts) {
  const Index d = rows.cols();
  Expectation next{rows, {{}, Matrix::Zero(d, d)}};
  law.fill(next.rows, patterns);
  Matrix& sum = next.scatter.matrix;
  const Partition parts(std::ssize(patterns), std::max<Index>(256, d));
  parallel_ordered(parts.count(), [&](Index i) {
    Matrix part = Matrix::Zero(d, d);
    for (Index p = parts[i].begin; p < parts[i].begin + parts[i].size; ++p) {
      const GapPattern& pattern = patterns[p];
      Matrix left = law.precision(pattern.columns, pattern.columns);
      if (!linalg::invert_in_place(left)) continue;
      part(pattern.columns, pattern.columns) += counts(pattern.rows).sum() * left;
    }
    return [&sum, part = std::move(part)] { sum += part; };
  });
  next.scatter.mean = linalg::transpose_times(next.rows, counts);
  const Matrix scaled =
      counts.cwiseSqrt().asDiagonal() * (next.rows.rowwise() - next.scatter.mean.transpose());
  sum += linalg::transpose_times(scaled, scaled);
  return next;
}

Scatter independent_columns(const Matrix& rows, const Vector& counts) {
  const auto is_gap = rows.array().isNaN();
  const Vector seen = linalg::transpose_times((!is_gap).cast<double>().matrix(), counts);
  const auto mean_of = [&](const Eigen::ArrayXXd& values) -> Vector {
    return linalg::transpose_times(is_gap.select(0.0, values).matrix(), counts).cwiseQuotient(seen);
  };
  const Vector mean = mean_of(rows);
  return {mean, mean_of((rows.rowwise() - mean.transpose()).cwiseAbs2()).asDiagonal()};
}

// 1 for a cell to hold out. The draw goes by a row's rank, so that neither order, copies nor units change it.
Eigen::ArrayXXd held_cells(const Matrix& rows, const Vector& counts) {
  const auto is_gap = rows.array().isNaN();
  Vector chances = linalg::transpose_times(is_gap.cast<double>().matrix(), counts);
  if (chances.isZero(0)) chances.setOnes();
  chances *= std::min(kHeldShare / chances.maxCoeff(), kMostHeldInRow / chances.sum());
  const Matrix marked = is_gap.select(std::numeric_limits<double>::infinity(), rows);
  Eigen::ArrayXXd held(rows.rows(), rows.cols());
  std::uint64_t rank = 0;
  Index last = -1;
  for (const Index row : lexicographic_order(RowMatrix(rows))) {
    if (last >= 0 && marked.row(row) != marked.row(last)) ++rank;
    last = row;
    Random random(rank);
    for (Index j = 0; j < rows.cols(); ++j) {
      held(row, j) = random.uniform() < chances(j) && !is_gap(row, j) ? 1 : 0;
    }
  }
  return held;
}

struct Choice {
  Scatter scatter;
  double threshold;
};

Choice choose_threshold(const Matrix& rows, const Vector& counts) {
  const Eigen::ArrayXXd held = held_cells(rows, counts);
  const Matrix shown = (held > 0).select(std::numeric_limits<double>::quiet_NaN(), rows);
  const std::vector<GapPattern> patterns = gap_patterns(shown);
  const Vector held_counts = linalg::transpose_times(held.matrix(), counts);
  Scatter scatter = independent_columns(rows, counts);
  Choice best{scatter, static_cast<double>(rows.cols())};
  double least = std::numeric_limits<double>::infinity();
  double threshold = best.threshold;
  for (int trial = 0; trial < kMostThresholds && held_counts.sum() > 0; ++trial) {
    Thresholded model;
    Expectation filled;
    for (int step = 0; step < kStepsAtThreshold; ++step) {
      model = thresholded(scatter, threshold);
      filled = expect(model.law, shown, patterns, counts);
      scatter = filled.scatter;
    }
    const Matrix errors = (held > 0).select((filled.rows - rows).cwiseAbs2(), 0.0);
    const Vector mean_errors =
        linalg::transpose_times(errors, counts).cwiseQuotient(held_counts.cwiseMax(1e-300));
    const double score =
        held_counts.dot((mean_errors.array() + kLeastVariance).log().matrix()) / held_counts.sum();
    if (score < least) {
      least = score;
      best = {scatter, threshold};
    }
    if (score > least + kClearlyWorse || threshold < model.eigenvalues.minCoeff() / 8) break;
    threshold = std::min(threshold, std::max(model.eigenvalues(0), 1.0)) / 2;
  }
  return best;
}

}  // namespace

std::vector<GapPattern> gap_patterns(const Matrix& rows) {
  std::map<RowList, RowList> groups;
  for (Index i = 0; i < rows.rows(); ++i) {
    RowList columns;
    for (Index j = 0; j < rows.cols(); ++j) {
      if (std::isnan(rows(i, j))) columns.push_back(j);
    }
    if (!columns.empty()) groups[std::move(columns)].push_back(i);
  }
  std::vector<GapPattern> patterns;
  patterns.reserve(groups.size());
  for (auto& [columns, members] : groups) patterns.push_back({columns, std::move(members)});
  return patterns;
}

Matrix GaussianLaw::factor_on(const RowList& columns) const {
  Matrix factor = precision(columns, columns);
  if (!linalg::cholesky_in_place(factor)) {
    throw NumericalError("the cell model's precision is not positive definite");
  }
  return factor;
}

void GaussianLaw::fill(Matrix& rows, const std::vector<GapPattern>& patterns) const {
  Matrix offsets = rows.array().isNaN().select(0.0, rows.rowwise() - mean.transpose());
  const Matrix pulls = linalg::times(offsets, precision);
  parallel_ranges(std::ssize(patterns), 64, [&](Range r) {
    for (Index p = r.begin; p < r.begin + r.size; ++p) {
      const GapPattern& pattern = patterns[p];
      Matrix steps = -pulls(pattern.rows, pattern.columns).transpose();
      linalg::solve_cholesky(factor_on(pattern.columns), steps);
      offsets(pattern.rows, pattern.columns) = steps.transpose();
    }
  });
  rows = offsets.rowwise() + mean.transpose();
}

void GaussianLaw::add_noise(Matrix& rows, const std::vector<GapPattern>& patterns,
                            std::vector<Random>& noise) const {
  for (const GapPattern& pattern : patterns) {
    Matrix draws(std::ssize(pattern.columns), std::ssize(pattern.rows));
    for (Index i = 0; i < draws.cols(); ++i) {
      for (double& draw : draws.col(i)) draw = noise[pattern.rows[i]].normal();
    }
    linalg::solve_lower(factor_on(pattern.columns), linalg::Op::transposed, draws);
    rows(pattern.rows, pattern.columns) += draws.transpose();
  }
}

// With P = (R + ridge)^-1, column j's residual from the others has the mean square (P R P)_jj / P_jj^2. So
// one decomposition of the correlations R serves every ridge, and generalised cross-validation chooses it.
GaussianLaw fit_law_of_whole_rows(const Matrix& rows, const Vector& counts) {
  const Vector mean = linalg::transpose_times(rows, counts);
  const Matrix offsets = counts.cwiseSqrt().asDiagonal() * (rows.rowwise() - mean.transpose());
  const Matrix scatter = linalg::transpose_times(offsets, offsets);
  const Vector per_scale = (scatter.diagonal().array() + kLeastVariance).rsqrt();
  const Spectrum pairs = linalg::symmetric_eigen(per_scale.asDiagonal() * scatter * per_scale.asDiagonal());
  const Eigen::ArrayXd values = pairs.values.cwiseMax(0);
  const Matrix squares = pairs.vectors.cwiseAbs2();
  const auto score = [&](int power) {
    const Eigen::ArrayXd inverses = (values + std::ldexp(1.0, power)).inverse();
    const Eigen::ArrayXd left = linalg::times(squares, (values * inverses.square()).matrix()).array() /
                                linalg::times(squares, inverses.matrix()).array().square();
    const double freedom = 1 - ((values * inverses).sum() + 1) / static_cast<double>(rows.rows());
    return (left + kLeastVariance).log().mean() - 2 * std::log(std::max(freedom, 1e-300));
  };
  int best = kRidgePowers[1];
  double least = score(best);
  for (int power = best - 1; power >= kRidgePowers[0]; --power) {
    if (const double found = score(power); found < least) std::tie(best, least) = std::pair(power, found);
  }
  const double ridge = std::ldexp(1.0, best);
  const Matrix inverse = linalg::compose({(1 + ridge) / (values + ridge), pairs.vectors});
  return {mean, per_scale.asDiagonal() * inverse * per_scale.asDiagonal()};
}

GaussianLaw fit_gaussian_law(const Matrix& rows, const Vector& counts) {
  Choice choice = choose_threshold(rows, counts);
  const std::vector<GapPattern> patterns = gap_patterns(rows);
  for (int step = 0; step < kFinalSteps; ++step) {
    choice.scatter =
        expect(thresholded(choice.scatter, choice.threshold).law, rows, patterns, counts).scatter;
  }
  return thresholded(choice.scatter, choice.threshold).law;
}

}  // namespace gramian::detail
