// A robust model alternates between repairing the rows and fitting its law to them. The first round is
// linear, and its rows give the centres of the local means.
//
// Real values survive because a column's tolerance is at least what its own values show to be usual: a step
// between whole numbers, the residual of a cell that is not 0 in a sparse column, or that of a group of rows.
#include "cells/fit_cells.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/checks.hpp"
#include "core/context.hpp"
#include "core/quantile.hpp"
#include "linalg/k_means.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

// For missing cells alone, one law is fitted by maximum likelihood. Its correlations are within 0.015, and a
// step takes a few seconds at this width.
constexpr Index kImputerRows = 5000;
constexpr Index kJointColumns = 2000;

constexpr Index kFewestCellRows = 20;
constexpr Index kRobustRows = 2000;  // a group of 1% has twenty
constexpr Index kLawColumns = 256;   // so that time and memory grow with the width, and not with its square
constexpr int kRounds = 4;
constexpr Index kMostCentres = 32;
constexpr Index kRowsForCentre = 25;
constexpr double kFewestInGroup = 5;
constexpr double kFar = 3;  // standard deviations
constexpr double kRidge = 0.05;
// Of a column's variance, added to that of its residuals. A smaller error does not harm a kernel.
constexpr double kHarmlessShare = 0.05;

// The subsample, and for a column that is blank throughout it, the rows in which it is not; for a constant
// one, the first few.
RowList rows_to_learn_from(const AnyRows& x, const Sample& sample, Index size) {
  RowList drawn = sample.draw(size, Stream::pilot);
  const RowMatrix rows = gather_dense(sample, x, drawn);
  for (Index j = 0; j < x.cols() && size < sample.live_rows(); ++j) {
    const double least = rows.col(j).minCoeff<Eigen::PropagateNumbers>();
    if (least < rows.col(j).maxCoeff<Eigen::PropagateNumbers>()) continue;
    const Eigen::ArrayXd column = column_of(x, j);
    RowList others = rows_with_weight((column.isNaN() || column == least).select(0.0, sample.weights()));
    const Index room = kRowsForCentre - sample.count_before(std::ssize(others));
    if (!std::isnan(least)) others.resize(std::clamp<Index>(room, 0, std::ssize(others)));
    drawn.insert(drawn.end(), others.begin(), others.end());
  }
  std::ranges::sort(drawn);
  drawn.erase(std::unique(drawn.begin(), drawn.end()), drawn.end());
  return drawn;
}

// Of the fewest runs of at most so many columns. A model file needs all but the last to be equally wide.
Index run_width(Index columns, Index most) {
  const Index runs = (columns + most - 1) / most;
  return (columns + runs - 1) / runs;
}

// For each column, the residual that a group of rows shares, in standard deviations; or 0. Wild cells strike
// columns independently, and scatter. So far residuals are a group's if more of them lie close together than
// twice the rate of far ones in other columns, either among their own rows or among the rest, and four
// standard errors above that rate.
Vector group_residuals(const RowMatrix& residuals, const Vector& shares, double contamination) {
  const Matrix far = (residuals.array().abs() > kFar).cast<double>();
  const Vector far_in_row = far.rowwise().sum();
  const double least = std::max({kFewestInGroup / static_cast<double>(shares.size()), 0.01, contamination});
  Vector found = Vector::Zero(far.cols());
  for (Index j = 0; j < far.cols(); ++j) {
    const RowList rows = rows_with_weight(far.col(j));
    const auto rate_among = [&](const Vector& weights) {
      return (weights.dot(far_in_row - far.col(j)) + 2 / static_cast<double>(shares.size())) /
             (weights.sum() * static_cast<double>(std::max<Index>(far.cols() - 1, 1)) + 1e-300);
    };
    const Vector own = shares.cwiseProduct(far.col(j));
    const double rate = std::min(rate_among(own), rate_among(shares - own));
    const double chance = rate + std::max(rate, 4 * std::sqrt(rate / static_cast<double>(shares.size())));
    const Eigen::ArrayXd values = residuals(rows, j);
    const Eigen::ArrayXd weights = shares(rows);
    for (const double t : values) {
      const auto is_near = (values - t).abs() < 2;
      if (is_near.count() > kFewestInGroup && is_near.select(weights, 0.0).sum() > std::max(chance, least)) {
        found(j) = std::max(found(j), std::abs(t));
      }
    }
  }
  return found;
}

