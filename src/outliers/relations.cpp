#include "outliers/relations.hpp"

#include "core/quantile.hpp"
#include "data/rows.hpp"
#include "linalg/linalg.hpp"
#include "outliers/alarm_limit.hpp"
#include "select/held_out_plan.hpp"

namespace gramian::detail {
namespace {

constexpr double kWeightOfAll = 0.3;
constexpr double kRelationRidge =
    1e-3;                    // of a column's standard deviation: how exact a relation is taken to be
constexpr double kFall = 8;  // the power by which a score falls below its limit

// Each column's squared error given the others, and then the distance.
std::pair<Matrix, Vector> errors_under(const Mahalanobis& law, const Rows& x) {
  Matrix y = (x.rowwise() - law.centre.transpose()) * law.ridge.cwiseInverse().asDiagonal();
  y = y.array().isNaN().select(0.0, y.cwiseMax(-1e100).cwiseMin(1e100));  // a code may be missing
  const Matrix pulls =
      y - linalg::times_transpose(linalg::times(y, law.axes) * law.gains.asDiagonal(), law.axes);
  const Vector precisions = (1 - linalg::times(law.axes.cwiseAbs2(), law.gains).array()).max(1e-12);
  Matrix errors = pulls.cwiseAbs2() * precisions.cwiseInverse().asDiagonal();
  Vector distances =
      errors.rowwise().maxCoeff() + kWeightOfAll * y.cwiseProduct(pulls).rowwise().sum().cwiseMax(0);
  return {std::move(errors), std::move(distances)};
}

// With few rows for the columns, relations appear by chance, so the ridge grows.
Vector ridges_for(const Rows& x, const Vector& weights) {
  const Vector shares = weights / weights.sum();
  const Matrix offsets = x.rowwise() - shares.transpose().lazyProduct(x);
  const Vector spreads = (shares.cwiseSqrt().asDiagonal() * offsets).colwise().stableNorm();
  const double crowding = std::pow(static_cast<double>(x.cols()) / static_cast<double>(x.rows()), 2);
  return (spreads.array() > 1e-12 * x.cwiseAbs().colwise().maxCoeff().transpose().array())
      .select(std::max(kRelationRidge, std::min(crowding, 1.0)) * spreads, 1e100);
}

}  // namespace

Vector Relations::scores(const Rows& x) const {
  const Eigen::ArrayXd ratios = (errors_under(law, x).second / limit).array().sqrt();
  return (ratios > 1).select(ratios, ratios.pow(kFall));
}

void Relations::share_out(const Rows& x, const Vector& own, Eigen::Ref<Matrix> shares) const {
  const Matrix errors = errors_under(law, x).first;
  for (const Index i : rows_with_weight(scores(x) - own)) {
    shares.row(i) = errors.row(i) / (errors.row(i).sum() + 1e-300);
  }
}

std::optional<Relations> fit_relations(RowMatrix x, const Sample& sample, const RowList& ignored,
                                       double chance) {
  if (sample.times() == nullptr || x.cols() > kMostSpelledOutColumns || x.cols() < std::ssize(ignored) + 2) {
    return std::nullopt;
  }
  x(Eigen::indexing::all, ignored).setZero();
  const Vector& weights = sample.weights();
  const RowList live = sample.live();
  const Vector ridges = ridges_for(take_rows(x, live), weights(live));
  const auto law_of = [&](const RowList& rows) {
    return fit_mahalanobis(Matrix(take_rows(x, rows)), weights(rows), ridges);
  };
  const Matrix no_targets(x.rows(), 0);
  Vector distances = Vector::Zero(x.rows());
  for (const Split& split : HeldOutPlan(x, no_targets, sample).fold_splits(kLimitFolds)) {
    const RowList held = rows_with_weight(split.is_held.cast<double>());
    distances(held) =
        errors_under(law_of(rows_with_weight(split.is_fitted.cast<double>())), take_rows(x, held)).second;
  }
  Relations relations{law_of(live), alarm_limit(distances, observation_counts(weights), chance)};
  return relations.limit > 0 ? std::optional(std::move(relations)) : std::nullopt;
}

}  // namespace gramian::detail
