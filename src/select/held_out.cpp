#include "select/held_out.hpp"

#include <numeric>

#include <algorithm>
#include <cmath>

#include "linalg/linalg.hpp"

namespace gramian::detail {

namespace {

// Some rows' leave-one-out residuals, with a column for each column of `filters`: zeta at each eigenvalue.
class LeftOutRows {
 public:
  LeftOutRows(const Evidence& data, const RowList& rows, const Columns& z, const Matrix& filters,
              double total_weight)
      : data_(data),
        equations_(data.gram.system->equations()),
        rows_(rows),
        filters_(filters),
        total_weight_(total_weight),
        rotated_(linalg::times(z.rowwise() - equations_.z_mean.transpose(), equations_.vectors)),
        leverages_(linalg::times(rotated_.cwiseAbs2(), filters).array() + (data.intercept ? 1 : 0)) {}

  [[nodiscard]] Matrix residuals(Index t) const {
    const Matrix offsets = (take(data_.rows.targets.values.col(t), rows_).array() - equations_.y_mean(t))
                               .replicate(1, filters_.cols());
    const Matrix of_fit =
        offsets - linalg::times(rotated_, equations_.moments.col(t).asDiagonal() * filters_);
    const Matrix one_minus_leverage =
        1 - (take(data_.rows.held().col(t), rows_).col(0).asDiagonal() * leverages_).array() / total_weight_;
    // A row that the fit interpolates says nothing of how it would be predicted; assume the worst.
    return (one_minus_leverage.array() > 1e-9).select(of_fit.cwiseQuotient(one_minus_leverage), 10 * offsets);
  }