// The rarer residuals of 3 to 6 deviations are, beyond a Gaussian law's 0.27%, the larger a residual must be
// for its cell to be as likely wild as sound. It runs from 2 to 4.2.
double limit_for(const JudgedCells& cells, const Vector& shares) {
  const Eigen::ArrayXXd sizes = cells.residuals.array().abs();
  const double rate = shares.dot((sizes > kFar && sizes < 2 * kFar).cast<double>().rowwise().mean().matrix());
  return std::sqrt(2 * std::log(0.22 / std::clamp(rate - 0.0027, 3e-5, 0.03)));
}

// The most frequent value, such as the 0 of an ingredient, if a fifth of the rows have it: more than wild
// cells can.
double common_value(const Vector& values, const Vector& shares) {
  const RowList order = ascending_order(values.array().isNaN().select(1e300, values));
  double best = std::numeric_limits<double>::quiet_NaN();
  double most = 0.2;
  double share = 0;
  for (Index k = 0, first = 0; k < values.size(); ++k) {
    if (values(order[k]) != values(order[first])) {
      first = k;
      share = 0;
    }
    share += shares(order[k]);
    if (share <= most || static_cast<double>(k - first) < kFewestInGroup) continue;
    most = share;
    best = values(order[k]);
  }
  return best;
}

class RobustFit {
 public:
  RobustFit(ColumnWarps warps, const MergedRows& rows, const CellPlan& plan)
      : plan_(plan),
        model_{std::move(warps)},
        warped_(model_.warps.forward(rows.values)),
        shares_(rows.weights / rows.weights.sum()),
        least_deviation_(warped_.cols()),
        local_(RowMatrix::Zero(warped_.rows(), warped_.cols())),
        followed_(Vector::Zero(warped_.cols())) {
    const auto is_missing = warped_.array().isNaN();
    const double reach = kFar * ColumnWarps::kDeviation;
    cells_ = {
        is_missing.select(0.0, warped_.cwiseMax(-reach).cwiseMin(reach)), (!is_missing).cast<double>(), {}};
    Vector common(warped_.cols());
    for (Index j = 0; j < warped_.cols(); ++j) {
      common(j) = common_value(warped_.col(j), shares_);
      const auto sizes = warped_.col(j).array().abs();
      const double step = (sizes > 0).select(sizes, 1e300).minCoeff();
      least_deviation_(j) = step < 1e300 ? std::max(step, 1e-6) : 1e-6;
    }
    model_.tolerance = {Vector::Zero(warped_.cols()), Vector(warped_.cols()), common, kFar};
  }

  CellModel run(std::uint64_t seed) && {
    refit();
    const Vector shared = group_residuals(cells_.residuals, shares_, plan_.contamination);
    if (!shared.isZero(0)) {
      least_deviation_ = least_deviation_.cwiseMax(shared.cwiseProduct(tolerance().deviation) / 2);
      refit();
    }
    fit_local_means(seed);
    for (int round = 1; round < kRounds; ++round) refit();
    // A fit from other extreme cells must not make a value more extreme than nearly all sound ones.
    ColumnWarps& warps = model_.warps;
    for (Index j = 0; j < warped_.cols(); ++j) {
      const Vector values = cells_.values.col(j);
      warps.low(j) =
          std::clamp(warps.backward(j, quantile(values, shares_, 0.01)), warps.low(j), warps.high(j));
      warps.high(j) =
          std::clamp(warps.backward(j, quantile(values, shares_, 0.99)), warps.low(j), warps.high(j));
    }
    return std::move(model_);
  }

 private:
  CellTolerance& tolerance() { return model_.tolerance.value(); }

  [[nodiscard]] Vector variances() const {
    const Matrix values = cells_.values;
    const Vector mean = linalg::transpose_times(values, shares_);
    return linalg::transpose_times((values.rowwise() - mean.transpose()).cwiseAbs2(), shares_).array() +
           1e-14;
  }

