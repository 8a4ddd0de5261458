#include "regression/selection.hpp"

#include <algorithm>
#include <cmath>

#include "core/allocate.hpp"
#include "core/checks.hpp"
#include "core/random.hpp"
#include "filter/filter_rules.hpp"
#include "linalg/linalg.hpp"

namespace gramian::detail {
namespace {

constexpr std::int64_t kMostSearchedNuSteps = 30'000;

// Equal runs of the live rows; or at random, each `folds` neighbouring observations being dealt one to a
// fold.
Vector fold_numbers(const Sample& sample, Index folds, FoldOrder order, const RowList& observations) {
  Vector numbers = Vector::Constant(sample.rows(), -1);
  const std::uint64_t key = keyed_bits(sample.seed(), static_cast<std::uint64_t>(Stream::folds));
  Index position = sample.first_live_row();
  for (Index row = 0; row < sample.rows(); ++row) {
    if (sample.weights()(row) == 0) continue;
    const Index number = observations.empty() ? position : observations[position];
    const auto turn = static_cast<Index>(keyed_bits(key, number / folds) % static_cast<std::uint64_t>(folds));
    const Index fold =
        order == FoldOrder::consecutive ? position * folds / sample.live_rows() : (number + turn) % folds;
    numbers(row) = static_cast<double>(fold);
    ++position;
  }
  return numbers;
}

// The moments of the rows in `whole` that are not in `part`.
Moments without(const Moments& whole, const Moments& part) {
  Moments rest;
  rest.weight = whole.weight - part.weight;
  const Vector offset = part.weight / rest.weight * (whole.mean - part.mean);
  rest.mean = whole.mean + offset;
  rest.second = (whole.weight * whole.second - part.weight * part.about(whole.mean)) / rest.weight -
                linalg::times_transpose(offset, offset);
  rest.noise = 4 * whole.noise;
  return rest;
}

}  // namespace

std::optional<Strength> fixed_strength(const RegressionOptions& options, double total_weight) {
  if (options.steps) return Strength{.steps = *options.steps};
  if (options.n_components) return Strength{.leading = *options.n_components};
  if (options.alpha) return Strength{*options.alpha / total_weight};
  if (const auto* number = std::get_if<double>(&options.regularization)) return Strength{*number};
  return std::nullopt;
}

Strength resolved(Strength strength, const Filter& filter, const NormalEquations& equations) {
  if (strength.leading > 0) {
    const Index last = std::min(strength.leading, equations.values.size()) - 1;
    strength.regularization = last >= 0 ? equations.values(last) : 0;
  } else if (std::holds_alternative<ConjugateGradient>(filter)) {
    if (strength.steps == 0) strength.steps = std::llround(std::clamp(1 / strength.regularization, 1.0, 1e9));
    strength.regularization = 1 / static_cast<double>(strength.steps);
  } else if (is_iterative(filter) && (strength.steps > 0 || strength.regularization > 0)) {
    if (strength.steps == 0) strength.steps = steps_for(filter, strength.regularization, equations.largest());
    strength.regularization = regularization_after(filter, strength.steps, equations.largest());
  }
  return strength;
}

std::vector<Strength> candidates_of(const RegressionOptions& options, const NormalEquations& equations) {
  const auto* list = std::get_if<std::vector<double>>(&options.regularization);
  std::vector<double> values;
  if (list != nullptr) {
    values = *list;
    std::sort(values.begin(), values.end(), std::greater<>());
  } else if (std::holds_alternative<ConjugateGradient>(options.filter)) {
    const Index most = std::clamp<Index>(equations.values.size(), 1, 300);
    for (Index steps = 1; steps <= most; steps += 1 + steps / 12) {
      values.push_back(1 / static_cast<double>(steps));
    }
  } else {
    const Vector grid = regularization_grid(equations);
    values.assign(grid.begin(), grid.end());
  }
  std::vector<Strength> candidates;
  for (const double value : values) {
    const Strength next = resolved({value}, options.filter, equations);
    if (list == nullptr && std::holds_alternative<NuMethod>(options.filter) &&
        next.steps > kMostSearchedNuSteps) {
      break;
    }
    if (candidates.empty() || next.regularization != candidates.back().regularization) {
      candidates.push_back(next);
    }
  }
  return candidates;
}

Matrix leave_one_out_errors(const Evidence& data, const Columns& held, const NormalEquations& equations,
                            const std::vector<Strength>& candidates) {
  Context::begin_stage("leave-one-out");
  const Sample& sample = data.z.sample();
  const Index count = std::ssize(candidates);
  Matrix filters(equations.values.size(), count);
  for (Index j = 0; j < count; ++j) {
    filters.col(j) = 1 / (equations.values.array() + candidates[j].regularization);
  }
  const double total = sample.sum(data.weights.sum());
  const RowList& pilot = sample.pilot();

  Matrix errors = Matrix::Zero(count + 1, data.y.cols());  // the last row sums the weight
  const Partition parts(std::ssize(pilot), 512);
  parallel_ordered(parts.count(), [&](Index task) {
    const RowList rows(pilot.begin() + parts[task].begin,
                       pilot.begin() + parts[task].begin + parts[task].size);
    const Matrix rotated =
        linalg::times(data.z.own_rows(rows).rowwise() - equations.z_mean.transpose(), equations.vectors);
    const Matrix reach = linalg::times(rotated.cwiseAbs2(), filters).array() + (data.intercept ? 1 : 0);
    const Vector weights = take(data.weights, rows);
    Matrix part(count + 1, data.y.cols());
    for (Index t = 0; t < data.y.cols(); ++t) {
      const Matrix offsets = (take(data.y.col(t), rows).array() - equations.y_mean(t)).replicate(1, count);
      const Matrix residuals =
          offsets - linalg::times(rotated, equations.moments.col(t).asDiagonal() * filters);
      const Matrix room = 1 - (take(held.col(t), rows).col(0).asDiagonal() * reach).array() / total;
      // A row that the fit interpolates says nothing of how it would be predicted; assume the worst.
      const Matrix left_out = (room.array() > 1e-9).select(residuals.cwiseQuotient(room), 10 * offsets);
      part.col(t) << (weights.cwiseSqrt().asDiagonal() * left_out).colwise().squaredNorm().transpose(),
          weights.sum();
    }
    return [&errors, part = std::move(part)] { errors += part; };
  });
  sample.sum(errors);
  return errors.topRows(count) / std::max(errors(count, 0), 1e-300);
}

Matrix fold_errors(const Evidence& data, const RegressionOptions& options, const NormalEquations& equations,
                   const std::vector<Strength>& candidates) {
  const Sample& sample = data.z.sample();
  const Index k = data.z.rank();
  if (const auto given = options.folds) {
    check_option(*given <= sample.live_rows(), "folds", *given,
                 fmt::format("it needs at least {} rows, but n_samples = {}", *given, sample.live_rows()));
  }
  const Index folds = std::min<Index>(options.folds.value_or(5), sample.live_rows());
  const Vector numbers = fold_numbers(sample, folds, options.fold_order, data.observations);
  const Moments whole = moments_of(data.z, data.weights, data.y, data.intercept);

  Matrix errors = Matrix::Zero(std::ssize(candidates), data.y.cols());
  for (Index fold = 0; fold < folds; ++fold) {
    const Vector weights = (numbers.array() == static_cast<double>(fold)).select(data.weights, 0.0);
    const double share = sample.sum(weights.sum()) / whole.weight;
    if (share == 0 || share > 1 - 1e-12) continue;
    const Moments part = moments_of(data.z, weights, data.y, data.intercept);
    // Columns may differ too much in scale for a difference of squares.
    const Moments rest = data.z.map().kernel.is<Linear>() ? moments_of(data.z, data.weights - weights, data.y,
                                                                       data.intercept, Precision::roots)
                                                          : without(whole, part);
    const NormalEquations training = decompose(rest, k);
    const Matrix test = part.about(rest.mean);
    // A step size that suits the whole sample must suit its parts too.
    const Vector values =
        is_iterative(options.filter) ? training.values.cwiseMin(equations.largest()) : training.values;
    for (Index t = 0; t < data.y.cols(); ++t) {
      const Matrix beta =
          linalg::times(training.vectors,
                        filtered_coefficients(values, training.moments.col(t), options.filter, candidates));
      const Matrix pulled =
          linalg::times(test.topLeftCorner(k, k), beta).colwise() - 2 * test.col(k + t).head(k);
      errors.col(t).array() +=
          share * (beta.cwiseProduct(pulled).colwise().sum().transpose().array() + test(k + t, k + t)).abs();
    }
  }
  return errors;
}

// Fits are compared in the norm |(Sigma + lambda)^(1/2) .| of the weaker one, which controls the error
// in prediction and in H at once. The noise there is sigma sqrt(N(lambda) / n), N being the effective
// dimension, or what this filter lets through if that is more.
Index balanced_candidate(const NormalEquations& equations, Index target, const Filter& filter,
                         const std::vector<Strength>& candidates, double count, bool intercept) {
  const Eigen::ArrayXd mu = equations.values;
  const Vector grid = regularization_grid(equations);
  Index likeliest = 0;
  deviances(equations, target, grid, count, intercept).minCoeff(&likeliest);
  const double explained = (equations.moments.col(target).array().square() / (mu + grid(likeliest))).sum();
  const double noise = std::sqrt(std::max(equations.y_energy(target) - explained, 0.0) / count);

  const Matrix filters = filtered_coefficients(equations.values, Vector::Ones(mu.size()), filter, candidates);
  const Matrix beta = equations.moments.col(target).asDiagonal() * filters;
  const auto agrees = [&](Index strong, Index weak) {
    const Eigen::ArrayXd metric = mu + candidates[weak].regularization;
    const double dimension =
        std::max((mu / metric).sum(), (metric * mu * filters.col(weak).array().square()).sum());
    const double distance = std::sqrt((metric * (beta.col(strong) - beta.col(weak)).array().square()).sum());
    return distance <= noise * (std::sqrt(dimension) + 1);
  };
  Index strong = 0;
  for (Index weak = 1; weak < beta.cols(); ++weak) {
    if (!agrees(strong, weak)) weak = ++strong;
  }
  return strong;
}

}  // namespace gramian::detail
