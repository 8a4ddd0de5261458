#include "estimators/variances.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "features/subsample.hpp"
#include "gram/nonlinear_shrinkage.hpp"
#include "linalg/linalg.hpp"
#include "robust/constants.hpp"

namespace gramian::detail {

namespace {

// From the means of t, t^3 and t^4, where that of t^2 is 1. Only for two values is t^2 a linear function of
// t.
Vector two_valued(const Matrix& powers) {
  const Eigen::ArrayXd mean = powers.col(0);
  const Eigen::ArrayXd variance = 1 - mean.square();
  const Eigen::ArrayXd covariance = powers.col(1).array() - mean;  // of t and t^2
  const Eigen::ArrayXd fourth = powers.col(2);
  return (fourth > 0 && variance * (fourth - 1) - covariance.square() < 1e-9 * fourth).cast<double>();
}

// Whether a column that varies on both sides of some value stays at it for a fifth of the rows in a row.
bool is_halted(const Vector& column) {
  constexpr Index kShortestHalt = 20;
  const Index n = column.size();
  Index longest = 0;
  Index changes = 0;
  double value = 0;
  for (Index i = 1, run = 1; i < n; ++i) {
    run = column(i) == column(i - 1) ? run + 1 : 1;
    changes += run == 1 ? 1 : 0;
    if (run > longest) value = column(i);
    longest = std::max(longest, run);
  }
  const Index others = (column.array() != value).count();
  // Among ties that are scattered, or steps that are sorted, a long run is no news.
  return longest >= std::max(kShortestHalt, n / 5) && 2 * longest > n - others && 2 * changes > others &&
         column.minCoeff() < value && value < column.maxCoeff();
}

std::string listed_columns(RowList columns) {
  constexpr std::size_t kMostNamed = 10;
  const bool has_more = columns.size() > kMostNamed;
  if (has_more) columns.resize(kMostNamed);
  for (Index& column : columns) ++column;
  return fmt::format("{}{}", fmt::join(columns, ", "), has_more ? " and more" : "");
}

}  // namespace

RowClipping clip_rows(const Coordinates& z, const Vector& centre, const Vector& plain_energies,
                      const Vector& shares, double n) {
  const Vector per_energy = inverse_where_positive(plain_energies);
  const Matrix powers = z.sum_blocks(z.rank(), 3, [&](Range r, const Columns& block, Matrix& total) {
    const auto own = shares.segment(r.begin, r.size).array();
    for (Index j = 0; j < block.cols(); ++j) {
      const Eigen::ArrayXd t =
          (own > 0).select((block.col(j).array() - centre(j)) * std::sqrt(per_energy(j)), 0.0);
      total.row(j) +=
          Eigen::RowVector3d((own * t).sum(), (own * t.cube()).sum(), (own * t.square().square()).sum());
    }
  });
  const Vector is_flag = two_valued(powers);
  const Vector counted = per_energy.array() * (1 - is_flag.array());
  Vector norms(z.sample().rows());
  z.for_each_block([&](Range r, const Columns& block) {
    norms.segment(r.begin, r.size) =
        relative_squares(block, centre, counted, shares.segment(r.begin, r.size)).rowwise().sum().array() +
        is_flag.sum();
  });
  const double level = std::sqrt(z.sample().sum(shares.dot(norms.cwiseAbs2())) * n / kClippedRows);
  if (!(level > 0) || n < kFewestRobustRows) return {};
  return {norms, level / norms.array().max(level),
          (powers.col(2).array() - 1).max(0) / n * (1 - is_flag.array()), is_flag};
}

Vector shrunk_variances(const Vector& variances, const Vector& relative_noise) {
  const Vector live = (variances.array() > 0).cast<double>();
  const double mean = variances.sum() / live.sum();
  const Eigen::ArrayXd v = variances / mean;
  const Eigen::ArrayXd noise = relative_noise.array().max(1e-300);
  const double spread =
      std::max((((v - 1).square() - noise * v.square()) * live.array()).sum() / live.sum(), 0.0);
  const Eigen::ArrayXd pull = noise * v / (noise * v + spread + 1e-300);
  const Eigen::ArrayXd limit = (shrinking::kVarianceErrors * noise.sqrt()).exp();
  return mean * (v + pull * (1 - v)).max(v / limit).min(v * limit);
}

void warn_of_still_columns(const Coordinates& z, const Vector& weights, const EstimatorSettings& /*settings*/,
                           const Estimate& estimate, Diagnostics& diagnostics) {
  const RowList constant = rows_with_weight((estimate.moments.second.diagonal().array() == 0).cast<double>());
  if (!constant.empty()) {
    diagnostics.warn(Warning::Kind::data,
                     "the variance is 0 in column {}, so the matrix is singular, and a minimum-variance "
                     "portfolio would hold nothing else; leave out a constant column, or mark the rows of a "
                     "trading halt as missing",
                     listed_columns(constant));
  }
  const Subsample rows(z, weights, kMedianRows);
  const RowList halted = rows_with_weight(
      Vector::NullaryExpr(z.rank(), [&](Index j) { return is_halted(rows.z.col(j)) ? 1.0 : 0.0; }));
  if (halted.empty()) return;
  diagnostics.warn(
      Warning::Kind::data,
      "column {} stays at one value for a long stretch of rows, which makes it look calm; mark the rows "
      "of a trading halt or a stuck sensor as missing",
      listed_columns(halted));
}

void shrink_correlations(Matrix& covariance, const SampleSize& size, Diagnostics& diagnostics) {
  const RowList varying = rows_with_weight(inverse_where_positive(covariance.diagonal()));
  if (varying.size() < 2 || size.effective() < 2) return;
  const Matrix part = covariance(varying, varying);
  const Vector units = own_variances(part).cwiseSqrt();
  Matrix scaled = with_variances(part, part.diagonal().cwiseQuotient(units.cwiseAbs2()));
  diagnostics.estimate.shrinkage = shrink_nonlinearly(scaled, size);
  covariance(varying, varying) =
      towards_variances(units.asDiagonal() * scaled * units.asDiagonal(), part.diagonal());
}

}  // namespace gramian::detail