  void fit_local_means(std::uint64_t seed) {
    const Index count = std::min(kMostCentres, warped_.rows() / kRowsForCentre);
    if (count < 2) return;
    const Vector unit = variances().cwiseSqrt();
    const linalg::Centroids found =
        linalg::k_means(cells_.values * unit.cwiseInverse().asDiagonal(), shares_, {count, 1, 5, seed});
    Vector members = Vector::Zero(found.centres.rows());
    for (const Index label : found.labels) ++members(label);
    const RowList kept = rows_with_weight((members.array() >= kFewestInGroup).cast<double>());
    // The squared distances of a centre's own rows differ by about this much.
    const double temperature = found.error / std::sqrt(static_cast<double>(unit.size())) + 1e-9;
    model_.means = {take(found.centres, kept) * unit.asDiagonal(), unit, temperature};
    local_ = model_.means.of(warped_);
    // A cell helps to choose its own local mean, which follows it by twice their variance over the
    // temperature.
    const Matrix squares =
        linalg::transpose_times(model_.means.shares_of(warped_), model_.means.centres.cwiseAbs2());
    const Vector spread = linalg::transpose_times(squares - Matrix(local_.cwiseAbs2()), shares_);
    followed_ = (2 / temperature * spread.cwiseQuotient(unit.cwiseAbs2())).cwiseMin(0.5);
  }

  void refit() {
    const Matrix offsets = cells_.values - local_;
    const Vector whole = variances();
    const Index d = offsets.cols();
    // With more columns for its rows, a law would fit each wild cell by the others.
    const Index most = std::clamp<Index>(offsets.rows() / 4, 12, kLawColumns);
    const Index width = run_width(d, most);
    model_.laws.clear();
    for (Index first = 0; first < d; first += width) {
      const Range columns{first, std::min(width, d - first)};
      model_.laws.push_back(fit_law(offsets.middleCols(first, columns.size), columns, whole));
    }
    cells_.residuals.resize(warped_.rows(), d);
    parallel_ranges(warped_.rows(), 256, [&](Range r) {
      const JudgedCells part = model_.judge(warped_.middleRows(r.begin, r.size));
      cells_.values.middleRows(r.begin, r.size) = part.values;
      cells_.weights.middleRows(r.begin, r.size) = part.weights;
      cells_.residuals.middleRows(r.begin, r.size) = part.residuals;
    });
    tolerance().limit = limit_for(cells_, shares_);
  }

  [[nodiscard]] Matrix covariance_of(const Matrix& offsets) const {
    if (!plan_.estimator) return linalg::transpose_times(offsets, shares_.asDiagonal() * offsets);
    Matrix found = plan_.estimator(offsets, shares_ * static_cast<double>(shares_.size()));
    check_option(found.rows() == offsets.cols() && found.cols() == offsets.cols() && found.allFinite(),
                 "estimator", "custom",
                 fmt::format("it must return a finite {0} x {0} matrix", offsets.cols()));
    return found;
  }

