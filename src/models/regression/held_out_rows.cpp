#include "models/regression/held_out_rows.hpp"

#include <cmath>

#include "data/calendar.hpp"
#include "models/regression/response.hpp"
#include "models/regression/uncertainty.hpp"
#include "select/serial.hpp"

namespace gramian::detail {
namespace {

constexpr Index kSplits = 5;
// Past so many rows the solve is dearer than learning the kernel, and five refits would triple the time.
constexpr Index kRowsForFewerSplits = 2500;
constexpr Index kFewerSplits = 3;
constexpr Index kFewGroups = 10;  // with fewer, the estimate is often off by half
// Rows that nobody declared dependent.
constexpr Index kFewestSerialRows = 100;
constexpr Index kScreenedRows = 2000;
constexpr Index kRunsInFold = 5;    // so a stretch is a twenty-fifth of the rows
constexpr double kMuchWorse = 1.5;  // as a ratio of losses; in errors, a quarter

// Of the weight. Under a half-life, an earlier origin would have had as much as the last.
double share_in(const Problem& problem, const Sample& fewer) {
  const Sample& all = problem.inputs.sample;
  return problem.options.halflife && all.times() != nullptr ? 1 : fewer.total_weight() / all.total_weight();
}

// Lambda is the noise over the total weight, so fewer rows take a larger one.
std::vector<Strength> strengths_for(const RegressionFit& fit, const Problem& problem, const Sample& fewer) {
  std::vector<Strength> strengths = strengths_of(fit.outputs);
  if (!problem.inputs.sample.is_dependent() || !definition_of(problem.options.filter).is_ridge) {
    return strengths;
  }
  for (Strength& each : strengths) each.regularization /= share_in(problem, fewer);
  return strengths;
}

// Where the default robust rule has only softened some targets, a refit takes them as they then were, and
// need not run it again.
std::pair<Matrix, RegressionOptions> as_settled(const RegressionFit& fit, const Problem& problem) {
  std::pair<Matrix, RegressionOptions> settled{problem.y, problem.options};
  auto& [targets, options] = settled;
  if (!problem.inputs.sample.is_dependent() ||
      problem.inputs.sample.everywhere(fit.outputs.front().corrected.size() == 0)) {
    return settled;
  }
  for (Index j = 0; const OutputFit& output : fit.outputs) targets.col(j++) = output.corrected;
  options.row_policy = "none";
  return settled;
}

AnyRows as_new_rows(const Inputs& inputs, const RowList& rows) {
  if (!inputs.effects.group || rows.empty()) return take_stored(inputs.x, rows);
  RowMatrix x = take_rows(inputs.x, rows);
  x.col(*inputs.effects.group).setConstant(kNewGroup);
  return x;
}

// Until so many rows have been held out.
HeldOutResiduals refitted(const RegressionFit& fit, const Problem& problem, const std::vector<Split>& splits,
                          Index enough, bool wants_q, Diagnostics& diagnostics) {
  const auto& [inputs, y, options, plan] = problem;
  const auto [targets, of_refit] = as_settled(fit, problem);
  const Sample& sample = inputs.sample;
  const Matrix unknown = Matrix::Constant(y.rows(), y.cols(), std::nan(""));
  HeldOutResiduals found{unknown, wants_q ? unknown : Matrix(), unknown.col(0)};
  double done = 0;
  for (std::size_t k = 0; k < splits.size() && done < static_cast<double>(enough); ++k) {
    Inputs rest = inputs;
    rest.sample = sample.reweighted(splits[k].is_fitted.select(sample.weights(), 0.0));
    const bool finds_q = wants_q && (k == 0 || options.intervals);  // the first shows its usual size
    rest.needs_held_out = false;
    if (has_log_link(options.loss) && !has_rates(rest.sample, y)) continue;
    Diagnostics of_split;
    const Problem smaller(rest, targets, of_refit);
    RegressionFit part = fit_at_kernel(smaller, strengths_for(fit, problem, rest.sample), of_split);
    part.between = fit_between_groups(part, smaller, fit.between);
    if (finds_q) {
      give_design(part, rest, options.filter, share_in(problem, rest.sample) * observations_of(fit, sample));
    }
    part.bounds = fit.bounds;
    for (Remark& remark : of_split.warnings) {
      if (remark.warning.kind == Warning::Kind::convergence) diagnostics.warn(std::move(remark));
    }
    const Regressor::State state = state_of(std::move(part), response_of(options));
    const RowList held = rows_with_weight(splits[k].is_held.cast<double>());
    const NewRows rows(as_new_rows(inputs, held));
    found.residuals(held, Eigen::indexing::all) = take(y, held) - predictions_at(state, rows);
    if (finds_q) found.q(held, Eigen::indexing::all) = posterior_variances(state, rows.x);
    found.splits(held).setConstant(static_cast<double>(k));
    done += sample.sum(static_cast<double>(held.size()));
  }
  if (done == 0 && sample.is_dependent()) {
    throw DataError("there are too few groups or times to hold any rows out");
  }
  for (Index j = 0; j < y.cols(); ++j) {
    found.residuals.col(j) =
        (fit.outputs[j].influence.array() > 0).select(found.residuals.col(j), std::nan(""));
  }
  return found;
}

// The first column of dates. Times of day, which all lie in the first day, do not order the rows.
std::optional<Vector> ordering_dates(const Inputs& inputs, const RegressionOptions& options) {
  for (const Index column : options.dates) {
    Vector dates = column_of(inputs.x, column);
    dates = dates.array().isNaN().select(0.0, dates);
    if (!inputs.sample.everywhere((dates.array() >= 0 && dates.array() < kDay).all())) return dates;
  }
  return std::nullopt;
}

Vector order_of(const Problem& problem) {
  if (auto dates = ordering_dates(problem.inputs, problem.options)) return std::move(*dates);
  const Sample& sample = problem.inputs.sample;
  return Vector::NullaryExpr(sample.rows(),
                             [&](Index i) { return static_cast<double>(sample.first_row() + i); });
}

// The weighted mean of some values, but for those that are NaN.
double known_mean(const Sample& sample, const Vector& values) {
  const Vector weights = values.array().isNaN().select(0.0, sample.weights());
  return sample.sum((weights.array() > 0).select(weights.cwiseProduct(values), 0.0).sum()) /
         (sample.sum(weights.sum()) + 1e-300);
}

// The squared error or the deviance.
double mean_loss(const Problem& problem, Index output, const Vector& residuals) {
  const Response response = response_of(problem.options);
  const Vector y = problem.y.col(output);
  Vector losses = residuals.cwiseAbs2();
  if (has_log_link(response.loss)) {
    const Vector deviances =
        2 * loss_values(Deviance{response.power}, y, (y - residuals).array().max(1e-300).log());
    losses = residuals.array().isNaN().select(residuals, deviances);
  }
  return known_mean(problem.inputs.sample, losses);
}

}  // namespace

HeldOutResiduals held_out_residuals(const RegressionFit& fit, const Problem& problem, bool wants_q,
                                    Diagnostics& diagnostics) {
  Context::begin_stage("held-out residuals");
  const Sample& sample = problem.inputs.sample;
  const bool are_known = fit.outputs.front().residuals.has_value() && !problem.held_out.needs_folds();
  if (problem.options.intervals) diagnostics.intervals = are_known ? "leave-one-out" : "folds";
  if (sample.is_dependent()) {
    diagnostics.held_out_rows = sample.times() == nullptr    ? "new groups"
                                : sample.groups() == nullptr ? "later rows"
                                                             : "later rows of new groups";
  }
  if (const Index count = sample.groups() != nullptr ? GroupNumbers::of(sample).ids.size() : kFewGroups;
      count < kFewGroups) {
    diagnostics.warn(Warning::Kind::data,
                     "there are only {} groups, so the errors of a new one may be far from what "
                     "held_out_loss and any intervals say",
                     count);
  }
  if (!are_known) {
    const std::vector<Split> splits = problem.held_out.splits(
        sample.is_dependent() && sample.live_rows() > kRowsForFewerSplits ? kFewerSplits : kSplits);
    return refitted(fit, problem, splits, sample.is_dependent() ? sample.live_rows() : kCalibrationRows,
                    wants_q, diagnostics);
  }
  return own_residuals(fit);
}

HeldOutResiduals own_residuals(const RegressionFit& fit) {
  HeldOutResiduals found{Matrix(fit.outputs.front().influence.size(), std::ssize(fit.outputs)), {}, {}};
  for (Index j = 0; const OutputFit& output : fit.outputs) {
    found.residuals.col(j++) = (output.influence.array() > 0).select(output.residuals.value(), std::nan(""));
  }
  return found;
}

void enter_held_out_loss(RegressionFit& fit, const Problem& problem, const HeldOutResiduals& found) {
  const Sample& sample = problem.inputs.sample;
  const double count = problem.options.loss == Loss::squared ? observations_of(fit, sample) : 0;
  for (Index j = 0; OutputFit & output : fit.outputs) {
    const Vector residuals = found.residuals.col(j);
    const Vector counted = (output.influence.array() > 0).select(problem.y.col(j), std::nan(""));
    const double loss = mean_loss(problem, j, residuals);
    const double of_mean =
        mean_loss(problem, j++,
                  residuals.array().isNaN().select(residuals, counted.array() - known_mean(sample, counted)));
    // The mean has seen the held-out rows, which in a series is no small advantage.
    output.held_out = {{loss, loss}, {of_mean, of_mean}, sample.times() != nullptr ? 0 : count};
  }
}

bool may_be_dependent(const Inputs& inputs, const Columns& y, const RegressionOptions& options) {
  const Sample& sample = inputs.sample;
  const bool holds_out = options.intervals || inputs.has_classes || !given_strength(filter_part(options), 1);
  if (!holds_out || sample.is_dependent() || options.fold_order != FoldOrder::random ||
      options.loss == Loss::quantile || !inputs.has_table() || inputs.x.cols() > kMostSpelledOutColumns ||
      sample.live_rows() < kFewestSerialRows) {
    return false;
  }
  if (ordering_dates(inputs, options)) return true;
  RowList first = sample.live();
  first.resize(std::clamp<Index>(kScreenedRows - sample.first_live_row(), 0, std::ssize(first)));
  return is_serial_table(gather_dense(sample, inputs.x, first), sample.gather(y, first));
}

void compare_with_stretches(const RegressionFit& fit, const Problem& problem, const Matrix& of_single_rows,
                            Diagnostics& diagnostics) {
  Context::begin_stage("held-out stretches");
  const Matrix of_stretches =
      refitted(fit, problem, problem.held_out.stretch_splits(order_of(problem), kSplits, kRunsInFold),
               kScreenedRows, false, diagnostics)
          .residuals;
  for (Index j = 0; j < problem.y.cols(); ++j) {
    const Vector is_known = 0 * (of_stretches.col(j) + of_single_rows.col(j));
    const double single = mean_loss(problem, j, of_single_rows.col(j) + is_known);
    diagnostics.stretch_ratio.push_back(
        single > 0 ? mean_loss(problem, j, of_stretches.col(j) + is_known) / single : 1);
  }
  warn_of_dependence(diagnostics);
}

void warn_of_dependence(Diagnostics& diagnostics) {
  const double worst = diagnostics.stretch_ratio.empty() ? 0 : std::ranges::max(diagnostics.stretch_ratio);
  if (worst < kMuchWorse) return;
  diagnostics.warn(Warning::Kind::data,
                   "the rows seem dependent: stretches of consecutive rows are predicted with {:.3g} times "
                   "the loss of single rows, so held_out_loss and any intervals are too optimistic for new "
                   "data; pass groups or time",
                   worst);
}

}  // namespace gramian::detail