 private:
  const Evidence& data_;
  const NormalEquations& equations_;
  const RowList& rows_;
  const Matrix& filters_;
  double total_weight_;
  Matrix rotated_;
  Matrix leverages_;
};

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

// On the rows of `whole` that are not in `part`, which have these weights.
NormalEquations training_equations(const Evidence& data, const Moments& whole, const Moments& part,
                                   const Vector& weights) {
  if (data.gram.refit) return data.gram.refit(weights);
  // Columns may differ too much in scale for a difference of squares.
  return decompose(data.z.map().kernel.is<Linear>() ? moments_of(data.z, weights, data.rows.targets.values,
                                                                 data.intercept, Precision::roots)
                                                    : without(whole, part),
                   data.z.rank());
}

// Of each column of coefficients for one target, on rows with this second moment about the fit's centre.
Vector mean_squared_errors(const Matrix& second, const Matrix& beta, Index target) {
  const Index k = beta.rows();
  const Matrix pulled =
      linalg::times(second.topLeftCorner(k, k), beta).colwise() - 2 * second.col(k + target).head(k);
  return (beta.cwiseProduct(pulled).colwise().sum().transpose().array() + second(k + target, k + target))
      .abs();
}

}  // namespace

Vector leave_one_out_residuals(const Evidence& data, Index target, double regularization) {
  const Matrix filter = 1 / (data.gram.system->equations().values.array() + regularization);
  const double total = data.z.sample().sum(data.rows.weights().sum());
  Vector residuals = data.rows.raw.col(target) - data.rows.targets.values.col(target);
  data.z.for_each_block([&](Range range, const Columns& z) {
    RowList rows(range.size);
    std::iota(rows.begin(), rows.end(), range.begin);
    residuals.segment(range.begin, range.size) += LeftOutRows(data, rows, z, filter, total).residuals(target);
  });
  return residuals;
}

HeldOutErrors leave_one_out_errors(const Evidence& data, const std::vector<Strength>& candidates) {
  const NormalEquations& equations = data.gram.system->equations();
  const Matrix& y = data.rows.targets.values;
  Context::begin_stage("leave-one-out");
  const Sample& sample = data.z.sample();
  const Index count = std::ssize(candidates) + 1;
  const Vector scored = data.rows.scored_weights();
  Matrix filters = Matrix::Zero(equations.values.size(), count);
  for (Index j = 0; j + 1 < count; ++j) {
    filters.col(j) = 1 / (equations.values.array() + candidates[j].regularization);
  }
  const double total = sample.sum(data.rows.weights().sum());
  const RowList& pilot = sample.pilot();

  // The fitted errors, then the raw ones. The last row sums the weight.
  Matrix errors = Matrix::Zero(count + 1, 2 * y.cols());
  const Partition parts(std::ssize(pilot), 512);
  parallel_ordered(parts.count(), [&](Index task) {
    const RowList rows(pilot.begin() + parts[task].begin,
                       pilot.begin() + parts[task].begin + parts[task].size);
    const LeftOutRows each(data, rows, data.z.own_rows(rows), filters, total);
    const auto sums = [&](const Matrix& residuals, const Vector& weights) {
      Vector column(count + 1);
      column << (weights.cwiseSqrt().asDiagonal() * residuals).colwise().squaredNorm().transpose(),
          weights.sum();
      return column;
    };
    Matrix part(count + 1, 2 * y.cols());
    for (Index t = 0; t < y.cols(); ++t) {
      const Matrix left_out = each.residuals(t);
      const Vector changes = data.rows.raw(rows, t) - y(rows, t);
      part.col(t) = sums(left_out, data.rows.weights()(rows));
      part.col(y.cols() + t) = sums(left_out.colwise() + changes, scored(rows));
    }
    return [&errors, part = std::move(part)] { errors += part; };
  });
  sample.sum(errors);
  const Matrix means = errors.topRows(count) * errors.row(count).cwiseMax(1e-300).cwiseInverse().asDiagonal();
  return {means.leftCols(y.cols()), means.rightCols(y.cols())};
}

HeldOutErrors fold_errors(const Evidence& data, const FilterOptions& options,
                          const std::vector<Strength>& candidates) {
  const NormalEquations& equations = data.gram.system->equations();
  const Matrix& y = data.rows.targets.values;
  const Sample& sample = data.z.sample();
  const Index k = data.z.rank();
  const Index folds = fold_count(sample, options.folds);
  const Vector numbers = data.plan.folds(folds);
  const Moments whole = moments_of(data.z, data.rows.weights(), y, data.intercept);

  const Vector scored = data.rows.scored_weights();
  const double scored_total = sample.sum(scored.sum());
  const bool is_raw = sample.everywhere(scored == data.rows.weights() && data.rows.raw == y);

  const Matrix zeros = Matrix::Zero(std::ssize(candidates) + 1, y.cols());
  HeldOutErrors errors{zeros, zeros};
  for (Index fold = 0; fold < folds; ++fold) {
    const Vector weights = (numbers.array() == static_cast<double>(fold)).select(data.rows.weights(), 0.0);
    const double share = sample.sum(weights.sum()) / whole.weight;
    if (share == 0 || share > 1 - 1e-12) continue;
    const Moments part = moments_of(data.z, weights, y, data.intercept);
    const NormalEquations training = training_equations(data, whole, part, data.rows.weights() - weights);
    Vector centre(part.mean.size());
    centre << training.z_mean, training.y_mean;
    const Matrix test = part.about(centre);
    const Moments raw =
        is_raw ? part
               : moments_of(data.z, (weights.array() > 0).select(scored, 0.0), data.rows.raw, data.intercept);
    const Matrix raw_test = raw.about(centre);
    // A step size that suits the whole sample must suit its parts too.
    const Vector values = definition_of(options.filter).counts_steps()
                              ? training.values.cwiseMin(equations.largest())
                              : training.values;
    for (Index t = 0; t < y.cols(); ++t) {
      Matrix beta = Matrix::Zero(k, zeros.rows());
      beta.leftCols(std::ssize(candidates)) =
          linalg::times(training.vectors,
                        filtered_coefficients(values, training.moments.col(t), options.filter, candidates));
      errors.fitted.col(t) += share * mean_squared_errors(test, beta, t);
      errors.raw.col(t) += raw.weight / scored_total * mean_squared_errors(raw_test, beta, t);
    }
  }
  return errors;
}

}  // namespace gramian::detail