  // Sets the tolerance of these columns too, from residuals as they would be without their own row.
  GaussianLaw fit_law(Matrix offsets, Range columns, const Vector& whole_variances) {
    auto deviation = tolerance().deviation.segment(columns.begin, columns.size);
    const auto whole = whole_variances.segment(columns.begin, columns.size);
    const Eigen::ArrayXXd weights = cells_.weights.middleCols(columns.begin, columns.size);
    const Vector mean = linalg::transpose_times(offsets, shares_);
    offsets.rowwise() -= mean.transpose();
    Matrix precision = covariance_of(offsets);
    // A repaired cell lacks its residual.
    const Vector replaced = linalg::transpose_times((1 - weights).square().matrix(), shares_);
    const Vector own = precision.diagonal() + replaced.cwiseProduct(deviation.cwiseAbs2().cwiseMin(whole));
    const double ridge =
        kRidge + 0.2 * static_cast<double>(columns.size) / static_cast<double>(offsets.rows());
    precision.diagonal() = (1 + ridge) * own + 1e-3 * whole;
    if (!linalg::invert_in_place(precision)) {
      throw NumericalError("the columns' correlations could not be inverted");
    }

    const Eigen::ArrayXXd pulls = linalg::times(offsets, precision);
    const Eigen::ArrayXd left = (1 - shares_.array() * (pulls * offsets.array()).rowwise().sum()).max(0.1);
    for (Index j = 0; j < columns.size; ++j) {
      const Eigen::ArrayXd counts =
          (warped_.col(columns.begin + j).array() != 0).select(shares_.array() * weights.col(j), 0.0);
      const double square = (counts * (pulls.col(j) / (left * precision(j, j))).square()).sum() /
                            ((counts * weights.col(j)).sum() + 1e-300);
      deviation(j) =
          std::max(std::sqrt(std::min(square / std::pow(1 - followed_(columns.begin + j), 2), 1e6) +
                             kHarmlessShare * whole(j)),
                   least_deviation_(columns.begin + j));
    }
    tolerance().reach.segment(columns.begin, columns.size) = kFar * own.cwiseSqrt().cwiseMax(deviation);
    return {mean, precision};
  }

  const CellPlan& plan_;
  CellModel model_;
  RowMatrix warped_;
  Vector shares_;
  Vector least_deviation_;
  RowMatrix local_;  // the local means
  Vector followed_;  // for each column, how far they move with its cells
  JudgedCells cells_;
};

// Every model learns these, in case new rows have gaps. So they must cost little.
std::vector<GaussianLaw> laws_of_whole_rows(const MergedRows& distinct) {
  const Index d = distinct.values.cols();
  const Index width = run_width(d, kLawColumns);
  std::vector<GaussianLaw> laws((d + width - 1) / width);
  parallel_for(std::ssize(laws), [&](Index k) {
    laws[k] = fit_law_of_whole_rows(distinct.values.middleCols(k * width, std::min(width, d - k * width)),
                                    distinct.weights / distinct.weights.sum());
  });
  return laws;
}

}  // namespace

bool can_judge_cells(const AnyRows& x, const Sample& sample) {
  if (is_wide_sparse(x) || x.cols() < 2 || sample.live_rows() < kFewestCellRows) return false;
  if (x.cols() <= kMostSpelledOutColumns) return true;
  return (gather_dense(sample, x, sample.draw(200, Stream::pilot)).array() == 0).cast<double>().mean() < 0.9;
}

CellModel fit_cell_model(const AnyRows& x, const Sample& sample, const CellPlan& plan) {
  Context::begin_stage("cells");
  const bool is_wide = plan.has_gaps && x.cols() > kJointColumns;
  const bool is_robust = plan.finds_wild_cells || is_wide;
  // Fewer rows if they are very wide, so that a copy stays within 32 MB.
  const Index size =
      is_robust || !plan.has_gaps ? std::clamp<Index>(4'000'000 / x.cols(), 200, kRobustRows) : kImputerRows;
  const RowList drawn = rows_to_learn_from(x, sample, size);
  RowMatrix rows = gather_dense(sample, x, drawn);
  for (auto column : rows.colwise()) {
    if (column.array().isNaN().all()) column.setZero();  // without any value, it is a constant one
  }
  const Vector weights = sample.gather(sample.weights(), drawn);
  if (is_robust) {
    const MergedRows distinct = merge_copies(rows, weights);
    const bool has_enough = distinct.values.rows() >= kFewestCellRows;
    if (has_enough || is_wide) {
      CellModel model = RobustFit(fit_column_warps(rows, weights, plan.categorical, true), distinct, plan)
                            .run(sample.seed());
      if (!has_enough) model.tolerance.reset();
      return model;
    }
  }
  CellModel model{fit_column_warps(rows, weights, plan.categorical, false)};
  if (plan.has_gaps) {
    model.laws = {fit_gaussian_law(model.warps.forward(rows), weights / weights.sum())};
  } else {
    model.laws = laws_of_whole_rows(merge_copies(model.warps.forward(rows), weights));
  }
  return model;
}

}  // namespace gramian::detail
