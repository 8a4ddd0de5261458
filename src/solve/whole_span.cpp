#include "solve/whole_span.hpp"

#include <cmath>

#include "core/quantile.hpp"
#include "core/random.hpp"
#include "solve/patch_border.hpp"

namespace gramian::detail {
namespace {

constexpr double kGridRatio = 4;  // the error is nearly flat within a factor of 2 of the best lambda
// The noise of a mean row, over the kernel's variance: where a search starts unless more is known, and its
// ends.
constexpr double kUsualNoise = 1e-2;
constexpr double kLeastNoise = 1e-8;
constexpr double kMostNoise = 1e6;
// A row that was set aside keeps this much of a mean one's weight, so that it has a prediction like any
// other.
constexpr double kTraceOfWeight = 1e-9;
constexpr std::size_t kMostInverses = 3;  // a candidate and those on each side

Vector one_less_leverages(const Observations& rows, const Vector& unit_leverages) {
  return (1 - (rows.held.array() > 0).select(rows.held.cwiseProduct(unit_leverages), 0.0).array()).max(1e-9);
}

// The live rows of the whole sample, or what is equal just when they are.
RowMatrix comparable_rows(const AnyRows& x, const Sample& sample) {
  if (!is_wide_sparse(x)) return gather_dense(sample, x, sample.live());
  Matrix prints(x.rows(), 2);
  prints << fingerprints(x), fingerprints(x, 1);
  return sample.gather(prints, sample.live());
}

}  // namespace

DistinctRows distinct_rows(const Inputs& inputs, const RowList& originals) {
  const Sample& sample = inputs.sample;
  const RowList live = sample.live();
  RowMatrix x = comparable_rows(inputs.x, sample);
  for (Index i = 0; const Index original : originals) x.row(i++) = x.row(original);
  const auto are_equal = [&](Index i, Index j) {
    return (x.row(i).array() == x.row(j).array() || (x.row(i).array().isNaN() && x.row(j).array().isNaN()))
        .all();
  };
  RowList sorted;
  RowList numbers(x.rows());
  for (const Index i : lexicographic_order(x)) {
    if (sorted.empty() || !are_equal(i, sorted.back())) sorted.push_back(i);
    numbers[i] = std::ssize(sorted) - 1;
  }
  RowList of_row(sample.rows());
  for (Index i = 0; i < std::ssize(live); ++i) of_row[live[i]] = numbers[sample.first_live_row() + i];
  return {Pool(inputs, live).subset(sorted), std::move(of_row)};
}

WholeSpan::WholeSpan(DistinctRows rows, const Sample& sample, const SpanPlan& plan, bool intercept,
                     std::optional<double> first_guess)
    : sample_(sample),
      plan_(plan),
      intercept_(intercept),
      rows_(std::move(rows)),
      pattern_(pool(), plan.preconditioner, sample.seed()),
      unit_(pool().diagonal().mean() / static_cast<double>(pool().size())),
      last_regularization_(first_guess.value_or(kUsualNoise * unit_)) {}

const KernelOperator& WholeSpan::kernel() {
  if (!kernel_) kernel_.emplace(pool(), sample_, plan_.products);
  return *kernel_;
}

FeatureMap WholeSpan::map() const {
  if (!patches_) return pool().as_landmarks();
  FeatureMap local = pool().base();
  local.set_patches(patches_->patches());
  return local;
}

SmootherSource WholeSpan::smoothers() {
  return [this](const Vector& weights) { return smoother(weights); };
}

double WholeSpan::search(const std::function<double(double)>& score, double indifference) {
  double& at = last_regularization_;
  const double start = at;
  double best = score(at);
  for (const double step : {kGridRatio, 1 / kGridRatio}) {
    while (step > 1 ? at * step <= kMostNoise * unit_ : at <= start && at * step >= kLeastNoise * unit_) {
      const double next = score(at * step);
      // A larger lambda is the safe side, and takes fewer steps to solve at.
      if (!(next < best - (step > 1 ? 0 : indifference))) break;
      best = next;
      at *= step;
    }
  }
  return at;
}

std::shared_ptr<const SpanSmoother> WholeSpan::smoother(const Vector& weights) {
  if (!last_ || !sample_.everywhere(last_->row_weights() == weights)) {
    last_ = std::make_shared<const SpanSmoother>(*this, weights);
  }
  return last_;
}

bool WholeSpan::takes_patches(const Vector& noises, const std::function<double()>& explained) {
  if (std::exchange(plan_.may_use_patches, false)) {
    if (const auto border = sufficient_border(pattern_, noises, explained())) {
      patches_.emplace(pattern_, *border);
    }
  }
  return patches_.has_value();
}

SpanSmoother::SpanSmoother(WholeSpan& span, Vector weights)
    : span_(span), weights_(std::move(weights)), totals_(merged_sums(Vector::Ones(weights_.size()))) {
  shares_ = totals_.cwiseMax(kTraceOfWeight * totals_.mean()) / totals_.sum();
}

Matrix SpanSmoother::merged_sums(const Columns& values) const {
  Matrix sums = Matrix::Zero(span_.pool().size(), values.cols());
  for (Index i = 0; i < values.rows(); ++i) {
    if (weights_(i) > 0) sums.row(span_.rows_.of_row[i]) += weights_(i) * values.row(i);
  }
  span_.sample_.sum(sums);
  return sums;
}

Matrix SpanSmoother::merged_means(const Columns& targets) const {
  return merged_sums(targets).array().colwise() / (totals_.array() > 0).select(totals_.array(), 1.0);
}

const VecchiaInverse& SpanSmoother::inverse(double regularization) const {
  if (!inverses_.contains(regularization) && inverses_.size() == kMostInverses) {
    inverses_.erase(regularization > inverses_.begin()->first ? inverses_.begin()
                                                              : std::prev(inverses_.end()));
  }
  return inverses_
      .try_emplace(regularization, span_.pattern_, span_.plan_.preconditioner.neighbours,
                   noises(regularization), span_.intercept_)
      .first->second;
}

// A distinct row's leverage is 1 - D_ii P_ii.
Vector SpanSmoother::leverages_from(const Vector& diagonal, double regularization) const {
  return at_rows(Vector((1 - regularization * diagonal.array() / shares_.array()).max(0) / shares_.array()));
}

Vector SpanSmoother::unit_leverages(double regularization) const {
  return leverages_from(inverse(regularization).diagonal(), regularization);
}

// The deviance is that of normal_equations.hpp: the least penalised loss is lambda y' P y between distinct
// rows, and det(I + Sigma / lambda) is det(C) / det(D).
SmoothFit SpanSmoother::fit_at(const Observations& rows, const Vector& target, double regularization) const {
  const VecchiaInverse& approximate = inverse(regularization);
  const Vector means = merged_means(target);
  const Vector dual = approximate.times(means);
  const double loss = regularization * means.dot(dual) + rows.mean((target - at_rows(means)).cwiseAbs2());
  const double energy =
      rows.mean((target.array() - (has_intercept() ? rows.mean(target) : 0)).square().matrix());
  const double free = rows.likelihood_count(target) - (has_intercept() ? 1 : 0);
  const double deviance = free * std::log(std::max(loss, 1e-14 * energy + 1e-300)) +
                          approximate.log_determinant() + (shares_ / regularization).array().log().sum() +
                          (has_intercept() ? std::log(regularization) : 0);
  return {at_rows(means - regularization * dual.cwiseQuotient(shares_)),
          one_less_leverages(rows, unit_leverages(regularization)), regularization, deviance,
          free * std::log(energy + 1e-300) - deviance};
}

SmoothFit SpanSmoother::fit(const Observations& rows, const Vector& target,
                            const Smoothing& smoothing) const {
  const auto deviance = [&](double regularization) { return fit_at(rows, target, regularization).deviance; };
  return fit_at(rows, target,
                smoothing.fixed ? *smoothing.fixed : span_.search(deviance, WholeSpan::indifference(rows)));
}

Matrix SpanSmoother::predictions(const Iterated& found) const {
  return at_rows(span_.kernel().exact_times(found.dual).rowwise() + found.intercept.transpose());
}

// For leverages, a random probe z is solved for beside the targets. z' C^-1 z over z' P z is then the factor
// by which the approximate diagonal, and so each approximate leave-one-out residual, is off on average.
SpanSmoother::Solved SpanSmoother::solve(const Columns& targets, double regularization, const Goal& goal,
                                         const std::vector<Observations>& observations) const {
  const VecchiaPlan& plan = span_.plan_.preconditioner;
  const Vector noise = noises(regularization);
  std::optional<VecchiaInverse> own;
  if (plan.most_neighbours > plan.neighbours) inverses_.clear();
  if (!inverses_.contains(regularization)) {
    own.emplace(span_.pattern_, plan.most_neighbours, noise, has_intercept(), !observations.empty());
  }
  const VecchiaInverse& approximate = own ? *own : inverse(regularization);
  const auto precondition = [&](const Columns& v) { return approximate.times(v); };
  const RidgeSystem system{span_.kernel(), precondition, noise, shares_, has_intercept()};
  if (observations.empty()) return {conjugate_gradients(system, merged_means(targets), goal), {}};

  Random random(span_.sample_.seed() + 1, static_cast<std::uint64_t>(Stream::span));
  const Vector probe = approximate.diagonal().unaryExpr(
      [&](double entry) { return (random.uniform() < 0.5 ? 1 : -1) / std::sqrt(std::max(entry, 1e-100)); });
  Matrix right(shares_.size(), targets.cols() + 1);
  right << merged_means(targets), probe;
  Solved solved{conjugate_gradients(system, right, goal), {}};
  const Matrix& dual = solved.found.dual;
  const double ratio = probe.dot(dual.col(targets.cols())) / probe.dot(approximate.times(probe).col(0));
  solved.held_out =
      held_out_from(targets, dual.leftCols(targets.cols()), (ratio > 0 ? ratio : 1) * approximate.diagonal(),
                    regularization, observations);
  return solved;
}

Matrix SpanSmoother::held_out_from(const Columns& targets, const Columns& dual, const Vector& diagonal,
                                   double regularization,
                                   const std::vector<Observations>& observations) const {
  const Vector leverages = leverages_from(diagonal, regularization);
  Matrix residuals = targets - at_rows(merged_means(targets) - noises(regularization).asDiagonal() * dual);
  for (Index t = 0; t < targets.cols(); ++t) {
    residuals.col(t).array() /= one_less_leverages(observations[t], leverages).array();
  }
  return targets - residuals;
}

SpanSmoother::Solved SpanSmoother::solve_on_patches(const Columns& targets, double regularization,
                                                    const std::vector<Observations>& observations) const {
  auto [coefficients, intercept, dual, diagonal] =
      span_.patches_.value().solve(inverse(regularization), noises(regularization), merged_means(targets));
  return {
      {std::move(coefficients), std::move(intercept)},
      observations.empty() ? Matrix() : held_out_from(targets, dual, diagonal, regularization, observations)};
}

}  // namespace gramian::detail
